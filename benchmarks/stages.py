"""Where the engine's time goes: reveal, and the encoder against what the CPU can do."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random
from statistics import median
from string import ascii_lowercase

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from unmask import Moderator
from unmask.encoders.batches import encode_all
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


def _int8_operations(moderator: Moderator, tokens: int, rows: int) -> int:
    config = moderator.folder.config
    width, layers = config["hidden_size"], config["num_hidden_layers"]
    projections, rest = 3 * width**2, width**2 + 2 * width * config["intermediate_size"]
    last_layer_tokens = tokens if moderator.folder.manifest.pooling == "mean" else rows
    return int(2 * (projections * layers * tokens + rest * ((layers - 1) * tokens + last_layer_tokens)))


def stage_figures(posts: Sequence[str]) -> list[tuple[str, str]]:
    moderator = Moderator.load(device="cpu")
    reader, threads = moderator.reader, moderator.backend.concurrency
    plain: list[str] = []
    reveal_seconds = seconds_of(lambda: plain.extend(reader.revealer.reveal(post).plain for post in posts))
    rows = [window.ids for text in plain for window in reader.windows(text)]
    tokens = sum(map(len, rows))
    encode_seconds = seconds_of(lambda: encode_all(moderator.backend, rows))
    reached, peak = _int8_operations(moderator, tokens, len(rows)) / encode_seconds, _int8_operations_a_second(threads)
    hostile = {
        name: median(seconds_of(partial(reader.revealer.reveal, text)) for _ in range(5))
        for name, text in _hostile_texts(posts).items()
    }
    slowest = max(hostile, key=hostile.__getitem__)
    share = reveal_seconds / (encode_seconds * threads)
    return [
        ("Mean tokens a post", f"{tokens / len(posts):.0f}"),
        ("Reveal, a post", f"{reveal_seconds / len(posts) * 1e6:.0f} µs, {share:.1%} of the encoder's CPU time"),
        (f"Reveal, the slowest of {len(hostile)} texts at the size limit", f"{hostile[slowest] * 1000:.0f} ms ({slowest})"),
        ("The encoder's int8 rate", f"{reached / 1e9:.0f} GOP/s, {reached / peak:.0%} of {peak / 1e9:.0f} on large matrices"),
    ]
