"""The flow from posts to verdicts. `Moderator.moderate` is all of it."""

import copy
import logging
import os
from collections.abc import Callable, Iterable, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self, get_args

import numpy as np

from unmask.encoders.backend import Backend, Device, Floats, TokenRow
from unmask.encoders.batches import encode_all
from unmask.encoders.devices import load_backend
from unmask.encoders.early_exits import EarlyRow
from unmask.engine.case import Case
from unmask.engine.runner import LocalRunner, Runner, finish
from unmask.engine.verdict import Assessment, Verdict
from unmask.errors import InputError, ModelError
from unmask.model.folder import ModelFolder, open_reader
from unmask.policy.digest import digest_of
from unmask.policy.file import DEFAULT_POLICY, POLICY_FORMAT_VERSION, PolicyFile
from unmask.policy.policy import Policy, policies_of
from unmask.reading.languages.detector import ENGLISH, UNDETERMINED
from unmask.reading.lexicon import Lexicon
from unmask.reading.reader import Post
from unmask.reading.unwrap.formats import PostFormat
from unmask.reading.windows import Window
from unmask.scoring.scorer import Scorer

StrPath = str | os.PathLike[str]

_POSTS_A_CHUNK = 512
_NO_RULES = PolicyFile(format_version=POLICY_FORMAT_VERSION)

logger = logging.getLogger(__name__)


class Rulebook(NamedTuple):
    """What a user adds to a model."""

    policy_file: PolicyFile
    lexicon: Lexicon
    policy_path: Path | None


class Moderator:
    def __init__(self, folder: ModelFolder, backend: Backend, policy: Path | None = None, lexicon: Path | None = None) -> None:
        self.folder = folder
        self.model_id = folder.id
        self.backend = backend
        self.reader = self._model_reader = open_reader(folder.path, folder.manifest.text)
        file = PolicyFile.read(policy) if policy else _NO_RULES
        self._take(Rulebook(file, Lexicon.read(lexicon) if lexicon else Lexicon(), policy))
        self.corrector = folder.corrector(self._model_reader.revealer)
        manifest, prototypes = folder.manifest, folder.prototypes
        calibration = manifest.calibration
        self._scorer = prototypes and calibration and Scorer(manifest.labels, manifest.benign_labels, prototypes, calibration)

    @classmethod
    def load(
        cls,
        model: StrPath | None = None,
        policy: StrPath | None = None,
        *,
        lexicon: StrPath | None = None,
        device: Device = "auto",
        threads: int | None = None,
        early_exit: bool = True,
    ) -> Self:
        """The shipped model with its own thresholds, unless given a model folder or a policy file."""
        folder = ModelFolder.open(model)
        backend = load_backend(folder.encoder if early_exit else folder.encoder._replace(exits=()), device, threads)
        return cls(folder, backend, Path(policy) if policy else None, Path(lexicon) if lexicon else None)

    async def moderate(
        self,
        texts: Sequence[str],
        policy: Policy,
        runner: Runner,
        post_format: PostFormat = "plain",
        explain: bool = False,
        languages: Sequence[str] = (),
    ) -> list[Assessment]:
        """The way of a post, for the server, the command line and evaluation alike."""
        posts = await runner.read(texts, partial(policy.read, post_format=post_format, languages=languages))
        cosines = await runner.cosines(self._first_rows(policy, posts))
        with runner.deciding():
            cases = self._cases(policy, posts, cosines)
        for case, parts, cosines in await _encoded(cases, Case.parts_to_read, runner):
            case.add_parts(parts, cosines)
        if self.corrector:
            for case in cases:
                case.correct(self.corrector)
        for case in cases if explain else ():
            case.start_explaining()
        while explain and (probed := await _encoded(cases, Case.probes_to_read, runner)):
            for case, probes, cosines in probed:
                case.add_probes(probes, cosines)
        return [case.assessment() for case in cases]

    def conclude(self, policy: Policy, posts: Sequence[Post], cosines: Floats) -> list[Assessment]:
        """By the posts' windows alone, for a caller that ran the encoder itself."""
        return [case.assessment() for case in self._cases(policy, posts, cosines)]

    def classify(
        self, texts: Iterable[str], policy: str = DEFAULT_POLICY, *, format: PostFormat = "plain", explain: bool = False
    ) -> list[Verdict]:
        """One verdict for each text, in order. `explain` adds `evidence` and `masked`."""
        return [assessment.verdict for assessment in self.assess(texts, policy, format=format, explain=explain)]

    def embed(self, texts: Iterable[str]) -> Floats:
        """[texts, width], L2-normalised."""
        posts = [self.reader.read(text) for text in _listed(texts)]
        if not posts:
            return np.zeros((0, self.folder.config["hidden_size"]), np.float32)
        return post_embeddings(posts, encode_all(self.backend, rows_of(posts)).embeddings)

    def assess(
        self, texts: Iterable[str], policy: str = DEFAULT_POLICY, *, format: PostFormat = "plain", explain: bool = False
    ) -> list[Assessment]:
        if format not in get_args(PostFormat):
            raise InputError(f"format must be one of {', '.join(get_args(PostFormat))}")
        flow = partial(
            self.moderate, policy=self.policy(policy), runner=LocalRunner(self.backend), post_format=format, explain=explain
        )
        listed = _listed(texts)
        chunks = [listed[start : start + _POSTS_A_CHUNK] for start in range(0, len(listed), _POSTS_A_CHUNK)]
        # Two at a time, so that one is read while the other is encoded.
        with ThreadPoolExecutor(2) as pool:
            done = (pool.map if len(chunks) > 1 else map)(lambda chunk: finish(flow(chunk)), chunks)
            return [assessment for chunk in done for assessment in chunk]

    def policy(self, policy: str) -> Policy:
        if not self.policies:
            raise ModelError(f"the model {self.model_id} has no labels: it only embeds")
        if policy not in self.policies:
            raise InputError(f"there is no policy of that name; the policies are {', '.join(self.policies)}")
        return self.policies[policy]

    # `judge` and `judges` are the names that the first release had.
    judge = policy

    def with_rules(self, rulebook: Rulebook) -> Self:
        """The same loaded model, whose folder may be gone by now."""
        changed = copy.copy(self)
        changed._take(rulebook)
        return changed

    def _first_rows(self, policy: Policy, posts: Sequence[Post]) -> list[TokenRow]:
        if not self.backend.has_exits or policy.is_stricter:
            return rows_of(posts)
        return [EarlyRow(window.ids) if may_leave_early(post) else window.ids for post in posts for window in post.windows]

    def _cases(self, policy: Policy, posts: Sequence[Post], cosines: Floats) -> list[Case]:
        assert self._scorer
        by_post = self._scorer.score_posts([post.windows for post in posts], cosines)
        return [Case(post, policy, self._scorer, own) for post, own in zip(posts, by_post, strict=True)]

    def _take(self, rulebook: Rulebook) -> None:
        manifest, file = self.folder.manifest, rulebook.policy_file
        self.rulebook, self.reader = rulebook, self._model_reader.extended(rulebook.lexicon)
        thresholds = {label: manifest.thresholds[label] for label in manifest.harmful_labels}
        own_words = digest_of(rulebook.lexicon)
        default = Policy(DEFAULT_POLICY, manifest.labels, thresholds, self.reader, manifest.categories, words_digest=own_words)
        try:
            policies = policies_of(file, default)
        except InputError as error:
            raise InputError(f"policy {rulebook.policy_path}: {error}") from error
        if file.tuned_for not in (None, self.model_id):
            logger.warning("the policy was tuned for the model %s, not for %s: tune it again", file.tuned_for, self.model_id)
        self.policies = self.judges = policies if manifest.calibration else {}


