"""Unmask and its peers in turn, on the same distinct posts, with the cache off."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import click
import uvloop

from benchmarks import peers
from benchmarks.latency import latency_curve, milliseconds, overload, plot_curves
from benchmarks.load import classify_request, closed_loop
from benchmarks.posts import distinct_posts
from benchmarks.served import LITSERVE, UNMASK, Served, served
from benchmarks.stages import seconds_of, stage_figures
from benchmarks.tables import markdown_table
from unmask import Moderator

_CONNECTIONS = 32
_WARM_UP_POSTS = 64
_ROUNDS = 5
_LONE_POSTS = 500

_TOXIC_BERT, _TOXIC_BERT_INT8 = "toxic-bert, PyTorch float32, no HTTP", "toxic-bert, ONNX int8, no HTTP"
_ENGINE, _HTTP = "Unmask's engine, no HTTP", "Unmask over HTTP"
_GENERAL = "Unmask's engine under LitServe"
# Each with the posts that it reads in a round: the first of that round's, since all would take it an hour.
_PEERS = {
    "The published recipe served naively, no HTTP": (peers.naive_published_recipe, 16),
    _TOXIC_BERT: (peers.toxic_bert, 256),
    _TOXIC_BERT_INT8: (peers.toxic_bert_int8, 256),
}

Classify = Callable[[Sequence[str]], object]


def _singly(posts: Sequence[str]) -> list[bytes]:
    return [classify_request({"text": post}) for post in posts]


def _over_http(server: Served) -> Classify:
    return lambda posts: uvloop.run(closed_loop(server.port, _singly(posts), _CONNECTIONS))


def _rates(contenders: Mapping[str, tuple[Classify, int | None]], posts: Sequence[str]) -> dict[str, float]:
    """Each one's median of a few rounds, on posts that it has not yet seen. They take turns, since a machine's speed drifts."""
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    for classify, most_a_round in contenders.values():
        classify(posts[:_WARM_UP_POSTS][:most_a_round])
    for index in range(_ROUNDS):
        for name, (classify, most_a_round) in contenders.items():
            sample = posts[_WARM_UP_POSTS + index :: _ROUNDS][:most_a_round]
            rates[name].append(len(sample) / seconds_of(partial(classify, sample)))
    return {name: median(each) for name, each in rates.items()}


def _lone_request(posts: Sequence[str]) -> tuple[str, str]:
    moderator = Moderator.load(device="cpu")
    engine_ms = 1000 * median(seconds_of(partial(moderator.classify, [post])) for post in posts)
    with served(*UNMASK) as server:
        http_ms = milliseconds(uvloop.run(closed_loop(server.port, _singly(posts), 1)), 50)
    return "A lone request, median", f"{http_ms:.1f} ms, {http_ms - engine_ms:.1f} ms above the engine"


@click.command()
@click.argument("data", nargs=-1, required=True, type=Path)
@click.option("--out", type=Path, default="benchmarks/results", show_default=True, help="For speed.md and latency.png.")
@click.option("--posts", "most_posts", default=12_000, show_default=True, help="The most to take from DATA.")
def main(data: tuple[Path, ...], out: Path, most_posts: int) -> None:
    """DATA are files of real posts, in any form that `unmask train` reads. Run nothing else meanwhile."""
    posts = distinct_posts(data)[:most_posts]
    # Alone, since it polls its queues even when idle.
    with served(*LITSERVE) as server:
        general = _rates({_GENERAL: (_over_http(server), None)}, posts)
        curves = {_GENERAL: latency_curve(server.port, _singly(posts), general[_GENERAL])}
    with served(*UNMASK) as server, served(*UNMASK, "--workers", "2") as two_workers:
        ours = {
            f"{_HTTP}, `--workers 2`": _over_http(two_workers),
            _HTTP: _over_http(server),
            _ENGINE: Moderator.load(device="cpu").classify,
        }
        contenders: dict[str, tuple[Classify, int | None]] = {name: (load(), most) for name, (load, most) in _PEERS.items()}
        rates = _rates(contenders | {name: (classify, None) for name, classify in ours.items()}, posts) | general
        figures = [
            ("HTTP against the engine", f"{rates[_HTTP] / rates[_ENGINE]:.0%}"),
            ("Mean batch size", f"{server.mean_batch_rows():.1f}"),
            ("Ready after", f"{server.ready_seconds:.1f} s"),
            ("Resident memory", f"{server.resident_megabytes():.0f} MB"),
        ]
        curves["Unmask"] = latency_curve(server.port, _singly(posts), rates[_HTTP])
        figures += uvloop.run(overload(server.port, posts))
        figures.append(("Resident memory after that", f"{server.resident_megabytes():.0f} MB"))
    figures += [_lone_request(posts[:_LONE_POSTS]), *stage_figures(posts)]

    by_rate = ((name, f"{rate:.1f}", f"{rate / rates[_TOXIC_BERT]:.1f}") for name, rate in rates.items())
    by_load = ([f"{figure:.1f}" for figure in point] for point in curves["Unmask"])
    tables = [
        markdown_table([f"On {len(posts):,} posts", "Posts a second", "Times toxic-bert"], by_rate),
        markdown_table(["Figure", "Measured"], figures),
        markdown_table(["Posts a second offered", "Median ms", "99th percentile ms"], by_load),
    ]
    out.mkdir(parents=True, exist_ok=True)
    (out / "speed.md").write_text("\n".join(tables), "utf-8")
    plot_curves(curves, {name: rates[name] for name in (_TOXIC_BERT, _TOXIC_BERT_INT8)}, out / "latency.png")
    click.echo("\n".join([*tables, f"Wrote {out / 'speed.md'} and {out / 'latency.png'}"]))


if __name__ == "__main__":
    main()
