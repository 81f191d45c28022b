from itertools import combinations, pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from noc.decoding.diverse import DiverseSearch
from noc.decoding.search import BANNED
from noc.perception.vocabulary import END


def bans_of(ever, directly):
    """From two masks (S, S)."""
    return SimpleNamespace(
        ever=lambda column: ever[column].nonzero()[:, 0].tolist(),
        directly=lambda column: directly[column].nonzero()[:, 0].tolist(),
    )


def search(table, biases=None, **settings):
    """Over a bigram model, whose `table` has the probability of each column after each."""
    none = torch.zeros_like(table, dtype=torch.bool)
    biases = torch.zeros(1, len(table)) if biases is None else biases
    return DiverseSearch(**settings)(
        lambda last, _: table[last].log().numpy(), biases.float().numpy(), bans_of(none, none)
    )


def test_each_group_follows_its_own_biases():
    table = torch.tensor([[0, 0.6, 0.3, 0.1], *[[1, 0, 0, 0]] * 3])
    biases = torch.tensor([[0, 0, 0, 0], [0, 0, 0, 3], [0, BANNED, 0, 0]])
    found = [[one.tokens for one in group] for group in search(table, biases)]
    assert found == [[(1,), (2,), (3,)], [(3,), (1,), (2,)], [(2,), (3,)]]


def test_shorter_forms_are_found_wherever_the_sentence_may_end_and_words_are_rewarded():
    table = torch.tensor([[0.5, 0.5, 0, 0, 0], [0.6, 0, 0.4, 0, 0], [0.001, 0, 0, 0.999, 0], [0.5, 0, 0, 0, 0.5]])
    table = torch.cat([table, torch.eye(5)[:1]])
    assert [one.tokens for one in search(table, width=1, word_reward=0.9)[0]] == [(1, 2, 3, 4), (1, 2, 3), (1,)]
    assert search(table, width=1, word_reward=0)[0][0].tokens == (1,)


def test_a_model_that_never_ends_gives_nothing():
    assert search(torch.tensor([[0, 0.5, 0.5]] * 3), torch.zeros(2, 3)) == [[], []]


@given(seed=st.integers(0, 10_000), width=st.integers(1, 4))
def test_hypotheses_keep_the_bans_and_have_their_own_scores_under_a_model_with_memory(seed, width):
    torch.manual_seed(seed)
    table, biases = torch.randn(7, 7, 7).log_softmax(2), torch.randn(3, 7)
    ever, directly = torch.rand(2, 7, 7) < 0.2
    ever[:, END] = directly[:, END] = directly[END] = False
    before = np.full(3 * width, END)

    def step(last, parents):
        nonlocal before
        following, before = table[before[parents], last], last
        return following.numpy()

    groups = DiverseSearch(width, word_reward=0.5, min_end=-20)(step, biases.numpy(), bans_of(ever, directly))
    for own, group in zip(biases.tolist(), groups, strict=True):
        assert len({one.tokens for one in group}) == len(group) > 0
        assert all(first.score >= second.score for first, second in pairwise(group))
        for one in group[:8]:
            assert not any(ever[pair] for pair in combinations(one.tokens, 2))
            assert not any(directly[pair] for pair in pairwise(one.tokens))
            path = (END, END, *one.tokens, END)
            terms = [float(table[path[at - 2 : at + 1]]) + own[path[at]] + 0.5 for at in range(2, len(path))]
            assert one.score == pytest.approx(sum(terms), abs=1e-3)
