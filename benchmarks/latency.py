"""Latency against offered load, and what happens far past capacity."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import uvloop
from matplotlib.figure import Figure

from benchmarks.load import CONNECTIONS_FOR_LISTS, LIVENESS, Reply, closed_loop, list_requests, open_loop

Curve = list[tuple[float, float, float]]
"""Posts a second offered, then the median and the 99th percentile of latency in milliseconds."""

_SHARES_OF_CAPACITY = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 1.0)
_SECONDS_A_LOAD = 4
_OVERLOAD_FACTOR = 10
_OVERLOAD_SECONDS = 12
_OVERLOAD_RUNS = 3
_LISTS_FOR_CAPACITY = 100


def milliseconds(replies: Sequence[Reply], percentile: float) -> float:
    return float(np.percentile([reply.seconds for reply in replies], percentile) * 1000)


def latency_curve(port: int, requests: Sequence[bytes], capacity: float) -> Curve:
    loads = (capacity * share for share in _SHARES_OF_CAPACITY)
    runs = ((load, uvloop.run(open_loop(port, requests, load, _SECONDS_A_LOAD))) for load in loads)
    return [(load, milliseconds(replies, 50), milliseconds(replies, 99)) for load, replies in runs]


def plot_curves(curves: Mapping[str, Curve], peer_rates: Mapping[str, float], path: Path) -> None:
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.subplots()
    for index, (name, curve) in enumerate(curves.items()):
        loads, medians, tails = zip(*curve, strict=True)
        axes.plot(loads, medians, "o-", color=f"C{index}", label=f"{name}, median")
        axes.plot(loads, tails, ".--", color=f"C{index}", label=f"{name}, 99th percentile")
    for index, (name, rate) in enumerate(peer_rates.items(), start=len(curves)):
        axes.axvline(rate, color=f"C{index}", linestyle=":", label=f"Capacity of {name}")
    axes.set(xlabel="Offered load (posts a second, one a request)", ylabel="Latency (ms)", yscale="log", xlim=0)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=2, fontsize=8, frameon=False)
    figure.savefig(path, dpi=110)


async def overload(port: int, posts: Sequence[str]) -> list[tuple[str, str]]:
    """Sends lists, so that the sender is not the limit. Capacity is measured anew before each run."""
    lists = list(islice(cycle(list_requests(posts)), _LISTS_FOR_CAPACITY))
    kept, replies, probes = [], [], []
    for _ in range(_OVERLOAD_RUNS):
        started = time.perf_counter()
        capacity = len(await closed_loop(port, lists, CONNECTIONS_FOR_LISTS)) / (time.perf_counter() - started)
        started = time.perf_counter()
        own, own_probes = await asyncio.gather(
            open_loop(port, lists, capacity * _OVERLOAD_FACTOR, _OVERLOAD_SECONDS),
            open_loop(port, [LIVENESS], 5, _OVERLOAD_SECONDS),
        )
        answered = [reply.ended_at for reply in own if reply.status == 200]
        kept.append(len(answered) / (max(answered) - started) / capacity)
        replies += own
        probes += own_probes
    refused = [reply for reply in replies if reply.status == 429]
    others = sum(reply.status not in (200, 429) for reply in replies) + sum(probe.status != 200 for probe in probes)
    return [
        (f"Throughput kept at {_OVERLOAD_FACTOR} times capacity, in each run", ", ".join(f"{share:.0%}" for share in kept)),
        ("Time to a 429 there: median, 99th percentile", f"{milliseconds(refused, 50):.1f}, {milliseconds(refused, 99):.0f} ms"),
        ("Slowest liveness probe there", f"{milliseconds(probes, 100):.0f} ms"),
        ("Other failures there", str(others)),
    ]
