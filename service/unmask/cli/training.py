"""The commands that need the train extra: train, teach, evaluate, tune and discover."""

import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from unmask.cli import options
from unmask.encoders.backend import Device, Pooling
from unmask.engine.moderator import Moderator
from unmask.errors import InputError, UnmaskError
from unmask.model.folder import model_path

Command = Callable[..., None]

_SHARE = click.FloatRange(0, 1)
_out_folder = click.option("--out", type=options.PATH, required=True, help="The model folder to write.")
_benign = click.option("--benign", multiple=True, help="A harmless label. Repeat it, or use commas. Usual names are recognised.")


@contextmanager
def _train_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UnmaskError(f"{error.name} is missing: install the train extra, in a clone: pip install '.[train]'") from error


def _reads_data(command: Command) -> Command:
    """Adds DATA and the options for reading it, which reach the command as one `data_options`."""

    @click.argument("data", nargs=-1, required=True, type=options.PATH)
    @options.text_column
    @click.option(
        "--label-column", help="The column of labels, if its name is not a usual one. Or A,B,...: a yes/no column each."
    )
    @click.option("--multi-label", is_flag=True, help="All the labels in a cell apply, as a list or separated by , ; | or +.")
    @click.option("--label-map", multiple=True, metavar="CODE=LABEL,...", help="Such as approve=allowed,remove=any_harmful.")
    @wraps(command)
    def run(
        text_column: str | None, label_column: str | None, multi_label: bool, label_map: tuple[str, ...], **rest: Any
    ) -> None:
        with _train_extra():
            from unmask_training.data.loading import DataOptions
            from unmask_training.data.rows import Columns

            benign = [label.strip() for listed in rest.pop("benign", ()) for label in listed.split(",")]
            command(
                data_options=DataOptions(Columns(text_column, label_column, multi_label=multi_label), benign, label_map), **rest
            )

    return run


def _setting(typed: str) -> tuple[str, Any]:
    key, equals, value = typed.partition("=")
    if not equals:
        raise InputError(f"--set wants KEY=VALUE, such as loop.learning_rate=5e-5, not {typed!r}")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:  # A bare word, whose quotes the shell took.
        return key.strip(), value


@click.command()
@_reads_data
@_out_folder
@click.option(
    "--recipe",
    help="standard, adapted, default, bertweet, simcse, simcse-triplets, or a TOML file. One of the first two, if not given.",
)
@click.option("--encoder", help="A BERT- or RoBERTa-family model to start from, by name or folder.")
@click.option("--from", "base", metavar="MODEL", help="An Unmask model to continue from, such as default. It keeps its labels.")
@click.option("--pooling", type=click.Choice(get_args(Pooling)), help="How the encoder's tokens become one embedding.")
@click.option("--epochs", type=int, help="0 uses the encoder as it is.")
@click.option("--seed", type=int, help="The same seed, data and machine give the same model.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Any key of the recipe, such as loop.batch_rows=16.")
@_benign
@click.option("--resume", is_flag=True, help="Go on from this run's checkpoint, if it has one.")
def train(
    data: tuple[Path, ...], data_options: Any, out: Path, recipe: str | None, base: str | None, resume: bool, **flags: Any
) -> None:
    """Train a model on labelled CSV, TSV, JSON Lines, Parquet or xlsx files, or folders of them."""
    from unmask_training.commands.choose_recipe import choose_recipe
    from unmask_training.commands.train import Job
    from unmask_training.commands.train import train as run
    from unmask_training.recipes.recipe import Recipe

    if base and (flags["encoder"] or flags["pooling"]):
        raise InputError("--from brings its own encoder, so it cannot go with --encoder or --pooling")
    keys = {"encoder.name": "encoder", "encoder.pooling": "pooling", "loop.epochs": "epochs", "seed": "seed"}
    overrides = dict(map(_setting, flags["settings"])) | {key: flags[at] for key, at in keys.items() if flags[at] is not None}
    if not (recipe or base or any(key.startswith(("encoder", "objective.method")) for key in overrides)):
        recipe, reason = choose_recipe(data, data_options)
        click.echo(f"recipe: {recipe}, since {reason}")
    loaded = Recipe.load(recipe or ("continued" if base else "standard"), overrides)
    run(Job(data, out, loaded, data_options, model_path(base) if base else None, resume))


@click.command()
@_reads_data
@_out_folder
@options.model
@options.lexicon
@_benign
@click.option("--check", multiple=True, type=options.PATH, help="A file of other posts, to list those whose verdict flips.")
def teach(
    data: tuple[Path, ...], data_options: Any, out: Path, model: Path | None, lexicon: Path | None, check: tuple[Path, ...]
) -> None:
    """Correct a model's verdicts, or add labels to it, in seconds and with no gradient step."""
    from unmask_training.commands.teach import teach as run

    click.echo(run(data, out, model, lexicon, data_options, check))
    click.echo(f"\nWrote {out}. Test it on other rows with: unmask evaluate DATA --model {out} --baseline {model or 'default'}")


