"""The CPU back end: int8 ONNX Runtime, without torch."""

import json
from collections.abc import Sequence
from itertools import chain

import numpy as np
import onnxruntime

from unmask.encoders.backend import CONFIG, BatchBudget, Encoded, EncoderFiles, TokenRow
from unmask.encoders.cpus import usable_cpus
from unmask.encoders.early_exits import EarlyRow
from unmask.encoders.onnx_graph import build_graph


class OnnxBackend:
    """Each call runs on its caller's thread. For short texts, that beats sharing one product among cores."""

    # The graph pads nothing, so a full batch of any windows fits.
    budget = BatchBudget(rows=16, padded_tokens=1024)

    def __init__(self, files: EncoderFiles, threads: int | None = None) -> None:
        config = json.loads((files.path / CONFIG).read_bytes())
        graph, constants = build_graph(files, config)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Memory patterns are kept for each input shape, and here nearly every batch has a new one.
        options.enable_mem_pattern = False
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in constants.values()]
        options.add_external_initializers(list(constants), values)
        # For a host program that loaded ONNX Runtime before it imported unmask. It stops only some events.
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._prototypes = np.zeros((0, config["hidden_size"]), np.float32) if files.prototypes is None else files.prototypes
        self.has_exits = bool(files.exits)
        self.concurrency = threads or usable_cpus()
        self.description = f"ONNX Runtime, int8, on {self.concurrency} CPU threads"

    def encode(self, rows: Sequence[TokenRow]) -> Encoded:
        bounds = np.cumsum([0, *map(len, rows)], dtype=np.int64)[:, None]
        inputs = {"ids": np.fromiter(chain.from_iterable(rows), np.int64), "starts": bounds[:-1], "ends": bounds[1:]}
        inputs["may_leave"] = np.array([isinstance(row, EarlyRow) for row in rows])[:, None]
        embeddings, exit_layers = self._session.run(None, inputs)
        # einsum, because BLAS would start threads of its own, and rounds differently for different batch sizes.
        return Encoded(embeddings, np.einsum("rw,pw->rp", embeddings, self._prototypes), exit_layers[:, 0])
