"""Where the engine's time goes: reveal, and the encoder against what the CPU can do."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random
from statistics import median
from string import ascii_lowercase
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from unmask import Moderator
from unmask.api.exchange import json_reply
from unmask.encoders.backend import Backend, Floats, TokenRow
from unmask.encoders.batches import encode_all
from unmask.encoders.early_exits import EarlyRow
from unmask.engine.runner import LocalRunner, finish
from unmask.engine.verdict import Assessment
from unmask.reading.personal_data import find_personal_data
from unmask.serving.service import collect_and_freeze
from unmask.serving.settings import Settings

_LARGE_MATRIX_SIDE = 2048
_PRODUCTS_A_THREAD = 20


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _hostile_texts(posts: Sequence[str]) -> dict[str, str]:
    """At the size limit. Words never repeat, since reveal remembers the ones that it has read."""
    limit, random = Settings().max_text_characters, Random(0)

    def words(alphabet: str, length: int, within: str = "", between: str = " ") -> str:
        return between.join(within.join(random.choices(alphabet, k=length)) for _ in range(limit // length))

    texts = {
        "prose": " ".join(posts),
        "unknown words": words(ascii_lowercase, 8),
        "one word": words(ascii_lowercase, 8, between=""),
        "digits for letters": words(ascii_lowercase + "0134579@$!", 7),
        "masks": words(ascii_lowercase + "*" * 8, 6),
        "spaced letters": words(ascii_lowercase, 6, " "),
        "dotted letters": words(ascii_lowercase, 6, "."),
        "look-alikes": words("abcdefghасеіорху", 6),
        "stacked marks": words(ascii_lowercase, 5, "\u0301\u0336"),
        "invisible characters": words(ascii_lowercase, 5, "\u200b"),
        "emoji": words("🌽🍃🔪💀🙂", 3),
        "upside down": words("ɐɔǝɟɥʞɯɹʇʌ", 5),
    }
    return {name: text[:limit] for name, text in texts.items()}


def _int8_operations_a_second(threads: int) -> float:
    """One large product on each thread, with the operator that the encoder uses."""
    side, random = _LARGE_MATRIX_SIDE, np.random.default_rng(0)
    constants = {"weight": random.integers(-63, 64, (side, side), np.int8), "scale": np.ones(side, np.float32)}
    graph = helper.make_graph(
        [helper.make_node("DynamicQuantizeMatMul", ["x", *constants], ["y"], domain="com.microsoft")],
        "product",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [side, side])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [side, side])],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)])
    model.ir_version = 8
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    inputs, products = {"x": random.random((side, side), np.float32)}, threads * _PRODUCTS_A_THREAD
    with ThreadPoolExecutor(threads) as pool:
        seconds = seconds_of(lambda: list(pool.map(lambda _: session.run(None, inputs)[0].shape, range(products))))
    return 2 * side**3 * products / seconds


def _int8_operations(moderator: Moderator, tokens: int, exit_layers: int, may_leave: bool) -> int:
    """For one row, whose first token alone goes through its last layer and, if it may leave, through those that have an exit."""
    config = moderator.folder.config
    width, last = config["hidden_size"], exit_layers or config["num_hidden_layers"]
    keys_and_values, rest = 2 * width**2, 2 * width**2 + 2 * width * config["intermediate_size"]
    first_token_passes = sum(may_leave and each.layers <= last for each in moderator.folder.encoder.exits) + (not exit_layers)
    last_queries = 0 if exit_layers else (tokens - 1) * width**2
    return int(2 * (tokens * (keys_and_values * last + rest * (last - 1)) + rest * first_token_passes + last_queries))


class _TimedRunner(LocalRunner):
    """Keeps the rows that it encodes, and the time that takes."""

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self.seconds = 0.0
        self.calls: list[list[tuple[int, int, bool]]] = []

    async def cosines(self, rows: Sequence[TokenRow]) -> Floats:
        started = time.perf_counter()
        encoded = encode_all(self._backend, rows)
        self.seconds += time.perf_counter() - started
        may_leave = (isinstance(row, EarlyRow) for row in rows)
        self.calls.append(list(zip(map(len, rows), encoded.exit_layers.tolist(), may_leave, strict=True)))
        return encoded.cosines


def _timed(moderator: Moderator, posts: Sequence[str]) -> tuple[_TimedRunner, list[Assessment], float]:
    runner, started = _TimedRunner(moderator.backend), time.perf_counter()
    assessments = finish(moderator.moderate(posts, moderator.policy("default"), runner))
    return runner, assessments, time.perf_counter() - started


def profile(posts: Sequence[str]) -> list[tuple[str, str]]:
    """On one thread."""
    moderator = Moderator.load(device="cpu", threads=1)
    policy = moderator.policy("default")
    moderator.classify(posts)
    collect_and_freeze()
    runner, assessments, total = _timed(moderator, posts)

    def each_of(work: Callable[[Any], object], items: Sequence[Any]) -> float:
        return seconds_of(lambda: deque(map(work, items), maxlen=0))

    read = {
        "Reveal, with detection": each_of(policy.reader.revealer.reveal, posts),
        "Tokens and windows": each_of(policy.reader.windows, [each.post.revealed.plain for each in assessments]),
        "Personal data": each_of(find_personal_data, posts),
    }
    stages = {"The encoder": runner.seconds, **read, "Scores, policy and the rest": total - runner.seconds - sum(read.values())}
    stages["JSON"] = each_of(lambda each: json_reply(each.verdict.to_dict()), assessments)
    return [(name, f"{seconds / len(posts) * 1e6:.0f}") for name, seconds in stages.items()]


def stage_figures(posts: Sequence[str]) -> list[tuple[str, str]]:
    moderator = Moderator.load(device="cpu")
    runner, peak = _timed(moderator, posts)[0], _int8_operations_a_second(moderator.backend.concurrency)
    reached = sum(_int8_operations(moderator, *row) for rows in runner.calls for row in rows) / runner.seconds
    lengths, exits, _ = zip(*runner.calls[0], strict=True)
    left = (f"{exits.count(each.layers) / len(exits):.0%} after layer {each.layers}" for each in moderator.folder.encoder.exits)
    hostile = {
        name: median(seconds_of(partial(moderator.reader.revealer.reveal, text)) for _ in range(5))
        for name, text in _hostile_texts(posts).items()
    }
    slowest = max(hostile, key=hostile.__getitem__)
    return [
        ("Mean tokens a post", f"{sum(lengths) / len(posts):.0f}"),
        ("Windows that leave early", ", ".join(left)),
        (f"Reveal, the slowest of {len(hostile)} texts at the size limit", f"{hostile[slowest] * 1000:.0f} ms ({slowest})"),
        ("The encoder's int8 rate", f"{reached / 1e9:.0f} GOP/s, {reached / peak:.0%} of {peak / 1e9:.0f} on large matrices"),
    ]
