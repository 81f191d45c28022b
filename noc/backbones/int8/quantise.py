"""Linear layers as int8 products in an ONNX graph, with a step for each column of weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from noc.backbones.int8.graph import Graph

GELU_FLOOR = 0.17
"""A GELU is never further below zero."""
GELU_ZERO = 32
"""The level that stands for zero after a GELU."""


class Affine(NamedTuple):
    """A layer's weight and bias: `x @ weight + bias` with (in, out) weights, or a layer norm's `x * weight + bias`."""

    weight: np.ndarray
    bias: np.ndarray

    def with_scaled_output(self, centre: np.ndarray, scale: np.ndarray) -> "Affine":
        """The layer whose output is `(y - centre) / scale`, where this one's is `y`."""
        return Affine(self.weight / scale, (self.bias - centre) / scale)

    def with_scaled_input(self, centre: np.ndarray, scale: np.ndarray) -> "Affine":
        """The layer that makes of `(x - centre) / scale` what this one makes of `x`."""
        return Affine(self.weight * scale[:, None], self.bias + centre @ self.weight)


def quantise_weight(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (in, out) int8 values, and a step (out,) for each column.

    Without VNNI, x86 adds the products of two neighbouring rows in 16 bits and silently saturates. Inputs reach 255,
    so two neighbours may sum to 128 at most. Bounding that sum keeps more precision than the usual 7-bit weights.
    """
    reach = np.maximum(np.abs(weight).max(0), np.abs(weight[0::2] + weight[1::2]).max(0))
    step = np.maximum(reach / 127, np.finfo(np.float32).tiny)
    return np.rint(weight / step).astype(np.int8), step


def products(op: Graph, rows: str, layers: Sequence[Affine]) -> list[str]:
    """Each layer's output for `rows`, which share one scale."""
    levels, scale, zero = op.outputs("DynamicQuantizeLinear", 3, rows)
    weights = [(*quantise_weight(layer.weight), layer.bias) for layer in layers]
    return [op("MatMulIntegerToFloat", levels, values, scale, step, zero, "", bias) for values, step, bias in weights]


def products_by_row(op: Graph, rows: str, layers: Sequence[Affine]) -> list[str]:
    """As `products`, with a scale for each row. That is more exact, and takes two more passes over each output."""
    quantised = _by_row(op, rows, op("Abs", rows), 128, 1e-12)
    return [_product_by_row(op, *quantised, *quantise_weight(layer.weight), layer.bias) for layer in layers]


def product_after_gelu(op: Graph, rows: str, layer: Affine, mean: np.ndarray) -> str:
    """With a scale for each row. The weights' rounding error at the `mean` row goes into the bias."""
    values, step = quantise_weight(layer.weight)
    bias = layer.bias + mean @ (layer.weight - values * step)
    return _product_by_row(op, *_by_row(op, rows, rows, GELU_ZERO, GELU_FLOOR / GELU_ZERO), values, step, bias)


def _by_row(op: Graph, rows: str, reach: str, zero: int, least: float) -> tuple[str, str, int]:
    """The levels, (rows, 1) scales of `least` or more that put each row's greatest `reach` at 255, and `zero`."""
    peaks = op("ReduceMax", reach, np.array([1], np.int64))
    scales = op("Max", op("Div", peaks, np.array(255 - zero, np.float32)), np.array(least, np.float32))
    flat = op.reshape(scales, -1)
    zeros = op("Expand", np.array(zero, np.uint8), op("Shape", flat))
    return op("QuantizeLinear", rows, flat, zeros, axis=0), scales, zero


def _product_by_row(
    op: Graph, levels: str, scales: str, zero: int, values: np.ndarray, step: np.ndarray, bias: np.ndarray
) -> str:
    product = op("MatMulIntegerToFloat", levels, values, np.array(1, np.float32), step, np.array(zero, np.uint8))
    return op("Add", op("Mul", product, scales), bias)
