"""`unmask discover`: from a platform's posts to a lexicon of suspected code words, and a report that shows each in use."""

from array import array
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from unmask.engine.moderator import Moderator
from unmask.errors import InputError
from unmask.reading.lexicon import APPROVED, COLUMNS, PENDING
from unmask.records import FEEDBACK_FILES, column_name
from unmask_training.data.dataset import listing
from unmask_training.data.labels import ANY_HARMFUL, USUALLY_BENIGN, labels_of, map_labels
from unmask_training.data.loading import DataOptions
from unmask_training.data.rows import Row, data_files, stream_rows
from unmask_training.data.spreadsheets import write_table
from unmask_training.discovery.corpus import Corpus, Vocabulary
from unmask_training.discovery.signs import LEAST_POSTS, Judged, Ranking
from unmask_training.discovery.suggestions import Suggestion, suggest
from unmask_training.evaluation.pages import write_page

_POSTS_A_CALL = 2048
_READ_CHARACTERS = 4000
_EXAMPLES_A_LINE = 3
_PRINTED_TERMS = 10
_FIGURES = ("score", "posts", "flagged_posts", "removed_though_allowed", "times_usual", "would_flag")


class _Posts:
    """Files that are read as a stream, as often as needed."""

    def __init__(self, paths: Sequence[Path], options: DataOptions) -> None:
        files = list(data_files(paths))
        feedback = [file for file in files if file.match(FEEDBACK_FILES)]
        # Feedback first, since of a post and its repeats only the first counts.
        self._groups = (feedback, [file for file in files if file not in feedback])
        self._columns = replace(options.columns, need_labels=False)
        self.skipped: list[str] = []
        self.repeats = 0

    def distinct(self) -> Iterator[Row]:
        """A post that was pasted a thousand times says no more about its words than one."""
        seen: set[int] = set()
        self.skipped, self.repeats = [], 0
        for row in chain.from_iterable(stream_rows(files, self._columns, self.skipped) for files in self._groups):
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
    judged, label_notes = _judge(posts, corpus, options, model, policy)
    decided = int((~np.isnan(judged.removed)).sum())
    if options.columns.label and not decided:
        raise InputError(f"the column {options.columns.label!r} holds no decisions: say what its labels mean with --label-map")
    notes = [f"posts: {len(corpus)}, less {posts.repeats} repeats", f"with a moderator's decision: {decided}"]
    notes += label_notes + listing("skipped rows", posts.skipped)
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


def _judge(posts: _Posts, corpus: Corpus, options: DataOptions, model: Moderator, policy: str) -> tuple[Judged, list[str]]:
    """With notes. It fills the corpus on the way."""
    figures, numbers = array("f"), dict[tuple[str, ...], int]()
    rows = iter(tqdm(posts.distinct(), "classifying", unit=" posts", delay=3, leave=False, mininterval=2))
    while chunk := list(islice(rows, _POSTS_A_CALL)):
        for row, (post, _, verdict) in zip(chunk, model.assess((row.text for row in chunk), policy), strict=True):
            corpus.add(post.revealed.plain, verdict.language)
            figures.extend((verdict.score, verdict.flagged, numbers.setdefault(row.labels, len(numbers))))
    scores, flagged, own_numbers = np.array(figures, np.float32).reshape(-1, 3).T
    removals, notes = _removals(list(numbers), options, model, policy)
    return Judged(scores, flagged > 0, np.array(removals)[own_numbers.astype(int)]), notes


def _removals(cells: list[tuple[str, ...]], options: DataOptions, model: Moderator, policy: str) -> tuple[list[float], list[str]]:
    """For each kind of label cell: 1 if it means removed, 0 if kept, and NaN if neither. With notes."""
    labels = labels_of(model)
    known = (*labels.names, *labels.side_categories, ANY_HARMFUL)
    mapped = [row.labels for row in map_labels([Row("", cell) for cell in cells], options.mapping(labels), known)]
    found = sorted({label for cell in mapped for label in cell})
    kept = {*labels.benign, *model.policy(policy).ignore, *(label for label in found if column_name(label) in USUALLY_BENIGN)}
    others = ", ".join(repr(label[:30]) for label in islice((each for each in found if each not in {*kept, *known}), 10))
    if others and kept.isdisjoint(found):
        return [np.nan] * len(cells), [
            f"the labels are not used, since none is harmless: {others}. See --label-column and --label-map"
        ]
    kinds = ({label not in kept for label in cell} for cell in mapped)
    return [each.pop() if len(each) == 1 else np.nan for each in kinds], [f"taken as removals: {others}"] * bool(others)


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
