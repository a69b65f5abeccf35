"""Derives an int8 ONNX graph from the stored weights of a BERT- or RoBERTa-family encoder.

The graph takes a batch as one flat run of token ids and loops over its rows. Dynamic int8 takes its
scales from whatever tensor it is given, so this is what keeps one post from moving another's score.
It also spends nothing on padding, and a whole batch costs one release of the GIL.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

from unmask.encoders.backend import EncoderFiles, Pooling
from unmask.encoders.early_exits import EarlyExit
from unmask.encoders.weights import WORD_EMBEDDINGS, Weights, quantised

_CONTRIB = "com.microsoft"


class _Builder:
    """Collects nodes and constants, naming each output."""

    def __init__(self, weights: Weights, config: dict[str, Any], pooling: Pooling, exits: Mapping[int, EarlyExit]) -> None:
        self.weights = weights
        self.pooling = pooling
        self.exits = exits
        self.config = config
        self.nodes: list[NodeProto] = []
        self.constants: dict[str, NDArray[Any]] = {}
        self._numbers = count()

    def constant(self, array: NDArray[Any]) -> str:
        name = f"constant_{next(self._numbers)}"
        self.constants[name] = np.ascontiguousarray(array)
        return name

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def floats(self, name: str) -> NDArray[np.float32]:
        return self.weights.floats(name)

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        return self.op_of_several(1, kind, *inputs, **attributes)[0]

    def op_of_several(self, outputs: int, kind: str, *inputs: str, **attributes: Any) -> list[str]:
        names = [f"{kind}_{next(self._numbers)}" for _ in range(outputs)]
        self.nodes.append(helper.make_node(kind, inputs, names, **attributes))
        return names

    def linear(self, x: str, *layers: str) -> str:
        """Several layers that read the same input become one wider product."""
        rows, scale = quantised(np.concatenate([self.floats(f"{layer}.weight") for layer in layers]))
        bias = np.concatenate([self.floats(f"{layer}.bias") for layer in layers])
        steps = self.constant(rows.T)
        return self.op("DynamicQuantizeMatMul", x, steps, self.constant(scale), "", self.constant(bias), domain=_CONTRIB)

    def add_and_norm(self, x: str, residual: str, layer: str) -> str:
        gain, bias = (self.constant(self.floats(f"{layer}.LayerNorm.{part}")) for part in ("weight", "bias"))
        return self.op("LayerNormalization", self.op("Add", x, residual), gain, bias, epsilon=self.config["layer_norm_eps"])

    def first_token(self, x: str) -> str:
        return self.op("Slice", x, self.integers(0), self.integers(1), self.integers(1))

    def embeddings(self, ids: str) -> str:
        table, scale = self.weights.as_stored(WORD_EMBEDDINGS)
        words = self.op("Cast", self.op("Gather", self.constant(table), ids), to=TensorProto.FLOAT)
        if scale is not None:
            words = self.op("Mul", words, self.op("Gather", self.constant(scale[:, None]), ids))
        positions = self.floats("embeddings.position_embeddings.weight")[first_position(self.config) :]
        positions += self.floats("embeddings.token_type_embeddings.weight")[0]
        used = self.op("Slice", self.constant(positions), self.integers(0), self.op("Shape", ids), self.integers(0))
        return self.op("Unsqueeze", self.add_and_norm(words, used, "embeddings"), self.integers(0))

    def projections(self, x: str, layer: str, *parts: str) -> list[str]:
        joined = self.linear(x, *(f"{layer}.attention.self.{part}" for part in parts))
        return self.op_of_several(len(parts), "Split", joined, axis=2) if len(parts) > 1 else [joined]

    def layer(self, x: str, layer: str, query: str, key: str, value: str) -> str:
        """Its output for the tokens of `x` and `query`, which attend to all. Each is [1, tokens, width]."""
        mixed = self.op("MultiHeadAttention", query, key, value, num_heads=self.config["num_attention_heads"], domain=_CONTRIB)
        output = self.linear(mixed, f"{layer}.attention.output.dense")
        x = self.add_and_norm(output, x, f"{layer}.attention.output")
        hidden = self.op("Gelu", self.linear(x, f"{layer}.intermediate.dense"), domain=_CONTRIB)
        return self.add_and_norm(self.linear(hidden, f"{layer}.output.dense"), x, f"{layer}.output")

    def rest(self, x: str, index: int, may_leave: str) -> list[str]:
        """From the input of one layer to a row's embedding and its exit."""
        layer, depth = f"encoder.layer.{index}", self.config["num_hidden_layers"]
        if index == depth:
            x = self.op("Tanh", self.linear(x, "pooler.dense")) if self.pooling == "pooler_output" else x
            return [self.op("LpNormalization", self.op("ReduceMean", x, axes=[0, 1], keepdims=0)), self.integers(0)]
        if not (early := self.exits.get(index + 1)):
            query, key, value = self.projections(x, layer, "query", "key", "value")
            # Unless the mean is taken, nothing reads the last layer's other tokens.
            if self.pooling != "mean" and index == depth - 1:
                x, query = self.first_token(x), self.first_token(query)
            return self.rest(self.layer(x, layer, query, key, value), index + 1, may_leave)
        key, value = self.projections(x, layer, "key", "value")

        def output_for(tokens: str) -> str:
            return self.layer(tokens, layer, self.projections(tokens, layer, "query")[0], key, value)

        def leave() -> list[Any]:
            estimate = self.op("Add", self.op("MatMul", state, self.constant(early.projection)), self.constant(early.offset))
            return self.row_outputs(estimate, self.integers(early.layers))

        def first_state() -> list[Any]:
            return [self.vector(self.op("Reshape", output_for(self.first_token(x)), self.integers(-1)))]

        def no_state() -> list[Any]:
            return [self.vector(self.constant(np.zeros_like(early.gate)))]

        # The first token alone, so that a row which leaves here pays for a sixth of this layer. That still reads all the
        # layer's weights, so a row that may not leave is spared it.
        state = self.op("If", may_leave, then_branch=self.branch(first_state), else_branch=self.branch(no_state))
        is_plain = self.op(
            "Less",
            self.op("MatMul", state, self.constant(early.gate[:, None])),
            self.constant(np.array([early.bound], np.float32)),
        )
        stay = self.branch(lambda: self.row_outputs(*self.rest(output_for(x), index + 1, may_leave)))
        return self.op_of_several(2, "If", self.op("And", is_plain, may_leave), then_branch=self.branch(leave), else_branch=stay)

    def branch(self, build: Callable[[], list[Any]]) -> GraphProto:
        """It holds its own constants, since ONNX Runtime packs weights for speed only from one graph further out."""
        outer, self.nodes, self.constants = (self.nodes, self.constants), [], {}
        outputs = build()
        initializers = [numpy_helper.from_array(array, name) for name, array in self.constants.items()]
        graph = helper.make_graph(self.nodes, f"branch_{next(self._numbers)}", [], outputs, initializers)
        self.nodes, self.constants = outer
        return graph

    def vector(self, name: str) -> Any:
        return _tensor(self.op("Identity", name), TensorProto.FLOAT, [self.config["hidden_size"]])

    def row_outputs(self, embedding: str, exit_layers: str) -> list[Any]:
        return [self.vector(embedding), _tensor(self.op("Identity", exit_layers), TensorProto.INT64, [1])]


