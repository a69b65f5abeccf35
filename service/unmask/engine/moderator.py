"""The engine, without HTTP."""

import logging
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

import numpy as np

from unmask.engine.batches import encode_all
from unmask.engine.judge import Assessment, Judge
from unmask.engine.policy import policies_of
from unmask.engine.policy_file import DEFAULT_POLICY, PolicyFile
from unmask.engine.verdict import Verdict
from unmask.engine.windows import Post, PostReader
from unmask.errors import InputError, ModelError
from unmask.model.backend import Backend, Device, TokenRow, load_backend
from unmask.model.folder import ModelFolder
from unmask.model.prototypes import Floats
from unmask.text.lexicon import Lexicon

StrPath = str | os.PathLike[str]

_POSTS_A_CHUNK = 512

logger = logging.getLogger(__name__)


class Moderator:
    def __init__(self, folder: ModelFolder, backend: Backend, policy: Path | None = None, lexicon: Path | None = None) -> None:
        self.folder = folder
        self.model_id = folder.id
        self.backend = backend
        self.reader = PostReader.of_folder(folder.path, folder.manifest.text, Lexicon.read(lexicon) if lexicon else None)
        self.judges = self._judges(policy)

    @classmethod
    def load(
        cls,
        model: StrPath | None = None,
        policy: StrPath | None = None,
        *,
        lexicon: StrPath | None = None,
        device: Device = "auto",
        threads: int | None = None,
    ) -> Self:
        """The shipped model with its own thresholds, unless given a model folder or a policy file."""
        folder = ModelFolder.open(model)
        backend = load_backend(folder, device, threads)
        return cls(folder, backend, Path(policy) if policy else None, Path(lexicon) if lexicon else None)

    def classify(self, texts: Iterable[str], policy: str = DEFAULT_POLICY) -> list[Verdict]:
        """One verdict for each text, in order."""
        return [assessment.verdict for assessment in self.assess(texts, policy)]

    def embed(self, texts: Iterable[str]) -> Floats:
        """[texts, width], L2-normalised."""
        posts = [self.reader.read(text) for text in _listed(texts)]
        if not posts:
            return np.zeros((0, self.folder.config["hidden_size"]), np.float32)
        return post_embeddings(posts, encode_all(self.backend, rows_of(posts)).embeddings)

    def assess(self, texts: Iterable[str], policy: str = DEFAULT_POLICY) -> list[Assessment]:
        judge = self.judge(policy)
        listed = _listed(texts)
        starts = range(0, len(listed), _POSTS_A_CHUNK)
        chunks = ([judge.read(text) for text in listed[start : start + _POSTS_A_CHUNK]] for start in starts)
        if len(starts) <= 1:
            return [each for posts in chunks for each in self.conclude(judge, posts, self._cosines(posts))]
        # Each chunk is encoded while the next is revealed and tokenized.
        with ThreadPoolExecutor(1) as encoding:
            running = [(posts, encoding.submit(self._cosines, posts)) for posts in chunks]
            return [each for posts, cosines in running for each in self.conclude(judge, posts, cosines.result())]

    def judge(self, policy: str) -> Judge:
        if not self.judges:
            raise ModelError(f"the model {self.model_id} has no labels: it only embeds")
        if policy not in self.judges:
            raise InputError(f"there is no policy of that name; the policies are {', '.join(self.judges)}")
        return self.judges[policy]

    def conclude(self, judge: Judge, posts: Sequence[Post], cosines: Floats) -> list[Assessment]:
        """`cosines` has a row for each window of the posts."""
        assert self.folder.prototypes
        similarities = _by_post(posts, self.folder.prototypes.nearest_by_label(cosines))
        return [judge.assess(post, rows) for post, rows in zip(posts, similarities, strict=True)]

    def _cosines(self, posts: Sequence[Post]) -> Floats:
        return encode_all(self.backend, rows_of(posts)).cosines

    def _judges(self, path: Path | None) -> dict[str, Judge]:
        manifest = self.folder.manifest
        file = PolicyFile.read(path) if path else None
        try:
            policies = policies_of(file, manifest)
        except InputError as error:
            raise InputError(f"policy {path}: {error}") from error
        if file and file.tuned_for not in (None, self.model_id):
            logger.warning("the policy was tuned for the model %s, not for %s: tune it again", file.tuned_for, self.model_id)
        if not manifest.calibration:
            return {}
        readers = {lexicon: self.reader.extended(lexicon) for lexicon in {policy.lexicon for policy in policies.values()}}
        return {name: Judge(policy, manifest, readers[policy.lexicon]) for name, policy in policies.items()}


def rows_of(posts: Iterable[Post]) -> list[TokenRow]:
    return [window.ids for post in posts for window in post.windows]


def post_embeddings(posts: Sequence[Post], window_embeddings: Floats) -> Floats:
    """The normalised mean of each post's windows."""
    sums = np.stack([rows.sum(axis=0) for rows in _by_post(posts, window_embeddings)])
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def _by_post(posts: Sequence[Post], rows: Floats) -> list[Floats]:
    return [rows] if len(posts) == 1 else np.split(rows, np.cumsum([len(post.windows) for post in posts[:-1]]))


def _listed(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise TypeError("texts must be a list of strings, not one string")
    listed = list(texts)
    for index, text in enumerate(listed):
        if not isinstance(text, str):
            raise TypeError(f"text {index} is a {type(text).__name__}, not a string")
    return listed
