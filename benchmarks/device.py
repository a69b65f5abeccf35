"""Several workers on one device: its verdicts beside the CPU's, the engine's rate, and reloads under load."""

import asyncio
import multiprocessing
import signal
import time
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import click
import uvloop

from benchmarks.load import POSTS_A_LIST, closed_loop, list_requests
from benchmarks.posts import distinct_posts
from benchmarks.served import Served, served
from benchmarks.tables import markdown_table
from unmask import Moderator
from unmask.encoders.backend import Device
from unmask.encoders.cpus import usable_cpus

_SECONDS_BETWEEN_RELOADS = 8


def _work(device: Device, posts: Sequence[str], all_loaded: Any, spans: Any) -> None:
    moderator = Moderator.load(device=device, threads=1)
    moderator.classify(posts[:1000])
    all_loaded.wait(600)
    started = time.monotonic()
    moderator.classify(posts)
    spans.put((started, time.monotonic()))


def _engine_rate(device: Device, workers: int, posts: Sequence[str]) -> float:
    spawn = multiprocessing.get_context("spawn")
    all_loaded, spans = spawn.Barrier(workers), spawn.Queue()
    for _ in range(workers):
        spawn.Process(target=_work, args=(device, posts, all_loaded, spans), daemon=True).start()
    starts, ends = zip(*(spans.get(timeout=900) for _ in range(workers)), strict=True)
    return float(workers * len(posts) / (max(ends) - min(starts)))


async def _while_reloading(server: Served, requests: Sequence[bytes], connections: int) -> float:
    """The lists answered in a second. Any failed request raises."""
    started = time.perf_counter()
    load = asyncio.create_task(closed_loop(server.port, requests, connections))
    while not (await asyncio.wait([load], timeout=_SECONDS_BETWEEN_RELOADS))[0]:
        server.process.send_signal(signal.SIGHUP)
    return len(load.result()) / (time.perf_counter() - started)


@click.command()
@click.argument("data", nargs=-1, required=True, type=Path)
@click.option("--device", type=click.Choice(["cuda", "cpu"]), default="cuda", show_default=True)
@click.option("--workers", default=usable_cpus(), show_default="one for each core")
@click.option("--posts", "posts_a_worker", default=20_000, show_default=True, help="For each worker.")
def main(data: tuple[Path, ...], device: Device, workers: int, posts_a_worker: int) -> None:
    """DATA are files of real posts."""
    distinct = distinct_posts(data)[:posts_a_worker]
    posts = list(islice(cycle(distinct), posts_a_worker))
    pairs = list(zip(*(Moderator.load(device=each).classify(distinct) for each in ("cpu", device)), strict=True))
    figures = [
        ("Actions that differ from the CPU's", f"{sum(one.action != other.action for one, other in pairs)} of {len(pairs):,}"),
        ("The largest difference in score", f"{max(abs(one.score - other.score) for one, other in pairs):.3f}"),
        *(
            (f"Posts a second through {count} engines", f"{_engine_rate(device, count, posts):.0f}")
            for count in sorted({1, workers})
        ),
    ]
    with served("unmask", "serve", "--device", device, "--cache-rows", "0", "--workers", str(workers)) as server:
        rate = uvloop.run(_while_reloading(server, list_requests(posts) * workers, 2 * workers))
        reloads = (f"{server.metric('reloads_total', outcome=outcome):.0f} {outcome}" for outcome in ("loaded", "refused"))
        figures += [("Posts a second over HTTP, while reloading", f"{rate * POSTS_A_LIST:.0f}"), ("Reloads", ", ".join(reloads))]
    click.echo(markdown_table([f"On {device}", "Measured"], figures))


if __name__ == "__main__":
    main()
