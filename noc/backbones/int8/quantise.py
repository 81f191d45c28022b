"""The image tower as an ONNX graph in which every matrix product of the twelve blocks is in int8.

Plain dynamic quantisation ruins the embedding, because a few channels and tokens are up to a thousand times larger
than the rest and leave those no levels. So:

- The inputs of attention, of its projection and of the first MLP layer are centred and rescaled channel by channel
  (SmoothQuant, Xiao et al. 2023). Both steps fold into the neighbouring weights and cost nothing at run time.
- The input of the second MLP layer, which follows a GELU and cannot be folded, gets a scale for each token.
- Weights get a scale for each output channel.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from noc.backbones.int8.graph import Graph

if TYPE_CHECKING:
    from onnx import ModelProto

GRID, PATCH, WIDTH, HEADS, BLOCKS = 14, 16, 768, 12, 12
EPSILON = 1e-6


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


def image_tower(tensor: Callable[[str], np.ndarray], calibration: Mapping[str, np.ndarray]) -> "ModelProto":
    """From one picture's `pixels` (height, width, colour; -1 to 1) to its pooled vector. `tensor` reads a weight."""
    return _Tower(tensor, calibration).model()


class _Tower:
    def __init__(self, tensor: Callable[[str], np.ndarray], calibration: Mapping[str, np.ndarray]) -> None:
        self._tensor, self._calibration, self._op = tensor, calibration, Graph()

    def model(self) -> "ModelProto":
        tokens = self._embed("pixels")
        for number in range(BLOCKS):
            tokens = self._op("Add", tokens, self._attention(tokens, f"encoder.layers.{number}"))
            tokens = self._op("Add", tokens, self._mlp(tokens, f"encoder.layers.{number}"))
        pooled = self._pool(self._norm(tokens, self._layer("post_layernorm")))
        return self._op.model("pixels", (GRID * PATCH, GRID * PATCH, 3), pooled)

    def _embed(self, pixels: str) -> str:
        op, tensor = self._op, self._tensor
        patches = op("Transpose", op.reshape(pixels, GRID, PATCH, GRID, PATCH * 3), perm=[0, 2, 1, 3])
        weight = tensor("embeddings.patch_embedding.weight").transpose(2, 3, 1, 0).reshape(-1, WIDTH)
        bias = tensor("embeddings.patch_embedding.bias") + tensor("embeddings.position_embedding.weight")
        return self._fp32(op.reshape(patches, 1, GRID * GRID, -1), Affine(weight, bias))

    def _attention(self, tokens: str, block: str) -> str:
        query, key, value, out = (self._layer(f"{block}.self_attn.{part}_proj") for part in ("q", "k", "v", "out"))
        # Attention averages the values, so a shift and a scale of their channels pass straight through it.
        inner = self._smoothing(f"{block}.self_attn.out_proj", out)
        joined = Affine(*map(np.hstack, zip(query, key, value.with_scaled_output(*inner), strict=True)))
        outer = self._smoothing(f"{block}.self_attn.q_proj", joined)
        normed = self._norm(tokens, self._layer(f"{block}.layer_norm1").with_scaled_output(*outer))
        parts = self._op.split(self._int8(normed, joined.with_scaled_input(*outer)), 3)
        return self._int8(self._op("MultiHeadAttention", *parts, num_heads=HEADS), out.with_scaled_input(*inner))

    def _mlp(self, tokens: str, block: str) -> str:
        op, first, second = self._op, self._layer(f"{block}.mlp.fc1"), self._layer(f"{block}.mlp.fc2")
        smoothing = self._smoothing(f"{block}.mlp.fc1", first)
        normed = self._norm(tokens, self._layer(f"{block}.layer_norm2").with_scaled_output(*smoothing))
        hidden = op("FastGelu", self._int8(normed, first.with_scaled_input(*smoothing)))
        # A GELU is never below -0.17, so this floor keeps every token between -1 and 1.
        peaks = op("Max", op("ReduceMax", hidden, np.array([-1], np.int64)), np.array([0.2], np.float32))
        values, step = quantise_weight(second.weight)
        product = op("Mul", op("DynamicQuantizeMatMul", op("Div", hidden, peaks), values, step), peaks)
        mean_error = self._calibration[f"{block}.mlp.fc2.mean"] @ (second.weight - values * step)
        return op("Add", product, second.bias + mean_error)

    def _pool(self, tokens: str) -> str:
        """Attention pooling, in fp32. Its one query is fixed, so no token's key or value has to be computed."""
        op = self._op
        weights = np.split(self._tensor("head.attention.in_proj_weight"), 3)
        biases = np.split(self._tensor("head.attention.in_proj_bias"), 3)
        query = (weights[0] @ self._tensor("head.probe").ravel() + biases[0]).reshape(HEADS, 1, -1)
        keys, values = (weight.reshape(HEADS, -1, WIDTH) for weight in weights[1:])
        scores = op("MatMul", tokens, (query @ keys)[:, 0].T * (WIDTH // HEADS) ** -0.5)
        means = op("MatMul", op("Softmax", op("Transpose", scores, perm=[0, 2, 1]), axis=-1), tokens)
        heads = op("MatMul", op.reshape(means, HEADS, 1, WIDTH), values.transpose(0, 2, 1))
        pooled = self._fp32(op("Add", op.reshape(heads, 1, WIDTH), biases[2]), self._layer("head.attention.out_proj"))
        hidden = self._fp32(self._norm(pooled, self._layer("head.layernorm")), self._layer("head.mlp.fc1"))
        return op("Add", pooled, self._fp32(op("FastGelu", hidden), self._layer("head.mlp.fc2")))

    def _smoothing(self, name: str, layer: Affine) -> tuple[np.ndarray, np.ndarray]:
        """A centre and a scale for each input channel, which share its range evenly with its row of weights."""
        columns = layer.weight / np.sqrt(np.square(layer.weight).mean(0) + 1e-12)
        scale = np.sqrt((self._calibration[f"{name}.peak"] + 1e-4) / (np.sqrt(np.square(columns).mean(1)) + 1e-4))
        return self._calibration[f"{name}.mean"], scale / np.median(scale)

    def _layer(self, name: str) -> Affine:
        return Affine(self._tensor(f"{name}.weight").T, self._tensor(f"{name}.bias"))

    def _norm(self, value: str, layer: Affine) -> str:
        return self._op("LayerNormalization", value, *layer, epsilon=EPSILON)

    def _fp32(self, value: str, layer: Affine) -> str:
        return self._op("Add", self._op("MatMul", value, layer.weight), layer.bias)

    def _int8(self, value: str, layer: Affine) -> str:
        return self._op("DynamicQuantizeMatMul", value, *quantise_weight(layer.weight), "", layer.bias)
