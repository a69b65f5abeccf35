"""`unmask classify`: a file of posts in, JSON Lines out, in constant memory."""

import json
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path
from typing import get_args

import click
from tqdm import tqdm

from unmask.bulk.posts import FORMATS, read_posts
from unmask.bulk.stream import classified
from unmask.cli import options
from unmask.encoders.backend import Device
from unmask.engine.moderator import Moderator
from unmask.policy.decision import BY_LABEL
from unmask.reading.unwrap.formats import PostFormat


@click.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True), default="-")
@options.model
@options.policy
@options.policy_name
@click.option("--lexicon", type=options.PATH, help="A table of terms to add to the model's lexicon.")
@click.option("--format", "form", type=click.Choice(FORMATS), help="By the file's ending, if not given. Standard input is text.")
@click.option(
    "--post-format", type=click.Choice(get_args(PostFormat)), default="plain", help="The markup of the posts themselves."
)
@click.option("--explain", is_flag=True, help="Add each verdict's evidence, and the masked text.")
@options.text_column
@options.device
def classify(
    file: Path,
    model: Path | None,
    policy: Path | None,
    policy_name: str,
    lexicon: Path | None,
    form: str | None,
    post_format: PostFormat,
    explain: bool,
    text_column: str | None,
    device: Device,
) -> None:
    """Classify a text, CSV or JSON Lines FILE, or standard input.

    Each line of output has the verdict's fields, the row's `line`, and the row itself as `input`. A row that cannot be read
    gets an `error` in their place, and the exit code is then 1.
    """
    moderator = Moderator.load(model, policy, lexicon=lexicon, device=device)
    moderator.policy(policy_name)
    classify_chunk = partial(moderator.classify, policy=policy_name, format=post_format, explain=explain)
    actions: Counter[str] = Counter()
    labels: Counter[str] = Counter()
    started = time.monotonic()
    with tqdm(unit=" posts", mininterval=0.2 if sys.stderr.isatty() else 10, delay=1, leave=False) as progress:
        for chunk, verdicts in classified(read_posts(file, form, text_column), classify_chunk):
            for post in chunk:
                if post.problem:
                    progress.write(f"line {post.line}: {post.problem}", sys.stderr)
                    actions["unread"] += 1
                    result = {"error": post.problem}
                else:
                    verdict = next(verdicts)
                    actions[verdict.action] += 1
                    labels[verdict.label if verdict.reason in BY_LABEL else verdict.reason] += verdict.flagged
                    result = verdict.to_dict()
                sys.stdout.write(json.dumps({"line": post.line, "input": post.cells, **result}) + "\n")
            sys.stdout.flush()
            progress.update(len(chunk))
    counts = ", ".join(f"{actions[action]} {action}" for action in ("allow", "review", "block", "unread"))
    flagged = ", ".join(f"{count} {label}" for label, count in labels.most_common() if count)
    click.echo(f"{actions.total()} rows in {time.monotonic() - started:.1f} s: {counts}. Flagged: {flagged or 'none'}", err=True)
    sys.exit(bool(actions["unread"]))
