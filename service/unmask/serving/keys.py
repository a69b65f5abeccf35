"""API keys, and what each may do."""

import hashlib
import re
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from unmask.errors import InputError, Refusal
from unmask.policy.file import DEFAULT_POLICY
from unmask.records import open_text
from unmask.serving.settings import Settings

_COMMENT = re.compile(r"(?:^|\s)#.*")
_SETTING = re.compile(r"\s+(\w+)\s*=\s*")
_KNOWN_SETTINGS = {"name": "name", "policies": "policies", "policy": "policies"}


class Caller(NamedTuple):
    name: str = ""
    policies: tuple[str, ...] = ()
    """The only ones that it may use, its default first. If there are none, it may use any."""

    def may_use(self, policy: str) -> bool:
        return not self.policies or policy in self.policies

    def chooses(self, asked: str | None) -> str:
        if asked is not None and not self.may_use(asked):
            raise Refusal(403, "policy_not_allowed", f"this key may use only the policies {', '.join(self.policies)}")
        return asked if asked is not None else self.policies[0] if self.policies else DEFAULT_POLICY


_ANYONE = Caller()


def _digest(key: str) -> bytes:
    """Keys are looked up by digest, so the time that takes gives away nothing of a key."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).digest()


class Keys:
    def __init__(self, keys: Iterable[tuple[str, Caller]], required: bool) -> None:
        self.required = required
        self._callers = {_digest(key): caller for key, caller in keys}

    @classmethod
    def of(cls, settings: Settings, may_be_empty: bool = False) -> Self:
        """On a reload the file `may_be_empty`, which revokes its last key."""
        from_file = list(_read_keys(settings.api_key_file)) if settings.api_key_file else []
        if settings.api_key_file and not from_file and not may_be_empty:
            raise InputError(f"the key file {settings.api_key_file} has no keys")
        keys = [*((key, _ANYONE) for key in settings.api_key), *from_file]
        return cls(keys, required=bool(keys or settings.api_key_file))

    def require_policies(self, existing: Container[str]) -> None:
        for caller in self._callers.values():
            if unknown := [name for name in caller.policies if name not in existing]:
                raise InputError(f"the key {caller.name or 'file'} names the policy {unknown[0]!r}, and there is none")

    def caller(self, offered: str | None) -> Caller:
        if not self.required:
            return _ANYONE
        if not offered:
            raise Refusal(401, "missing_key", "send an API key, as `Authorization: Bearer KEY`")
        if not (caller := self._callers.get(_digest(offered))):
            raise Refusal(401, "invalid_key", "the API key is not valid")
        return caller


def _read_keys(path: Path) -> Iterator[tuple[str, Caller]]:
    """No error quotes a line, which may be all key."""
    seen: dict[str, Caller] = {}
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            try:
                key, caller = _parse_line(_COMMENT.sub("", line).strip())
                if key and seen.setdefault(key, caller).policies != caller.policies:
                    raise ValueError("an earlier line gives this key other policies")
            except ValueError as error:
                raise InputError(f"the key file {path}, line {number}: {error}") from error
            if key:
                yield key, caller


def _parse_line(line: str) -> tuple[str, Caller]:
    key, *rest = _SETTING.split(line)
    names = [_KNOWN_SETTINGS.get(name.lower()) for name in rest[::2]]
    # A key may itself hold spaces and equals signs.
    if not any(names):
        return line, _ANYONE
    if None in names or len(set(names)) < len(names) or re.match(r"(?:name|polic(?:y|ies))\s*=", key, re.IGNORECASE):
        raise ValueError("write it as KEY name=NAME policies=ONE,OTHER")
    given = dict(zip(names, rest[1::2], strict=True))
    policies = tuple(filter(None, map(str.strip, given.get("policies", "").split(","))))
    if "policies" in given and not policies:
        raise ValueError("policies= names no policy")
    if re.search(r"=|polic(?:y|ies):", given.get("name", ""), re.IGNORECASE):
        raise ValueError("set name= and policies= apart with a space")
    return key, Caller(given.get("name", ""), policies)
