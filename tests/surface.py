"""What programs can rely on, as a flat set of facts. `python tests/surface.py > FILE` records a release's."""

import inspect
import json
import re
import tempfile
from dataclasses import fields, is_dataclass
from pathlib import Path

import click
from prometheus_client.parser import text_string_to_metric_families

import unmask
from servers import Server
from servers import unmask as run
from unmask.cli import unmask as command_line

_PROSE = {"description", "summary", "title", "examples", "operationId", "tags"}
_SOURCE = Path(unmask.__file__).parent


def _leaves(value, path, names_only=False):
    if isinstance(value, dict):
        for key, inner in value.items():
            if names_only or key not in _PROSE:
                yield from _leaves(inner, f"{path}.{key}", key == "properties")
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, path)
    else:
        yield f"{path} = {value}"


def _shape(value, path):
    if isinstance(value, dict):
        return {fact for key, inner in value.items() for fact in _shape(inner, f"{path}.{key}")}
    if isinstance(value, list):
        return {fact for inner in value for fact in _shape(inner, f"{path}[]")}
    return {f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"}


def http_facts(server):
    document = server.get("/openapi.json").json()
    yield from _leaves({part: document[part] for part in ("paths", "components")}, "openapi")
    yield from (f"route {method} {path}" for path, methods in document["paths"].items() for method in methods)
    comment = {"comment": {"text": "you 1diot"}, "requestedAttributes": {"TOXICITY": {}}, "clientToken": "a"}
    bodies = {
        "/classify": {"text": "you 1diot"},
        "/v1/moderations": {"input": "you 1diot"},
        "/v1alpha1/comments:analyze": comment,
    }
    for path, body in bodies.items():
        yield from _shape(server.post(path, json=body).json(), f"reply {path}")
        yield from _shape(server.post(path, json={"unknown": 1}).json(), f"error {path}")
    server.classify("Сегодня мы весь день работали в саду.")
    for family in text_string_to_metric_families(server.get("/metrics").text):
        for sample in family.samples if family.name.startswith("unmask") else ():
            yield f"metric {family.type} {sample.name} {','.join(sorted(sample.labels))}"
            if "stage" in sample.labels:
                yield f"stage {sample.labels['stage']}"


def command_facts():
    from unmask.serving.settings import Settings

    for name, command in command_line.commands.items():
        yield f"command {name}"
        for flag in re.findall(r"^ +(--[\w-]+)", run(name, "--help").stdout if name == "serve" else "", re.MULTILINE):
            yield from [f"flag serve {flag}"] * (flag != "--help")
        for option in command.params if name != "serve" else ():
            yield f"flag {name} {option.opts[0]} {option.type.name}{' many' * (option.multiple or option.nargs == -1)}"
            if isinstance(option.type, click.Choice):
                yield from (f"choice {name} {option.opts[0]} {choice}" for choice in option.type.choices)
    for name, schema in Settings.model_json_schema()["properties"].items():
        yield from _leaves(schema, f"variable UNMASK_{name.upper()}")


def python_facts():
    for name in unmask.__all__:
        exported = getattr(unmask, name)
        yield f"python {name}"
        if is_dataclass(exported):
            for index, field in enumerate(fields(exported)):
                yield f"python {name} field {index} {field.name}: {re.sub(r'unmask[.a-z_]*', '', str(field.type))}"
    for method in (unmask.Moderator.load, unmask.Moderator.classify, unmask.Moderator.embed, unmask.Verdict.to_dict):
        yield f"python {method.__qualname__}"
        for index, each in enumerate(inspect.signature(method).parameters.values()):
            place = "keyword" if each.kind == each.KEYWORD_ONLY else index
            yield f"python {method.__qualname__} {place} {each.name} = {each.default!r}"
    yield from (f"python Moderator.{name}" for name in dir(unmask.Moderator.load(device="cpu")) if name[0] != "_")


def error_facts():
    """From the source, since some need a broken server. The tests of each fault check what is served."""
    source = "".join(path.read_text("utf-8") for path in _SOURCE.rglob("*.py"))
    yield from (f"error code {status} {code}" for status, code in re.findall(r'\(\s*(\d{3}), "([a-z_]+)",', source))
    yield from (f"error code {status} {code}" for status, code in re.findall(r'(40\d): "([a-z_]+)"', source))
    yield from (f"error type {name}" for name in re.findall(r'\bInvalid\(\s*"([A-Z_]+)"', source))


def facts(server):
    return {*http_facts(server), *command_facts(), *python_facts(), *error_facts()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as running:
        print(json.dumps(sorted(facts(running)), indent=0))
