"""The image tower as an ONNX graph in which every product with the twelve blocks' weights is in int8.

Plain dynamic quantisation ruins the embedding, because a few channels and tokens are up to a thousand times larger
than the rest and leave those no levels. So:

- The inputs of attention, of its projection and of the first MLP layer are centred and rescaled channel by channel
  (SmoothQuant, Xiao et al. 2023). Both steps fold into the neighbouring weights and cost nothing at run time.
- The input of the second MLP layer, which follows a GELU and cannot be folded, gets a scale for each token.
- So does every input in the first block, whose rounding does more harm than any other's.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from noc.backbones.int8.graph import Graph
from noc.backbones.int8.quantise import Affine, product_after_gelu, products, products_by_row

if TYPE_CHECKING:
    from onnx import ModelProto

GRID, PATCH, WIDTH, HEADS, BLOCKS = 14, 16, 768, 12, 12
TOKENS, HEAD_WIDTH = GRID * GRID, WIDTH // HEADS
EPSILON = 1e-6


def image_tower(tensor: Callable[[str], np.ndarray], calibration: Mapping[str, np.ndarray]) -> "ModelProto":
    """From one picture's `pixels` (height, width, colour; -1 to 1) to its pooled vector. `tensor` reads a weight."""
    return _Tower(tensor, calibration).model()


class _Tower:
    def __init__(self, tensor: Callable[[str], np.ndarray], calibration: Mapping[str, np.ndarray]) -> None:
        self._tensor, self._calibration, self._op = tensor, calibration, Graph()

    def model(self) -> "ModelProto":
        op, tokens = self._op, self._embed("pixels")
        for number in range(BLOCKS):
            block, by_token = f"encoder.layers.{number}", number == 0
            tokens = op("Add", tokens, self._attention(tokens, block, by_token))
            tokens = op("Add", tokens, self._mlp(tokens, block, by_token))
        pooled = self._pool(self._norm(tokens, self._layer("post_layernorm")))
        return op.model("pixels", (GRID * PATCH, GRID * PATCH, 3), pooled)

    def _embed(self, pixels: str) -> str:
        """In fp32, since int8 here would add two thirds to the whole tower's error."""
        op, tensor = self._op, self._tensor
        patches = op("Transpose", op.reshape(pixels, GRID, PATCH, GRID, PATCH * 3), perm=[0, 2, 1, 3])
        weight = tensor("embeddings.patch_embedding.weight").transpose(2, 3, 1, 0).reshape(-1, WIDTH)
        bias = tensor("embeddings.patch_embedding.bias") + tensor("embeddings.position_embedding.weight")
        return self._fp32(op.reshape(patches, TOKENS, -1), Affine(weight, bias))

    def _attention(self, tokens: str, block: str, by_token: bool) -> str:
        op, int8 = self._op, products_by_row if by_token else products
        query, key, value, out = (self._layer(f"{block}.self_attn.{part}_proj") for part in ("q", "k", "v", "out"))
        # Attention averages the values, so a shift and a scale of their channels pass straight through it.
        inner = self._smoothing(f"{block}.self_attn.out_proj", out.weight, by_token)
        layers = [query, key, value.with_scaled_output(*inner)]
        outer = self._smoothing(f"{block}.self_attn.q_proj", np.hstack([layer.weight for layer in layers]), by_token)
        normed = self._norm(tokens, self._layer(f"{block}.layer_norm1").with_scaled_output(*outer))
        parts = int8(op, normed, [layer.with_scaled_input(*outer) for layer in layers])
        # These products read each head where it lies, and beat the fused operator, which copies them first.
        queries, keys, values = (op.reshape(part, TOKENS, HEADS, HEAD_WIDTH) for part in parts)
        scores = op("FusedMatMul", queries, keys, transB=1, transBatchA=1, transBatchB=1, alpha=HEAD_WIDTH**-0.5)
        heads = op("Transpose", op("FusedMatMul", op("Softmax", scores), values, transBatchB=1), perm=[1, 0, 2])
        return int8(op, op.reshape(heads, TOKENS, WIDTH), [out.with_scaled_input(*inner)])[0]

    def _mlp(self, tokens: str, block: str, by_token: bool) -> str:
        op, first, second = self._op, self._layer(f"{block}.mlp.fc1"), self._layer(f"{block}.mlp.fc2")
        smoothing = self._smoothing(f"{block}.mlp.fc1", first.weight, by_token)
        normed = self._norm(tokens, self._layer(f"{block}.layer_norm2").with_scaled_output(*smoothing))
        (hidden,) = (products_by_row if by_token else products)(op, normed, [first.with_scaled_input(*smoothing)])
        # The exact GELU is within 0.0005 of the model's tanh form, and has the faster kernel.
        return product_after_gelu(op, op("Gelu", hidden), second, self._calibration[f"{block}.mlp.fc2.mean"])

    def _pool(self, tokens: str) -> str:
        """Attention pooling. Its one query is fixed, so no token's key or value has to be computed."""
        op = self._op
        weights = np.split(self._tensor("head.attention.in_proj_weight"), 3)
        biases = np.split(self._tensor("head.attention.in_proj_bias"), 3)
        query = (weights[0] @ self._tensor("head.probe").ravel() + biases[0]).reshape(HEADS, 1, -1)
        keys, values = (weight.reshape(HEADS, -1, WIDTH) for weight in weights[1:])
        scores = op("MatMul", tokens, (query @ keys)[:, 0].T * HEAD_WIDTH**-0.5)
        # With the scores the other way round, the order of these sums would depend on the number of threads.
        means = op("FusedMatMul", op("Softmax", scores, axis=0), tokens, transA=1)
        heads = op("MatMul", op.reshape(means, HEADS, 1, WIDTH), values.transpose(0, 2, 1))
        pooled = self._fp32(op("Add", op.reshape(heads, 1, WIDTH), biases[2]), self._layer("head.attention.out_proj"))
        (hidden,) = products(op, self._norm(pooled, self._layer("head.layernorm")), [self._layer("head.mlp.fc1")])
        return op("Add", pooled, *products(op, op("Gelu", hidden), [self._layer("head.mlp.fc2")]))

    def _smoothing(self, name: str, weight: np.ndarray, by_token: bool) -> tuple[np.ndarray, np.ndarray]:
        """A centre and a scale for each input channel, which share its range with its row of weights.

        The weights take the greater part where all tokens have one scale.
        """
        strength = 0.5 if by_token else 0.65
        columns = weight / np.sqrt(np.square(weight).mean(0) + 1e-12)
        peaks, rows = self._calibration[f"{name}.peak"] + 1e-4, np.sqrt(np.square(columns).mean(1)) + 1e-4
        scale = peaks**strength / rows ** (1 - strength)
        return self._calibration[f"{name}.mean"], scale / np.median(scale)

    def _layer(self, name: str) -> Affine:
        return Affine(self._tensor(f"{name}.weight").T, self._tensor(f"{name}.bias"))

    def _norm(self, value: str, layer: Affine) -> str:
        return self._op("LayerNormalization", value, *layer, epsilon=EPSILON)

    def _fp32(self, value: str, layer: Affine) -> str:
        return self._op("Add", self._op("MatMul", value, layer.weight), layer.bias)
