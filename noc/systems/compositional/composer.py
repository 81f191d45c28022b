"""The pipeline's language model as it is shipped: it composes a sentence from detected words, phrases and names."""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, gelu

from noc.backbones.int8.graph import Graph
from noc.backbones.int8.layers import int8_linear
from noc.systems.verified.proposer import CHANNELS, DROPOUT, Columns, Proposer, State, run_lstm
from noc.systems.verified.shortlist import NAMES

DETECTED = 36
"""How many of the likeliest words and phrases the model attends to, beside the names."""
HEADS = 2
SUMMARY_SCALE = 4
MATCH_SCALE = 4
EVIDENCE_SCALES = (0.3, 3, 0.3, 3)


class Composer(Proposer):
    """A language model that is conditioned on the set of detections that remain to be said (section 2.2).

    It never sees the picture's features. Where the paper's model has indicator features, this attends to the set.
    """

    says_phrases = True
    state_names = ("output", "cell", "context", "shift", "detected", "memory", "salience", "said")
    starting_layers = ("summary_layer", "start_layer")

    def build(self, features: int, dimensions: int, hidden: int, sources: int) -> None:
        self.score_layer = nn.Linear(CHANNELS, dimensions)
        self.salience = nn.Linear(CHANNELS, HEADS)
        self.said_penalty = nn.Parameter(torch.full((HEADS, 1), -2.0))
        self.summary_layer = nn.Linear(3 * dimensions, 2 * hidden)
        self.source_tokens = nn.Parameter(torch.zeros(2, sources, 2 * hidden))
        self.sizes = (hidden, hidden, dimensions // 2, hidden)
        self.start_layer = nn.Linear(2 * hidden, sum(self.sizes))
        self.lstm = nn.LSTM(dimensions + dimensions // 2, hidden, batch_first=True)
        self.query = nn.Linear(hidden, HEADS * dimensions)
        self.mix = nn.Linear(hidden + HEADS * dimensions, hidden)
        self.project = nn.Linear(2 * hidden, dimensions)

    def begin(self, columns: Columns, sources: Tensor, pseudo: Tensor) -> State:
        shortlist, seen = columns.shortlist, columns.evidence[:, 1]
        weights = torch.stack(
            [seen, seen.sqrt() * columns.evidence[:, 0].clamp(-1, 3) / 6, columns.evidence[:, 3]], dim=1
        )
        summary = dropout(SUMMARY_SCALE * self.weighted_sum(columns, weights).flatten(1), DROPOUT, self.training)
        tokens = self.source_tokens[0, sources] + self.source_tokens[1, pseudo.long()]
        plan = self.start_layer(dropout(gelu(self.summary_layer(summary) + tokens), DROPOUT, self.training))
        output, *rest = plan.split(self.sizes, dim=1)

        ranks = (seen * shortlist.available)[:, : shortlist.names.start]
        likeliest = ranks.topk(min(DETECTED, ranks.shape[1])).indices
        names = shortlist.names.start + torch.arange(2 * NAMES, device=likeliest.device).expand(len(ranks), -1)
        chosen = torch.cat([likeliest, names], dim=1)  # (B, M)
        detected = shortlist.tokens(len(self.embedding)).gather(1, chosen)
        scores = columns.evidence.gather(2, chosen[:, None].expand(-1, CHANNELS, -1)).mT
        scores = scores * scores.new_tensor(EVIDENCE_SCALES)
        memory = self.inputs(columns, detected) + self.score_layer(scores)  # (B, M, E)
        said = detected.new_zeros((len(sources), detected.shape[1]), dtype=torch.bool)
        return output.tanh(), *rest, detected, memory, self.salience(scores).mT, said

    def read(self, columns: Columns, tokens: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        output, cell, context, shift, detected, memory, salience, said_before = state
        rows, steps = tokens.shape
        inputs = torch.cat([self.inputs(columns, tokens), context[:, None].expand(-1, steps, -1)], dim=2)
        outputs, output, cell = run_lstm(self.lstm, inputs, output, cell)
        says = tokens[..., None] == detected[:, None]  # (R, T, M)
        said = said_before[:, None] | (says.cumsum(1) > 0)
        queries = self.query(outputs).view(rows, steps * HEADS, -1)
        matches = (queries @ memory.squeeze(0).mT).view(rows, steps, HEADS, -1) * MATCH_SCALE / memory.shape[2] ** 0.5
        attention = (matches + salience[:, None] + self.said_penalty * said[:, :, None]).softmax(3)
        attended = (attention.flatten(1, 2) @ memory.squeeze(0)).view(rows, steps, -1)
        mixed = gelu(self.mix(torch.cat([outputs, attended], dim=2)) + shift[:, None])
        points = self.project(torch.cat([outputs, dropout(mixed, DROPOUT, self.training)], dim=2))
        return outputs, points, (output, cell, context, shift, detected, memory, salience, said[:, -1])

    def mixed_in_graph(self, op: Graph, output: str, said: str) -> tuple[str, ...]:
        dimensions, fp32 = self.embedding.shape[1], 1
        says = op("Cast", op("Equal", op.reshape("tokens", -1, 1), "detected"), to=fp32)
        now_said, memory = op("Max", said, says), op.reshape("memory", -1, dimensions)  # (R, M) and (M, E)
        queries = int8_linear(op, output, *(part * MATCH_SCALE / dimensions**0.5 for part in self.query.parameters()))
        matches = op("MatMul", op.reshape(queries, 0, HEADS, -1), op("Transpose", memory))
        penalties = op("Mul", op.reshape(now_said, 0, 1, -1), self.said_penalty.numpy())
        attention = op("Softmax", op("Add", op("Add", matches, "salience"), penalties), axis=2)
        both = op("Concat", output, op.reshape(op("MatMul", attention, memory), 0, -1), axis=1)
        return op("Gelu", op("Add", int8_linear(op, both, *self.mix.parameters()), "shift")), now_said
