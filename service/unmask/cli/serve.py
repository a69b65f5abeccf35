"""`unmask serve`, with a flag and a variable for each setting."""

import os
from typing import Any, get_args

import click
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from unmask.errors import InputError
from unmask.serving.settings import Settings


def _variable(name: str) -> str:
    return f"UNMASK_{name.upper()}"


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _option(name: str, field: FieldInfo) -> click.Option:
    kinds = get_args(field.annotation) or (field.annotation,)
    metavar = "|".join(kinds) if isinstance(kinds[0], str) else {"str": "TEXT", "Path": "PATH"}.get(kinds[0].__name__, "N")
    default = "" if field.default in (None, ()) else f" Default: {field.default}."
    return click.Option([_flag(name)], metavar=metavar, multiple=field.default == (), help=f"{field.description}{default}")


def _from_environment() -> dict[str, Any]:
    given: dict[str, Any] = {name: value for name in Settings.model_fields if (value := os.environ.get(_variable(name)))}
    if _variable("api_key") in os.environ:
        given["api_key"] = (os.environ[_variable("api_key")],)
    # Kubernetes sets UNMASK_PORT to tcp://ADDRESS in every pod beside a Service named unmask, and so for unmask-metrics.
    return {name: value for name, value in given.items() if not (name.endswith("port") and value.startswith("tcp://"))}


@click.command(params=[_option(name, field) for name, field in Settings.model_fields.items()])
def serve(**flags: Any) -> None:
    """Serve /classify over HTTP.

    Each option is also an environment variable: --max-body-bytes is UNMASK_MAX_BODY_BYTES.
    """
    from unmask.api.workers import serve as run

    try:
        settings = Settings(**_from_environment() | {name: value for name, value in flags.items() if value not in (None, ())})
    except ValidationError as error:
        name, cause = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
        raise InputError(f"{_flag(name)} ({_variable(name)}): {cause}") from error
    run(settings)
