"""Fills templates, so that one sentence is seen with many groups and the group itself is no signal."""

import re
from dataclasses import replace
from pathlib import Path
from random import Random

from unmask.errors import InputError
from unmask.records import read_toml
from unmask_training.data.rows import Columns, Row, data_files, read_rows

SLOTS = "slots.toml"
_SLOT = re.compile(r"\{(\w+)\}")
_FILLINGS_A_TEMPLATE = 12


def filled_templates(folder: Path, seed: int) -> list[Row]:
    """The folder has labelled rows with `{slots}`. Their words are in a TOML file of the same name, or else in `slots.toml`."""
    random = Random(seed)
    return [row for path in data_files([folder]) for row in _filled(path, random)]


def _filled(path: Path, random: Random) -> list[Row]:
    own = path.with_name(f"{path.name.split('.')[0]}.toml")
    slots_file = own if own.is_file() else path.with_name(SLOTS)
    words = {
        slot: [str(word).strip() for word in (listed if isinstance(listed, list) else str(listed).split(","))]
        for slot, listed in read_toml(slots_file).items()
    }
    rows = []
    for template in read_rows([path], Columns()).rows:
        slots = sorted(set(_SLOT.findall(template.text)))
        if unknown := [slot for slot in slots if slot not in words]:
            raise InputError(f"{template.source}, line {template.line}: {slots_file.name} has no {{{unknown[0]}}}")
        for _ in range(_FILLINGS_A_TEMPLATE):
            text = template.text
            for slot in slots:
                text = text.replace(f"{{{slot}}}", random.choice(words[slot]))
            rows.append(replace(template, text=text, group=str(template.line)))
    return rows
