"""`unmask classify`: files of posts in, and JSON Lines or Parquet shards out, in constant memory."""

import json
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

import click
from tqdm import tqdm

from unmask.bulk.inputs import find_inputs
from unmask.bulk.judging import UNREAD, Judging, Tally
from unmask.bulk.posts import FORMATS, form_of, read_posts, require_columns
from unmask.bulk.stream import classified
from unmask.cli import options
from unmask.errors import InputError, UnmaskError
from unmask.model.folder import model_path
from unmask.reading.unwrap.formats import PostFormat
from unmask.records import column_name


def _column(context: click.Context, option: click.Parameter, typed: str | None) -> str | None:
    return typed and column_name(typed)


@click.command()
@click.argument("inputs", nargs=-1)
@options.model
@options.policy
@options.policy_name
@click.option("--policy-column", callback=_column, help="A column that names each row's policy.")
@options.lexicon
@click.option("--format", "form", type=click.Choice(FORMATS), help="By the file's ending, if not given. Standard input is text.")
@click.option(
    "--post-format", type=click.Choice(get_args(PostFormat)), default="plain", help="The markup of the posts themselves."
)
@click.option("--format-column", callback=_column, help="A column that gives each row's --post-format.")
@click.option("--explain", is_flag=True, help="Add each verdict's evidence, and the masked text.")
@options.text_column
@options.device
@options.early_exit
@click.option("--out", type=options.PATH, help="A folder for Parquet shards, in place of JSON Lines on standard output.")
@click.option("--keep", multiple=True, metavar="COLUMN,...", help="Columns to copy into the shards. id and *_id, if not given.")
@click.option("--resume", is_flag=True, help="Go on with the job in --out, if there is one.")
@click.option("--workers", type=click.IntRange(1), help="Processes or Ray actors. One for each core, if not given.")
@click.option("--engine", type=click.Choice(["local", "ray"]), help="ray uses the cluster of RAY_ADDRESS, or else starts one.")
@click.option("--exit-zero", is_flag=True, help="Exit with 0 even if some rows got an error, for a scheduler that would retry.")
def classify(
    inputs: tuple[str, ...],
    form: str | None,
    text_column: str | None,
    out: Path | None,
    keep: tuple[str, ...],
    resume: bool,
    workers: int | None,
    engine: str | None,
    exit_zero: bool,
    **how: Any,
) -> None:
    """Classify INPUTS, or standard input: text, CSV, JSON Lines or Parquet files, folders of them, or globs.

    Each line of output has the verdict's fields, the row's `line`, and the row itself as `input`. With --out, it writes Parquet
    shards on every core, and can resume. A row that cannot be read gets an `error` in its place, and the exit code is then 1.
    """
    if not out and (keep or resume or workers or engine):
        raise InputError("--keep, --resume, --workers and --engine need --out")
    if out and re.match(r"\w\w+:/", str(out)):
        raise InputError("--out must be a folder, and not a URL: mount any object storage")
    files, passed_over = find_inputs(inputs or ["-"], out)
    if passed_over:
        click.echo(f"passed over {len(passed_over)} files with other endings, such as {passed_over[0]}", err=True)
    if (out or any(form_of(file, form) == "parquet" for file in files)) and not find_spec("pyarrow"):
        raise UnmaskError("pyarrow is missing, as it is from the serving images: use the ray image, or pip install pyarrow")
    if out:
        kept = [name for listed in keep for name in listed.split(",") if name.strip()]
        tally = _to_shards(files, out, form, text_column, kept, how, resume, workers, engine or "local")
    else:
        tally = _to_lines(files, form, text_column, Judging(**how))
    click.echo(tally.summary(), err=True)
    sys.exit(bool(tally[UNREAD]) and not exit_zero)


def _progress(**shown: Any) -> Any:
    return tqdm(unit=" posts", mininterval=0.2 if sys.stderr.isatty() else 10, delay=1, leave=False, **shown)


def _to_lines(files: Sequence[Path], form: str | None, text_column: str | None, judging: Judging) -> Tally:
    judge, tally = partial(judging.outcomes, judging.load()), Tally()
    with _progress() as progress:
        for file in files:
            source = {"source": str(file)} if len(files) > 1 else {}
            posts = require_columns(file, read_posts(file, form, text_column), judging.columns)
            for chunk, outcomes in classified(posts, judge):
                for post, outcome in zip(chunk, outcomes, strict=True):
                    tally.add(outcome)
                    if isinstance(outcome, str):
                        progress.write(f"{f'{file}, ' * bool(source)}line {post.line}: {outcome}", sys.stderr)
                    result = {"error": outcome} if isinstance(outcome, str) else outcome.to_dict()
                    sys.stdout.write(_json({**source, "line": post.line, "input": post.cells, **result}) + "\n")
                sys.stdout.flush()
                progress.update(len(chunk))
    return tally


def _json(row: dict[str, Any]) -> str:
    """Parquet has dates and NaN, which JSON lacks."""
    try:
        return json.dumps(row, default=str, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(row, default=str), parse_constant=lambda _: None))


def _to_shards(
    files: Sequence[Path],
    out: Path,
    form: str | None,
    text_column: str | None,
    keep: Sequence[str],
    how: dict[str, Any],
    resume: bool,
    workers: int | None,
    engine: str,
) -> Tally:
    from unmask.bulk.job import FINISHED, Job
    from unmask.bulk.shards import finished_rows, unfinished_files

    try:
        run = import_module(f"unmask.bulk.{engine}_engine").run
    except ModuleNotFoundError as error:
        raise UnmaskError(f"{error.name} is missing: install the ray extra, in a clone: pip install '.[ray]'") from error
    # A worker may start in another folder, and has its own copy of the shipped model.
    named = {name: how[name] for name in ("model", "policy", "lexicon") if how[name] and model_path(how[name]) == how[name]}
    how |= {name: path.absolute() for name, path in named.items()}
    # Loaded here for its errors. On a cluster, this machine need not have the workers' GPU.
    judging = Judging(**how)
    model_id = replace(judging, device="cpu").load(threads=1).model_id
    job = Job.plan(files, out, form, text_column, keep, judging, model_id)
    job.begin(resume)
    tally, done_before = Tally(), finished_rows(job).rows
    if done_before:
        click.echo(f"resuming after {done_before} rows: a file that was under way is first read up to there", err=True)
    with _progress(total=job.expected_rows, initial=done_before, smoothing=0.02) as progress:
        for rows in run(job, workers):
            progress.total = max(progress.total, progress.n + rows)
            progress.update(rows)
    tally.update(finished_rows(job))
    if unfinished := unfinished_files(job):
        raise UnmaskError(f"shards of {job.files[unfinished[0]]} are missing: every worker must share {job.out}. Then --resume")
    (out / FINISHED).touch()
    return tally
