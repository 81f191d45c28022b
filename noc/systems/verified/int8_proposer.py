"""A proposer as it is served: a whole step, from a token to the next one's log-probabilities, is one ONNX call.

A photo takes over a hundred steps of a few rows each, for which PyTorch spent more on its calls than on arithmetic.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from noc.backbones.int8.graph import Graph
from noc.backbones.int8.layers import Int8Linear, int8_linear
from noc.backbones.int8.runtime import start_session
from noc.perception.vocabulary import END
from noc.systems.novel.model import INPUT_STD, OUTPUT_SCALE
from noc.systems.verified.proposer import CHANNELS, Proposer
from noc.systems.verified.shortlist import NAMES, Shortlist

CARRIED = ("output", "cell", "said")
"""The parts of a proposer's state that change from word to word. They travel side by side in one array."""
INPUT_GAIN = 2
"""A token's embedding shares its int8 scale with the LSTM's output, and so is brought down to about that size."""


class Step(NamedTuple):
    """What follows one more token in each of R rows. A row's values are the same to the bit in any batch."""

    log_probabilities: np.ndarray
    """(R, S)"""
    queries: np.ndarray
    """(R, E + CHANNELS + 2) Its product with any word's key is that word's log-probability."""
    state: np.ndarray

    @property
    def channel_weights(self) -> np.ndarray:
        """(R, CHANNELS) Of the visual evidence."""
        return self.queries[:, -CHANNELS - 2 : -2]


class Int8Proposer:
    """A proposer with its large layers in int8. It takes over the `model`, which can then be used only through it."""

    def __init__(self, model: Proposer) -> None:
        self.model = model
        of_inputs, of_outputs, input_bias, output_bias = model.lstm.parameters()
        of_tokens, of_context = of_inputs.tensor_split([model.embedding.shape[1]], dim=1)
        self.gates_of_context = partial(torch.addmm, input_bias + output_bias, mat2=of_context.T.contiguous())
        self.session = start_session(self._graph(torch.cat([INPUT_GAIN * of_tokens, of_outputs], dim=1)), threads=1)
        del model.lstm, model.mix, model.project
        for name in model.starting_layers:
            setattr(model, name, Int8Linear(getattr(model, name)))

    def _graph(self, of_gates: Tensor) -> bytes:
        op, model, hidden = Graph(), self.model, self.model.config["hidden"]

        def columns_of(rows: str, start: int, end: int = 2**30) -> str:
            return op("Slice", rows, *np.array([[start], [end], [1]], np.int64))

        inputs = op("Concat", "vectors", columns_of("state", 0, hidden), axis=1)
        admit, forget, new, show = op.split(op("Add", int8_linear(op, inputs, of_gates), "context"), 4)
        kept = op("Mul", op("Sigmoid", forget), columns_of("state", hidden, 2 * hidden))
        cell = op("Add", kept, op("Mul", op("Sigmoid", admit), op("Tanh", new)))
        output = op("Mul", op("Sigmoid", show), op("Tanh", cell))
        mixed, *said = model.mixed_in_graph(op, output, columns_of("state", 2 * hidden))
        project = (OUTPUT_SCALE * part for part in model.project.parameters())
        points = int8_linear(op, op("Concat", output, mixed, axis=1), *project)
        # One more channel, whose weight is always 1, carries the biases.
        weight, bias = (part.numpy() for part in model.channel_weights.parameters())
        channels = op("MatMul", output, np.pad(weight, [(0, 1), (0, 0)]).T)
        channels = op("Add", channels, np.append(bias, np.float32(1)))
        common = int8_linear(op, points, model.embedding[: model.common])
        language = op("Concat", common, op("MatMul", points, "own_vectors"), axis=1)
        logits = op("Add", language, op("MatMul", channels, "evidence"))
        following = op("LogSoftmax", logits, axis=1)
        less_total = op("Sub", *(columns_of(rows, END, END + 1) for rows in (following, logits)))
        queries, state = op("Concat", points, channels, less_total, axis=1), op("Concat", output, cell, *said, axis=1)
        given = [name for name in model.state_names if name not in CARRIED]
        sources = dict.fromkeys(["tokens", "vectors", "state", "own_vectors", "evidence", *given])
        return op.model_of(sources, [following, queries, state]).SerializeToString()


class Conditioned:
    """A proposer that has been given one picture's shortlist."""

    def __init__(self, proposer: Int8Proposer, shortlist: Shortlist) -> None:
        self.model, self._session = (model := proposer.model), proposer.session
        self.columns = columns = model.columns(shortlist)
        sources = torch.arange(1 + len(model.config["sources"]))
        parts = dict(zip(model.state_names, model.begin(columns, sources, torch.zeros_like(sources)), strict=True))
        parts["context"] = proposer.gates_of_context(parts["context"])
        self._first = torch.cat([parts.pop(name).float() for name in CARRIED if name in parts], dim=1).numpy()
        self._given = {name: np.ascontiguousarray(part.numpy(), np.float32) for name, part in parts.items()}
        self._evidence = torch.cat([columns.evidence[0], columns.biases]).numpy()  # (CHANNELS + 1, S)
        self._embedding, self._own = model.embedding.numpy(), columns.own_vectors[0].numpy()
        self._input_scale = model.embedding.shape[1] ** 0.5 * INPUT_STD / INPUT_GAIN

    def begin(self, sources: list[int]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The first state of R rows, and what each of their steps is given. That of one row serves any number."""
        given = {name: part[sources] if len(part) > 1 else part for name, part in self._given.items()}
        return self._first[sources], given | {"own_vectors": self._own.T.copy(), "evidence": self._evidence}

    def step(self, tokens: np.ndarray, state: np.ndarray, given: dict[str, np.ndarray]) -> Step:
        """After `tokens` (R,)."""
        if len(tokens) == 1:  # The runtime has another kernel for one row, which rounds differently.
            return Step(*(rows[:1] for rows in self.step(tokens.repeat(2), state.repeat(2, axis=0), given)))
        vectors, places = self._embedding.take(tokens, axis=0, mode="clip"), tokens - len(self._embedding)
        if (named := places >= 0).any():
            vectors[named] = self._own[places[named] - 2 * NAMES]
        own = {"tokens": tokens.astype(np.float32), "vectors": vectors * self._input_scale, "state": state}
        return Step(*self._session.run(None, own | given))

    def keys(self, columns: np.ndarray) -> np.ndarray:
        """(N, E + CHANNELS + 2) For `columns` (N,) of the shortlist, in double precision."""
        own = columns >= self.model.common
        vectors = self._embedding[columns * ~own]
        vectors[own] = self._own[columns[own] - self.model.common]
        return np.column_stack([vectors, self._evidence[:, columns].T, np.ones(len(columns))])

    def outside_keys(self, words: np.ndarray, logits: Tensor) -> np.ndarray:
        """As `keys`, for `words` (N,) that are not on the shortlist, from the concept `logits` (V,)."""
        model, tokens = self.model, torch.from_numpy(words)
        vectors, of_names = model.embedding[tokens].double(), np.zeros((len(words), 2))
        seen = 0 if self.columns.point is None else vectors @ self.columns.point[0].double()
        evidence = model.word_evidence(tokens, logits[tokens].double() + seen)
        return np.column_stack([vectors, *evidence, of_names, model.bias[tokens], np.ones(len(words))])
