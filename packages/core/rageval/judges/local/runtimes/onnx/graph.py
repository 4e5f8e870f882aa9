"""Writes the ONNX graph of a BERT or a DeBERTa-v3, from its weights.

A graph reads one sequence, unpadded, as word vectors: most of a model's bytes are its vocabulary,
which stays on disk. Linear layers work in eight bits. onnxruntime's own quantiser takes one scale
for all of a layer's input, and a few huge tokens then round the others to nothing. Here each token
has its own. And a few huge channels are first spread over their neighbours, by a rotation that the
weights undo.
"""

import math
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]
_MICROSOFT = ("MatMulIntegerToFloat", "MultiHeadAttention", "BiasGelu")
_BLOCK = 32
_ROTATION = reduce(np.kron, [np.array([[1, 1], [1, -1]])] * int(math.log2(_BLOCK))) / _BLOCK**0.5
"""A Hadamard matrix."""


class _Graph:
    def __init__(self, config: Mapping[str, Any], weight: Callable[[str], Array]) -> None:
        self._config, self._weight = config, weight
        self._heads: int = config["num_attention_heads"]
        self._epsilon: float = config["layer_norm_eps"]
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def op(self, kind: str, *given: Any, **attributes: Any) -> str:
        """Adds a node, and names its output. An input that is no name becomes a constant."""
        inputs = [each if isinstance(each, str) else self._constant(each) for each in given]
        name, domain = f"n{len(self._nodes)}", "com.microsoft" * (kind in _MICROSOFT)
        self._nodes.append(helper.make_node(kind, inputs, [name], domain=domain, **attributes))
        return name

    def _constant(self, value: Any) -> str:
        array = np.array(value, np.int64) if isinstance(value, list) else np.asarray(value)
        self._constants.append(numpy_helper.from_array(array, name := f"c{len(self._constants)}"))
        return name

    def serialised(self, output: str) -> bytes:
        words = helper.make_tensor_value_info("words", TensorProto.FLOAT, [1, "tokens", None])
        found = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "network", [words], [found], self._constants)
        sets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=sets, ir_version=9)
        return bytes(model.SerializeToString())

    def states(self) -> list[str]:
        """Before the first layer, and after each. A classifier's last is of its first token."""
        count = self.op("Shape", "words", start=1, end=2)
        is_deberta = self._config["model_type"] == "deberta-v2"
        placed = "words" if is_deberta else self.op("Add", "words", self._positions(count))
        scale, shift = self._both("embeddings.LayerNorm")
        found = [self.op("LayerNormalization", placed, scale, shift, epsilon=self._epsilon)]
        distances = _Distances(self, self._config, self._weight, count) if is_deberta else None
        for number in range(layers := self._config["num_hidden_layers"]):
            layer, states = f"encoder.layer.{number}.", found[-1]
            mixed = self._attention(f"{layer}attention.self.", states, distances)
            if number == layers - 1 and is_classifier(self._config):
                mixed, states = (self.op("Slice", each, [0], [1], [1]) for each in (mixed, states))
            states = self._added(f"{layer}attention.output.", mixed, states)
            weight, bias = self._both(f"{layer}intermediate.dense")
            inner = self.op("BiasGelu", self._product(self._rounded(states), weight), bias)
            found.append(self._added(f"{layer}output.", inner, states))
        return found

    def logits(self, states: str) -> str:
        is_deberta = self._config["model_type"] == "deberta-v2"
        inner, outer = (
            ("pooler.dense", "classifier")
            if is_deberta
            else ("classifier.dense", "classifier.out_proj")
        )
        weight, bias = self._both(inner)
        product = self.op("MatMul", states, weight.T)
        pooled = (
            self.op("BiasGelu", product, bias)
            if is_deberta
            else self.op("Tanh", self.op("Add", product, bias))
        )
        weight, bias = self._both(outer)
        return self.op("Reshape", self.op("Add", self.op("MatMul", pooled, weight.T), bias), [-1])

    def _both(self, name: str) -> tuple[Array, Array]:
        return self._weight(f"{name}.weight"), self._weight(f"{name}.bias")

    def _positions(self, count: str) -> str:
        first = 0 if self._config["model_type"] == "bert" else self._config["pad_token_id"] + 1
        table = self._weight("embeddings.position_embeddings.weight")[first:]
        table = table + self._weight("embeddings.token_type_embeddings.weight")[0]
        return self.op("Slice", table, [0], count)

    def _attention(self, name: str, states: str, distances: "_Distances | None") -> str:
        rounded, suffix = self._rounded(states), "_proj" if distances else ""
        parts = [self._both(f"{name}{each}{suffix}") for each in ("query", "key", "value")]
        given = [self.op("Add", self._product(rounded, weight), bias) for weight, bias in parts]
        size = self._config["hidden_size"] / self._heads
        scale = 1 / math.sqrt(3 * size if distances else size)
        if distances:
            given += ["", "", distances.bias(given[0], given[1], parts[0], parts[1], scale)]
        return self.op("MultiHeadAttention", *given, num_heads=self._heads, scale=scale)

    def _added(self, name: str, inner: str, states: str) -> str:
        weight, bias = self._both(f"{name}dense")
        product, norm = self._product(self._rounded(inner), weight), self._both(f"{name}LayerNorm")
        summed = self.op("Add", self.op("Add", product, bias), states)
        return self.op("LayerNormalization", summed, *norm, epsilon=self._epsilon)

    def _rounded(self, states: str) -> tuple[str, str]:
        """Each token as bytes, and the largest of its values."""
        blocks = self.op("Reshape", states, [-1, _BLOCK])
        turned = self.op("MatMul", blocks, _ROTATION.astype(np.float32))
        states = self.op("Reshape", turned, self.op("Shape", states))
        largest = self.op("ReduceMax", self.op("Abs", states), [2])
        shares = self.op("Div", states, largest)
        return self.op("QuantizeLinear", shares, np.float32(1 / 127), np.uint8(128)), largest

    def _product(self, rounded: tuple[str, str], weight: Array) -> str:
        weight = (weight.reshape(-1, _BLOCK) @ _ROTATION.astype(np.float32)).reshape(weight.shape)
        # Without VNNI, products are summed by twos in 16 bits, which these steps cannot overflow.
        twos = weight.reshape(len(weight), -1, 2)
        steps = np.maximum(np.abs(twos.sum(2)).max(1), np.abs(weight).max(1)) / 127
        whole = np.rint(weight.T / steps).astype(np.int8)
        scales = np.float32(1 / 127), steps, np.uint8(128)
        return self.op(
            "Mul", self.op("MatMulIntegerToFloat", rounded[0], whole, *scales), rounded[1]
        )


