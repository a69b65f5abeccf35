"""Derives an int8 ONNX graph from the stored weights of a BERT- or RoBERTa-family encoder.

The graph takes a batch as one flat run of token ids and loops over its rows. Dynamic int8 takes its
scales from whatever tensor it is given, so this is what keeps one post from moving another's score.
It also spends nothing on padding, and a whole batch costs one release of the GIL.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, NodeProto, TensorProto, helper

from unmask.encoders.backend import Pooling
from unmask.encoders.weights import WORD_EMBEDDINGS, Weights, quantised

_CONTRIB = "com.microsoft"


class _Builder:
    """Collects nodes and constants, naming each output."""

    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        self.weights = weights
        self.config = config
        self.nodes: list[NodeProto] = []
        self.constants: dict[str, NDArray[Any]] = {}

    def constant(self, array: NDArray[Any]) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants[name] = np.ascontiguousarray(array)
        return name

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def floats(self, name: str) -> NDArray[np.float32]:
        return self.weights.floats(name)

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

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
        return self.op("Slice", x, self.integers(0), self.integers(1), self.integers(0))

    def embeddings(self, ids: str) -> str:
        table, scale = self.weights.as_stored(WORD_EMBEDDINGS)
        words = self.op("Cast", self.op("Gather", self.constant(table), ids), to=TensorProto.FLOAT)
        if scale is not None:
            words = self.op("Mul", words, self.op("Gather", self.constant(scale[:, None]), ids))
        positions = self.floats("embeddings.position_embeddings.weight")[first_position(self.config) :]
        positions += self.floats("embeddings.token_type_embeddings.weight")[0]
        used = self.op("Slice", self.constant(positions), self.integers(0), self.op("Shape", ids), self.integers(0))
        return self.add_and_norm(words, used, "embeddings")

    def attention(self, x: str, layer: str, first_token_only: bool) -> str:
        heads, width = self.config["num_attention_heads"], self.config["hidden_size"]
        projected = self.linear(x, *(f"{layer}.self.{part}" for part in ("query", "key", "value")))
        by_head = self.op("Reshape", projected, self.integers(-1, 3 * heads, width // heads))
        query, key, value = (f"{layer}.{part}" for part in ("query", "key", "value"))
        stacked = self.op("Transpose", by_head, perm=[1, 0, 2])
        self.nodes.append(helper.make_node("Split", [stacked], [query, key, value], axis=0))
        if first_token_only:
            x = self.first_token(x)
            query = self.op("Slice", query, self.integers(0), self.integers(1), self.integers(1))
        logits = self.op("FusedMatMul", query, key, transB=1, alpha=(width // heads) ** -0.5, domain=_CONTRIB)
        mixed = self.op("Transpose", self.op("MatMul", self.op("Softmax", logits), value), perm=[1, 0, 2])
        output = self.linear(self.op("Reshape", mixed, self.integers(-1, width)), f"{layer}.output.dense")
        return self.add_and_norm(output, x, f"{layer}.output")

    def feed_forward(self, x: str, layer: str) -> str:
        hidden = self.op("Gelu", self.linear(x, f"{layer}.intermediate.dense"), domain=_CONTRIB)
        return self.add_and_norm(self.linear(hidden, f"{layer}.output.dense"), x, f"{layer}.output")

    def encoder(self, ids: str, pooling: Pooling) -> str:
        x = self.embeddings(ids)
        depth = self.config["num_hidden_layers"]
        for index in range(depth):
            # Unless the mean is taken, nothing reads the last layer's other tokens.
            first_token_only = pooling != "mean" and index == depth - 1
            layer = f"encoder.layer.{index}"
            x = self.feed_forward(self.attention(x, f"{layer}.attention", first_token_only), layer)
        if pooling == "pooler_output":
            x = self.op("Tanh", self.linear(x, "pooler.dense"))
        return self.op("LpNormalization", self.op("ReduceMean", x, axes=[0], keepdims=0))


def first_position(config: dict[str, Any]) -> int:
    """RoBERTa keeps the positions up to its padding id for padding."""
    return 0 if config["model_type"] == "bert" else int(config["pad_token_id"]) + 1


def _tensor(name: str, element: int, shape: Sequence[int | str]) -> Any:
    return helper.make_tensor_value_info(name, element, shape)


def _one_row(builder: _Builder, pooling: Pooling) -> GraphProto:
    start, end = (builder.op("Gather", bounds, "row") for bounds in ("starts", "ends"))
    embedding = builder.encoder(builder.op("Slice", "ids", start, end), pooling)
    go_on = builder.op("Identity", "go_on")
    return helper.make_graph(
        builder.nodes,
        "row",
        [_tensor("row", TensorProto.INT64, []), _tensor("go_on", TensorProto.BOOL, [])],
        [_tensor(go_on, TensorProto.BOOL, []), _tensor(embedding, TensorProto.FLOAT, [builder.config["hidden_size"]])],
    )


def build_graph(weights: Weights, config: dict[str, Any], pooling: Pooling) -> tuple[bytes, dict[str, NDArray[Any]]]:
    """Returns the serialised graph, and the large constants that it expects as external initializers.

    Inputs: `ids` [tokens], `starts` and `ends` [rows, 1]. Output: `embeddings` [rows, width], L2-normalised.
    """
    builder = _Builder(weights, config)
    loop = helper.make_node("Loop", ["rows", ""], ["embeddings"], body=_one_row(builder, pooling))
    initializers, external = [], {}
    for name, array in builder.constants.items():
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        if array.ndim == 1:
            initializers.append(helper.make_tensor(name, element, array.shape, array.tobytes(), raw=True))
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
        ],
        [_tensor("embeddings", TensorProto.FLOAT, ["rows", config["hidden_size"]])],
        initializers,
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString(), external
