"""How far the Perspective attributes agree with toxic-bert's six scores, on plain text."""

from pathlib import Path

import click
import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.peers import toxic_bert
from benchmarks.posts import distinct_posts
from benchmarks.tables import markdown_table
from unmask import Moderator

# In the order of toxic-bert's outputs.
_ATTRIBUTES = ("TOXICITY", "SEVERE_TOXICITY", "PROFANITY", "THREAT", "INSULT", "IDENTITY_ATTACK")
# toxic-bert's severe_toxic almost never reaches a half.
_POSITIVE_FROM = {"SEVERE_TOXICITY": 0.2}


@click.command()
@click.argument("data", nargs=-1, required=True, type=Path)
@click.option("--posts", "most_posts", default=4000, show_default=True, help="The most to take from DATA.")
def main(data: tuple[Path, ...], most_posts: int) -> None:
    """DATA are posts that neither model was trained on. Each attribute is ranked against toxic-bert's verdicts."""
    posts, moderator = distinct_posts(data)[:most_posts], Moderator.load()
    policy = moderator.policy("default")
    ours = [assessment.attributes(policy, _ATTRIBUTES) for assessment in moderator.assess(posts)]
    rows = []
    for name, theirs in zip(_ATTRIBUTES, toxic_bert()(posts).T, strict=True):
        threshold = _POSITIVE_FROM.get(name, 0.5)
        positive = theirs >= threshold
        agreement = roc_auc_score(positive, [scores[name] for scores in ours]) if positive.any() else np.nan
        rows.append((f"`{name}`", str(threshold), positive.sum(), agreement))
    click.echo(markdown_table(["Attribute", "toxic-bert's threshold", f"Posts over it, of {len(posts):,}", "AUROC"], rows))


if __name__ == "__main__":
    main()
