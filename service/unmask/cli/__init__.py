"""The `unmask` command. Training is imported only by the commands that use it, so that serving needs no torch."""

import os
import sys

import click

from unmask.cli import classify, serve, training, unpack
from unmask.errors import UnmaskError


@click.group(
    commands=[serve.serve, classify.classify, *training.COMMANDS, unpack.unpack], context_settings={"max_content_width": 120}
)
@click.version_option(package_name="unmask")
def unmask() -> None:
    """Moderation that reads through algospeak."""


def main() -> None:
    try:
        try:
            unmask()
        finally:
            sys.stdout.flush()
    except UnmaskError as error:
        sys.exit(f"unmask: {error}")
    except OSError as error:
        # Python would try to flush standard output again as it exits, and print that failure too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(f"unmask: {error.filename or 'cannot write the output'}: {error.strerror or error}")
