"""Loads the model, the policy and the lexicon again, so that a fault in one holds none of the others back."""

import logging
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from unmask.encoders.cpus import usable_cpus
from unmask.engine.moderator import Moderator, Rulebook
from unmask.errors import UnmaskError
from unmask.policy.file import PolicyFile
from unmask.reading.lexicon import Lexicon
from unmask.serving.settings import Settings

Loader = Callable[[Settings], Moderator]
Part = TypeVar("Part")

_WARM_UP_TEXTS = ("h3llo", "a longer post, to warm the encoder up. " * 12)

logger = logging.getLogger(__name__)


def load_moderator(settings: Settings) -> Moderator:
    threads = settings.threads or max(1, usable_cpus() // settings.workers)
    load = partial(Moderator.load, lexicon=settings.lexicon, device=settings.device, early_exit=settings.early_exit)
    return load(settings.model, settings.policy, threads=threads)


def warmed_up(moderator: Moderator) -> Moderator:
    moderator.embed(_WARM_UP_TEXTS)
    return moderator


class Reload:
    def __init__(self) -> None:
        self.refused = False

    def attempt(self, part: str, load: Callable[[], Part], old: Part) -> Part:
        try:
            return load()
        except Exception as error:  # No fault in new files may stop what is serving.
            self.refused = True
            logger.error("reload refused for the %s: %s", part, error, exc_info=not isinstance(error, UnmaskError))
            return old

    def moderator(self, old: Moderator, settings: Settings, load: Loader) -> Moderator:
        """The newest model and policy that fit each other."""
        bare = settings.model_copy(update={"policy": None, "lexicon": None})
        model = self.attempt("model", lambda: warmed_up(load(bare)), old)
        old_file, lexicon, path = old.rulebook
        file = self.attempt("policy", lambda: PolicyFile.read(path) if path else old_file, old_file)
        lexicon = self.attempt("lexicon", lambda: Lexicon.read(settings.lexicon) if settings.lexicon else Lexicon(), lexicon)
        for each_model, each_file in ((model, file), (model, old_file), (old, file), (old, old_file)):
            fitted = self.attempt("policy", partial(each_model.with_rules, Rulebook(each_file, lexicon, path)), old)
            if fitted is not old:
                return fitted
        return old