def may_leave_early(post: Post) -> bool:
    """The first layers miss harm that is set among harmless words, and tell little outside English."""
    revealed = post.revealed
    is_suspect = revealed.disguises or revealed.candidates or revealed.has_alarming_word
    return not is_suspect and revealed.language in (ENGLISH, UNDETERMINED)


def rows_of(posts: Iterable[Post]) -> list[TokenRow]:
    return [window.ids for post in posts for window in post.windows]


def post_embeddings(posts: Sequence[Post], window_embeddings: Floats) -> Floats:
    """The normalised mean of each post's windows."""
    sums = np.stack([rows.sum(axis=0) for rows in _split(window_embeddings, [post.windows for post in posts])])
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


async def _encoded(
    cases: Sequence[Case], wanted: Callable[[Case], list[Window]], runner: Runner
) -> list[tuple[Case, list[Window], Floats]]:
    """The cases that want more read, each with those windows and their cosines."""
    wanting = {case: windows for case in cases if (windows := wanted(case))}
    if not wanting:
        return []
    # Words repeat, and each is read once.
    distinct: dict[tuple[int, ...], int] = {}
    places = [distinct.setdefault(tuple(window.ids), len(distinct)) for windows in wanting.values() for window in windows]
    cosines = (await runner.cosines(list(distinct)))[places]
    return list(zip(wanting, wanting.values(), _split(cosines, list(wanting.values())), strict=True))


def _split(rows: Floats, groups: Sequence[Sized]) -> list[Floats]:
    return [rows] if len(groups) == 1 else np.split(rows, np.cumsum([len(group) for group in groups[:-1]]))


def _listed(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise TypeError("texts must be a list of strings, not one string")
    listed = list(texts)
    for index, text in enumerate(listed):
        if not isinstance(text, str):
            raise TypeError(f"text {index} is a {type(text).__name__}, not a string")
    return listed
