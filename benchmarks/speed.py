"""Unmask and its peers in turn, on the same posts. With the cache off, a post costs the same each time."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import click
import uvloop

from benchmarks import peers
from benchmarks.latency import latency_curve, milliseconds, overload, plot_curves
from benchmarks.load import CONNECTIONS_FOR_LISTS, POSTS_A_LIST, classify_request, closed_loop, list_requests
from benchmarks.posts import distinct_posts
from benchmarks.served import LITSERVE, UNMASK, Served, served
from benchmarks.stages import profile, seconds_of, stage_figures
from benchmarks.tables import markdown_table
from unmask import Moderator

_CONNECTIONS = 32
_WARM_UP_POSTS = 64
_ROUNDS = 7
_POSTS_A_ROUND = 1600
_POSTS_A_FILE = 40_000
_LONE_POSTS = 500

_TOXIC_BERT, _TOXIC_BERT_INT8 = "toxic-bert, PyTorch float32, no HTTP", "toxic-bert, ONNX int8, no HTTP"
_ENGINE, _HTTP = "Unmask's engine, no HTTP", "Unmask over HTTP"
_GENERAL = "Unmask's engine under LitServe"
# Each with the posts that it reads in a round.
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


def _in_lists(server: Served) -> Classify:
    return lambda posts: uvloop.run(closed_loop(server.port, list_requests(posts), CONNECTIONS_FOR_LISTS))


def _from_a_file(*flags: str) -> Classify:
    """The whole command, with its start."""

    def classify(posts: Sequence[str]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "posts.jsonl").write_text("".join(json.dumps({"text": post}) + "\n" for post in posts))
            command = [sys.executable, "-m", "unmask", "classify", "posts.jsonl", "--device", "cpu", *flags]
            subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)

    return classify


def _rates(contenders: Mapping[str, tuple[Classify, int]], posts: Sequence[str], rounds: int = _ROUNDS) -> dict[str, float]:
    """Each one's median of a few rounds, of so many posts. They take turns, since a machine's speed drifts."""
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    for classify, count in contenders.values():
        classify(posts[: min(count, _WARM_UP_POSTS)])
    for index in range(rounds):
        for name, (classify, count) in contenders.items():
            sample = list(islice(cycle(posts), index * count, (index + 1) * count))
            rates[name].append(count / seconds_of(partial(classify, sample)))
    return {name: median(each) for name, each in rates.items()}


def _lone_request(server: Served, posts: Sequence[str]) -> tuple[str, str]:
    return "A lone request, median", f"{milliseconds(uvloop.run(closed_loop(server.port, _singly(posts), 1)), 50):.1f} ms"


@click.command()
@click.argument("data", nargs=-1, required=True, type=Path)
@click.option("--out", type=Path, default="benchmarks/results", show_default=True, help="For speed.md and latency.png.")
@click.option("--posts", "most_posts", default=12_000, show_default=True, help="The most to take from DATA.")
def main(data: tuple[Path, ...], out: Path, most_posts: int) -> None:
    """DATA are files of real posts, in any form that `unmask train` reads. Run nothing else meanwhile."""
    posts = distinct_posts(data)[:most_posts]
    # Alone, since it polls its queues even when idle.
    with served(*LITSERVE) as server:
        general = _rates({_GENERAL: (_over_http(server), _POSTS_A_ROUND)}, posts)
        curves = {_GENERAL: latency_curve(server.port, _singly(posts), general[_GENERAL])}
    with served(*UNMASK) as server, served(*UNMASK, "--workers", "2") as two, served(*UNMASK, "--no-early-exit") as whole:
        ours = {
            f"{_HTTP}, `--no-early-exit`": _over_http(whole),
            f"{_HTTP}, `--workers 2`": _over_http(two),
            _HTTP: _over_http(server),
            f"{_HTTP}, in lists of {POSTS_A_LIST}": _in_lists(server),
            _ENGINE: Moderator.load(device="cpu").classify,
        }
        contenders: dict[str, tuple[Classify, int]] = {name: (load(), count) for name, (load, count) in _PEERS.items()}
        rates = _rates(contenders | {name: (classify, _POSTS_A_ROUND) for name, classify in ours.items()}, posts)
        files = {"`unmask classify`": _from_a_file(), "`unmask classify --out`": _from_a_file("--out", "verdicts")}
        on_files = {name: (classify, _POSTS_A_FILE) for name, classify in files.items()}
        # One long round, beside a round of the peer's own.
        file_rates = _rates({_TOXIC_BERT: contenders[_TOXIC_BERT], **on_files}, posts, rounds=1)
        figures = [
            ("Mean batch size", f"{server.metric('batch_rows_sum') / server.metric('batch_rows_count'):.1f}"),
            ("Ready after", f"{server.ready_seconds:.1f} s"),
            ("Resident memory", f"{server.resident_megabytes():.0f} MB"),
            _lone_request(server, posts[:_LONE_POSTS]),
        ]
        curves["Unmask"] = latency_curve(server.port, _singly(posts), rates[_HTTP])
        figures += uvloop.run(overload(server.port, posts))
        figures.append(("Resident memory after that", f"{server.resident_megabytes():.0f} MB"))
    figures += stage_figures(posts)

    beside_peer = [(name, rate, rates[_TOXIC_BERT]) for name, rate in (general | rates).items()]
    beside_peer += [(name, file_rates[name], file_rates[_TOXIC_BERT]) for name in files]
    by_rate = ((name, f"{rate:.1f}", f"{rate / peer:.1f}") for name, rate, peer in beside_peer)
    by_load = ([f"{figure:.1f}" for figure in point] for point in curves["Unmask"])
    tables = [
        markdown_table([f"On {len(posts):,} posts", "Posts a second", "Times toxic-bert"], by_rate),
        markdown_table(["Figure", "Measured"], figures),
        markdown_table(["Stage", "µs of one core a post"], profile(posts)),
        markdown_table(["Posts a second offered", "Median ms", "99th percentile ms"], by_load),
    ]
    out.mkdir(parents=True, exist_ok=True)
    (out / "speed.md").write_text("\n".join(tables), "utf-8")
    plot_curves(curves, {name: rates[name] for name in (_TOXIC_BERT, _TOXIC_BERT_INT8)}, out / "latency.png")
    click.echo("\n".join([*tables, f"Wrote {out / 'speed.md'} and {out / 'latency.png'}"]))


if __name__ == "__main__":
    main()