@click.command()
@_reads_data
@options.model
@options.policy
@options.policy_name
@options.lexicon
@click.option("--baseline", type=options.PATH, help="A model to compare with, such as default. Posts need no labels for this.")
@click.option("--baseline-policy", type=options.PATH, help="The baseline's policy file. That of --policy, if not given.")
@click.option("--max-drop", type=_SHARE, help="Exit with 3 if an F1 is further than this below the baseline's.")
@click.option("--report", type=options.PATH, help="A folder to write report.html in.")
@options.device
@options.early_exit
def evaluate(
    data: tuple[Path, ...],
    data_options: Any,
    model: Path | None,
    policy: Path | None,
    policy_name: str,
    lexicon: Path | None,
    baseline: Path | None,
    baseline_policy: Path | None,
    max_drop: float | None,
    report: Path | None,
    device: Device,
    early_exit: bool,
) -> None:
    """Print precision, recall and F1 by label, as served. Rows that a model was trained on are left out."""
    from unmask_training.evaluation.comparison import Comparison
    from unmask_training.evaluation.predictions import Predictions, held_out_rows

    models = [Moderator.load(model, policy, lexicon=lexicon, device=device, early_exit=early_exit)]
    models += [Moderator.load(baseline, baseline_policy or policy, device=device, early_exit=early_exit)] if baseline else []
    rows, notes = held_out_rows(data, data_options, models)
    labelled = any(row.labels for row in rows)
    if max_drop is not None and not (baseline and labelled):
        raise InputError("--max-drop needs --baseline and labelled rows")
    if not (labelled or baseline):
        raise InputError("the rows have no labels: name their column with --label-column, or compare models with --baseline")
    predictions = Predictions.of(models[0], policy_name, rows)
    comparison = Comparison(Predictions.of(models[1], policy_name, rows, predictions.labels), predictions) if baseline else None
    heading = "\n".join([f"model: {predictions.model.model_id}", *notes])
    sections = [heading, labelled and predictions.table(), comparison and comparison.text()]
    click.echo("\n\n".join(section for section in sections if section))
    if report:
        from unmask_training.evaluation.report import write_report

        click.echo(f"\nWrote {write_report(report, predictions, notes, comparison)}")
    if comparison and max_drop is not None and (regressions := comparison.regressions(max_drop)):
        click.echo(f"unmask: regression: {'; '.join(regressions)}", err=True)
        sys.exit(3)


@click.command()
@_reads_data
@click.option("--out", type=options.PATH, required=True, help="The policy file to write.")
@options.model
@click.option("--policy", type=options.PATH, help="A policy file whose other rules and comments are kept.")
@options.policy_name
@options.lexicon
@click.option("--precision", type=_SHARE, help="The share of flagged posts that must be harmful.")
@click.option("--false-positive-rate", type=_SHARE, help="The share of harmless posts that may be flagged.")
@click.option("--review-share", type=_SHARE, help="The share of all posts that moderators can review. Needs no labels.")
@click.option("--match", metavar="COLUMN=THRESHOLD", help="Flag as many posts as another service's stored scores did.")
@click.option("--block-precision", type=_SHARE, default=0.95, show_default=True, help="The same as --precision, for blocking.")
@click.option("--raise-self-harm", is_flag=True, help="Let the review threshold of self_harm rise, so that fewer reach a person.")
def tune(
    data: tuple[Path, ...],
    data_options: Any,
    out: Path,
    model: Path | None,
    policy: Path | None,
    policy_name: str,
    lexicon: Path | None,
    match: str | None,
    **goals: Any,
) -> None:
    """Fit each label's thresholds to a sample of your posts, and write them as a policy. With no goal, for the best macro-F1."""
    from unmask_training.commands.tune import tune as run
    from unmask_training.evaluation.matching import Match
    from unmask_training.evaluation.predictions import Predictions, held_out_rows
    from unmask_training.evaluation.thresholds import Goal

    if sum(goal is not None for goal in (goals["precision"], goals["false_positive_rate"], goals["review_share"], match)) > 1:
        raise InputError("choose one of --precision, --false-positive-rate, --review-share and --match")
    if out.exists() and not (policy and policy.exists() and out.samefile(policy)):
        raise InputError(f"{out} already exists: choose a new file, or give it as --policy too, to keep its rules")
    matched = None if match is None else Match.parse(match)
    data_options = replace(data_options, columns=replace(data_options.columns, score=matched and matched.column))
    # A new threshold may lie below the scores for which the early exits were fitted.
    moderator = Moderator.load(model, policy, lexicon=lexicon, early_exit=False)
    rows, notes = held_out_rows(data, data_options, [moderator], use_labels=goals["review_share"] is None and not matched)
    report = run(Predictions.of(moderator, policy_name, rows), Goal(**goals), matched, out)
    click.echo("\n".join([*notes, "", report, "", f"Wrote {out}. Serve it with --policy {out}"]))


@click.command()
@_reads_data
@click.option("--out", type=options.PATH, required=True, help="The lexicon file to write. A report is written beside it.")
@click.option("--top", type=click.IntRange(1, 1000), default=50, show_default=True, help="The most terms to suggest.")
@click.option("--earlier", multiple=True, type=options.PATH, help="Posts from an earlier time, to find what is new since.")
@options.model
@options.policy
@options.policy_name
@options.lexicon
@options.device
def discover(data: tuple[Path, ...], data_options: Any, out: Path, top: int, earlier: tuple[Path, ...], **how: Any) -> None:
    """Rank the words, phrases and emoji that these posts may use as code. Labels, such as approve and remove, are optional."""
    from unmask_training.commands.discover import discover as run

    moderator = Moderator.load(how["model"], how["policy"], lexicon=how["lexicon"], device=how["device"])
    click.echo(run(data, earlier, data_options, moderator, how["policy_name"], top, out))


COMMANDS = [train, teach, evaluate, tune, discover]