def first_position(config: dict[str, Any]) -> int:
    """RoBERTa keeps the positions up to its padding id for padding."""
    return 0 if config["model_type"] == "bert" else int(config["pad_token_id"]) + 1


def _tensor(name: str, element: int, shape: Sequence[int | str]) -> Any:
    return helper.make_tensor_value_info(name, element, shape)


def _one_row(builder: _Builder) -> GraphProto:
    start, end, may_leave = (builder.op("Gather", by_row, "row") for by_row in ("starts", "ends", "may_leave"))
    outputs = builder.row_outputs(*builder.rest(builder.embeddings(builder.op("Slice", "ids", start, end)), 0, may_leave))
    go_on = builder.op("Identity", "go_on")
    return helper.make_graph(
        builder.nodes,
        "row",
        [_tensor("row", TensorProto.INT64, []), _tensor("go_on", TensorProto.BOOL, [])],
        [_tensor(go_on, TensorProto.BOOL, []), *outputs],
    )


def build_graph(files: EncoderFiles, config: dict[str, Any]) -> tuple[bytes, dict[str, NDArray[Any]]]:
    """Returns the serialised graph, and the large constants that it expects as external initializers.

    Inputs: `ids` [tokens], and `starts`, `ends` and `may_leave` [rows, 1].
    Outputs: `embeddings` [rows, width] and `exit_layers` [rows, 1].
    """
    builder = _Builder(Weights(files.path), config, files.pooling, {early.layers: early for early in files.exits})
    loop = helper.make_node("Loop", ["rows", ""], ["embeddings", "exit_layers"], body=_one_row(builder))
    initializers, external = [], {}
    for name, array in builder.constants.items():
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        if array.ndim == 1:
            initializers.append(numpy_helper.from_array(array, name))
            continue
        # Matrices stay out of the protobuf, which would hold two more copies of them and is capped at 2 GB.
        placeholder = TensorProto(name=name, data_type=element, dims=array.shape, data_location=TensorProto.EXTERNAL)
        placeholder.external_data.add(key="location", value=name)
        initializers.append(placeholder)
        external[name] = array
    graph = helper.make_graph(
        [helper.make_node("Size", ["starts"], ["rows"]), loop],
        "encoder",
        [
            _tensor("ids", TensorProto.INT64, ["tokens"]),
            _tensor("starts", TensorProto.INT64, ["rows", 1]),
            _tensor("ends", TensorProto.INT64, ["rows", 1]),
            _tensor("may_leave", TensorProto.BOOL, ["rows", 1]),
        ],
        [
            _tensor("embeddings", TensorProto.FLOAT, ["rows", config["hidden_size"]]),
            _tensor("exit_layers", TensorProto.INT64, ["rows", 1]),
        ],
        initializers,
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString(), external
