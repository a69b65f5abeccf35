"""The `unmask` command. Training is imported only by the commands that use it, so that serving needs no torch."""

import sys

import click

from unmask.cli import classify, serve, training
from unmask.errors import UnmaskError


@click.group(commands=[serve.serve, classify.classify, *training.COMMANDS], context_settings={"max_content_width": 120})
@click.version_option(package_name="unmask")
def unmask() -> None:
    """Moderation that reads through algospeak."""


def main() -> None:
    try:
        unmask()
    except UnmaskError as error:
        sys.exit(f"unmask: {error}")
