"""Takes a policy's allowed phrases out of a post, unless they may be part of a threat."""

import re
from collections.abc import Sequence

from unmask.policy.phrases import PhraseFinder
from unmask.reading.languages.detector import ENGLISH, UNDETERMINED
from unmask.reading.reader import Post
from unmask.reading.reveal.revealer import Revealer

# Weapons, and what places a deed in the real world. None of these flags a post: it only lets the model read all of it.
_MENACE = re.compile(
    r"\b(?:(?:hand|shot)?gun|pistol|rifle|revolver|glock|firearm|bullet|knife|knive|machete|crowbar|bomb|explosive|gasoline|petrol"
    r"|acid|poison|office|workplace|school|campus|classroom|church|mosque|synagogue|parking|driveway|address|police|cop|funeral"
    r"|wife|husband|daughter|irl|real life|for real|(?:not|no) (?:a )?(?:joke|joking|kidding)|i mean it|at work|after work"
    r"|(?:his|her|their|your|ur) (?:house|home|car|desk|door|sleep|famil(?:y|ie)|kid|children|son|body|throat|neck)"
    r"|where (?:he|she|they|you|u) (?:live|work|sleep))s?\b",
    re.IGNORECASE,
)


def blanked(text: str, finders: Sequence[PhraseFinder]) -> str:
    """Keeps the length, so that offsets hold for the original."""
    spans = [span for finder in finders for span in finder.find(text)]
    characters = list(text) if spans else []
    for start, end in spans:
        characters[start:end] = " " * (end - start)
    return "".join(characters) or text


def is_menacing(rest: Post, revealer: Revealer) -> bool:
    """`rest` is a post without its allowed phrases. Outside English, any watch word counts."""
    is_foreign = rest.revealed.read_as not in (ENGLISH, UNDETERMINED)
    return bool(_MENACE.search(rest.revealed.plain) or (is_foreign and revealer.watched_starts(rest.revealed)))
