import torch
from torch import nn

from noc.backbones.int8.layers import Int8Linear


def test_an_int8_layer_agrees_with_its_original_and_a_row_does_not_depend_on_its_batch():
    torch.manual_seed(0)
    exact = nn.Linear(400, 300).requires_grad_(False)
    quick, rows = Int8Linear(exact), torch.randn(3, 400) * torch.tensor([1, 0, 0.1])[:, None]
    torch.testing.assert_close(quick(rows), exact(rows), atol=0.04, rtol=0)
    assert torch.equal(quick(rows)[2:], quick(rows[2:]))
