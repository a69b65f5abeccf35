"""`unmask serve`. pydantic-settings makes a flag and a variable of each setting."""

import click
from pydantic import ValidationError

from unmask.errors import InputError
from unmask.serving.settings import Settings


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
def serve(flags: tuple[str, ...]) -> None:
    """Serve /classify over HTTP."""
    from unmask.api.workers import serve as run

    # Joined to its flag, since argparse would take a key that begins with a dash for another flag.
    rest = iter(flags)
    try:
        settings = Settings(_cli_parse_args=[f"{flag}={next(rest, '')}" if flag == "--api-key" else flag for flag in rest])
    except ValidationError as error:
        name, cause = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"--{name.replace('_', '-')} (UNMASK_{name.upper()}): {cause}") from error
    run(settings)
