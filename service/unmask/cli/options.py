"""Options that several commands share."""

from pathlib import Path
from typing import get_args

import click

from unmask.encoders.backend import Device

PATH = click.Path(path_type=Path)

model = click.option("--model", type=PATH, help="A model folder. The shipped model, if not given.")
policy = click.option("--policy", type=PATH, help="A policy file. The model's own thresholds, if not given.")
policy_name = click.option("--policy-name", default="default", help="A named policy in that file.")
lexicon = click.option("--lexicon", type=PATH, help="A table of terms to add to the model's lexicon.")
device = click.option("--device", type=click.Choice(get_args(Device)), default="auto", help="auto takes a GPU if there is one.")
early_exit = click.option(
    "--early-exit/--no-early-exit", default=True, help="Let plainly harmless posts skip the encoder's later layers."
)
text_column = click.option("--text-column", help="The column of posts, if its name is not a usual one.")
