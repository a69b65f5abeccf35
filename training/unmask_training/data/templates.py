"""Fills templates, so that one sentence is seen with many groups and the group itself is no signal."""

import re
from dataclasses import replace
from pathlib import Path
from random import Random

from unmask.errors import InputError
from unmask.records import read_toml
from unmask_training.data.rows import Columns, Row, read_rows

SLOTS = "slots.toml"
_SLOT = re.compile(r"\{(\w+)\}")
_FILLINGS_A_TEMPLATE = 12


def filled_templates(folder: Path, seed: int) -> list[Row]:
    """The folder has labelled rows with `{slots}`, and a `slots.toml` that lists each one's words, separated by commas."""
    words = {slot: [word.strip() for word in str(listed).split(",")] for slot, listed in read_toml(folder / SLOTS).items()}
    random = Random(seed)
    rows = []
    for template in read_rows([folder], Columns()).rows:
        slots = sorted(set(_SLOT.findall(template.text)))
        if unknown := [slot for slot in slots if slot not in words]:
            raise InputError(f"{template.source}, line {template.line}: {SLOTS} has no {{{unknown[0]}}}")
        for _ in range(_FILLINGS_A_TEMPLATE):
            text = template.text
            for slot in slots:
                text = text.replace(f"{{{slot}}}", random.choice(words[slot]))
            rows.append(replace(template, text=text, group=str(template.line)))
    return rows