class _Distances:
    """DeBERTa's attention between a token and its distance from another."""

    def __init__(
        self, graph: _Graph, config: Mapping[str, Any], weight: Callable[[str], Array], count: str
    ) -> None:
        self._op, self._count, self._heads = graph.op, count, config["num_attention_heads"]
        table = weight("encoder.rel_embeddings.weight")
        table = table - table.mean(1, keepdims=True)
        table /= np.sqrt(table.var(1, keepdims=True) + config["layer_norm_eps"])
        self._table = table * weight("encoder.LayerNorm.weight") + weight("encoder.LayerNorm.bias")
        op, longest = graph.op, config["max_position_embeddings"]
        rows = _position_rows(longest, config["position_buckets"])
        ends = op("Sub", [longest], count), op("Add", [longest], count)
        self._rows = [op("Slice", each, *ends) for each in (rows[::-1], rows)]
        span = op("Sub", op("Add", count, count), [1])
        self._skewed = op("Concat", [1, self._heads], count, span, axis=0)
        starts = op("Sub", count, [1]), count
        self._kept = [(each, op("Add", each, op("Mul", count, span))) for each in starts]

    def bias(
        self,
        queries: str,
        keys: str,
        query: tuple[Array, Array],
        key: tuple[Array, Array],
        scale: float,
    ) -> str:
        turned = self._op("Transpose", self._scores(keys, query, scale, 1), perm=[0, 1, 3, 2])
        return self._op("Add", self._scores(queries, key, scale, 0), turned)

    def _scores(self, vectors: str, linear: tuple[Array, Array], scale: float, side: int) -> str:
        """Only the distances that occur are scored. Rows read one short put each in its place."""
        op, table = self._op, (self._table @ linear[0].T + linear[1]) * np.float32(scale)
        by_head = table.reshape(len(table), self._heads, -1).swapaxes(0, 1)
        used = op("Transpose", op("Gather", by_head, self._rows[side], axis=1), perm=[0, 2, 1])
        split = op("Reshape", vectors, [-1, self._heads, by_head.shape[2]])
        scores = op("MatMul", op("Transpose", split, perm=[1, 0, 2]), used)
        flat = op("Slice", op("Reshape", scores, [self._heads, -1]), *self._kept[side], [1])
        return op("Slice", op("Reshape", flat, self._skewed), [0], self._count, [3])


def _position_rows(longest: int, buckets: int) -> Array:
    """The row of the position table for each distance from -longest to longest - 1."""
    distance, exact = np.arange(-longest, longest), buckets // 2
    size = np.maximum(np.abs(distance), 1)
    growth = np.log(size / exact) / math.log((longest - 1) / exact)
    far = (np.ceil(growth * (exact - 1)) + exact) * np.sign(distance)
    rows: Array = np.clip(np.where(size <= exact, distance, far) + buckets, 0, 2 * buckets - 1)
    return rows.astype(np.int64)


def is_classifier(config: Mapping[str, Any]) -> bool:
    return "id2label" in config


def build(config: Mapping[str, Any], weight: Callable[[str], Array]) -> bytes:
    """`weight` gives a float32 array by its name within the model's body."""
    graph = _Graph(config, weight)
    states = graph.states()
    if is_classifier(config):
        return graph.serialised(graph.logits(states[-1]))
    return graph.serialised(graph.op("Concat", *states[::-3], axis=0))
