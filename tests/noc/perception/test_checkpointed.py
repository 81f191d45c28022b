"""Loading a model from its file."""

import torch
from torch import nn

from noc.perception.checkpointed import CheckpointedModule


class Toy(CheckpointedModule):
    def __init__(self, size):
        super().__init__(size=size)
        self.words, self.lstm, self.output = nn.Embedding(400, size), nn.LSTM(size, 4), nn.Linear(4, 3)
        self.register_buffer("mask", torch.tensor([True, False, True]))
        self.register_buffer("offset", torch.full((3,), 2.0))

    def forward(self, words):
        return self.output(self.lstm(self.words(words))[0]) * self.mask + self.offset


def test_a_loaded_model_draws_no_random_numbers_and_needs_its_file_no_more(tmp_path):
    torch.manual_seed(0)
    path, model, words = tmp_path / "toy.safetensors", Toy(256), torch.arange(5)
    model.save(path, compact=True)
    state = torch.get_rng_state()
    loaded = Toy.load(path)
    assert torch.equal(torch.get_rng_state(), state)
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    torch.testing.assert_close(loaded(words), model(words), atol=0.1, rtol=0)
    assert not any(weight.requires_grad for weight in loaded.parameters())
