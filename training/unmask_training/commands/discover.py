"""`unmask discover`: from a platform's posts to a lexicon of suspected code words, and a report that shows each in use."""

from array import array
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from unmask.engine.moderator import Moderator
from unmask.errors import InputError
from unmask.reading.lexicon import APPROVED, COLUMNS, PENDING
from unmask_training.data.dataset import listing
from unmask_training.data.labels import ANY_HARMFUL, labels_of, map_labels, require_known
from unmask_training.data.loading import DataOptions
from unmask_training.data.rows import Row, stream_rows
from unmask_training.data.spreadsheets import write_table
from unmask_training.discovery.corpus import Corpus, Vocabulary
from unmask_training.discovery.signs import LEAST_POSTS, Judged, Ranking
from unmask_training.discovery.suggestions import Suggestion, suggest
from unmask_training.evaluation.report import write_page

_POSTS_A_CALL = 2048
_READ_CHARACTERS = 4000
_EXAMPLES_A_LINE = 3
_PRINTED_TERMS = 10
_FIGURES = ("score", "posts", "flagged_posts", "removed_though_allowed", "times_usual", "would_flag")


class _Posts:
    """Files that are read as a stream, as often as needed."""

    def __init__(self, paths: Sequence[Path], options: DataOptions) -> None:
        self._paths = paths
        self._columns = replace(options.columns, need_labels=False)
        self.skipped: list[str] = []
        self.repeats = 0

    def distinct(self) -> Iterator[Row]:
        """A post that was pasted a thousand times says no more about its words than one."""
        seen: set[int] = set()
        self.skipped, self.repeats = [], 0
        for row in stream_rows(self._paths, self._columns, self.skipped):
            if (key := hash(row.duplicate_key)) in seen:
                self.repeats += 1
            else:
                seen.add(key)
                yield replace(row, text=row.text[:_READ_CHARACTERS])

    def texts(self, numbers: Collection[int]) -> dict[int, str]:
        rows = islice(self.distinct(), max(numbers, default=-1) + 1)
        return {number: row.text for number, row in enumerate(rows) if number in numbers}


def discover(
    paths: Sequence[Path], earlier: Sequence[Path], options: DataOptions, model: Moderator, policy: str, top: int, out: Path
) -> str:
    report = out.with_suffix(".html")
    if out.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"--out must end in .csv or .tsv, since it is a lexicon file: {out}")
    if out.exists():
        raise InputError(f"{out} already exists, and may hold approved lines: choose a new file")
    reader = model.policy(policy).reader
    posts, corpus = _Posts(paths, options), Corpus(Vocabulary(reader.revealer.emoji_names))
    before = Corpus(corpus.vocabulary) if earlier else None
    for row in tqdm(_Posts(earlier, options).distinct(), "reading earlier posts", unit=" posts", delay=3, leave=False):
        assert before is not None
        before.add((revealed := reader.read(row.text).revealed).plain, revealed.language)
    judged = _judge(posts, corpus, options, model, policy)
    decided = int((~np.isnan(judged.removed)).sum())
    if options.columns.label and not decided:
        raise InputError(f"no row has a label in the column {options.columns.label!r}")
    notes = [f"posts: {len(corpus)}, less {posts.repeats} repeats", f"with a moderator's decision: {decided}"]
    notes += listing("skipped rows", posts.skipped)
    ranking = Ranking(corpus, judged, model, model.policy(policy), before)
    if not ranking.slots.is_learnt:
        notes.append("warning: these posts have too few known harmful terms to learn where such terms stand: add more posts")
    found = suggest(ranking, top, model, policy, posts.texts)
    page = {"suggestions": found, "notes": notes, "lexicon": out.name, "model": model.model_id, "has_earlier": bool(earlier)}
    write_page(report, "discovery/report.html", **page)
    examples = (f"example_{number + 1}" for number in range(_EXAMPLES_A_LINE))
    write_table(out, (*COLUMNS, APPROVED, *_FIGURES, *examples), map(_cells, found))
    lines = [f"  {each.suspect.term} ({each.suspect.posts} posts): {each.reading}?" for each in found[:_PRINTED_TERMS]]
    lines = lines or [f"  none: a term must be in at least {LEAST_POSTS} posts"]
    advice = f"Wrote {out} and {report}. Put yes under `{APPROVED}` for each real one, and serve it with --lexicon {out}"
    return "\n".join([*notes, "", "likeliest terms:", *lines, "", advice])


def _judge(posts: _Posts, corpus: Corpus, options: DataOptions, model: Moderator, policy: str) -> Judged:
    """Fills the corpus on the way."""
    labels, rules = labels_of(model), model.policy(policy)
    known, mapping = (*labels.names, *labels.side_categories), options.mapping(labels)
    harmful = {ANY_HARMFUL, *rules.counted, *labels.side_categories}
    figures = array("f")
    rows = iter(tqdm(posts.distinct(), "classifying", unit=" posts", delay=3, leave=False, mininterval=2))
    while chunk := map_labels(list(islice(rows, _POSTS_A_CALL)), mapping, known):
        require_known(chunk, known)
        for row, (post, _, verdict) in zip(chunk, model.assess((row.text for row in chunk), policy), strict=True):
            corpus.add(post.revealed.plain, verdict.language)
            kinds = {label in harmful for label in row.labels}
            figures.extend((verdict.score, verdict.flagged, kinds.pop() if len(kinds) == 1 else np.nan))
    scores, flagged, removed = np.array(figures, np.float32).reshape(-1, 3).T
    return Judged(scores, flagged > 0, removed)


def _cells(found: Suggestion) -> list[object]:
    suspect = found.suspect
    would_flag = round(suspect.posts * found.newly_flagged / max(found.tried_posts, 1))
    figures = (
        round(suspect.score, 2),
        suspect.posts,
        suspect.flagged_posts,
        suspect.removed_posts,
        round(suspect.times_usual, 1),
    )
    examples = (example.text for example in found.telling[:_EXAMPLES_A_LINE])
    return [suspect.term, found.reading, found.kind, found.label, "no", PENDING, *figures, would_flag, *examples]
