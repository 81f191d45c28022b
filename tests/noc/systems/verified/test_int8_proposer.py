import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from noc.decoding.search import BANNED
from noc.perception.vocabulary import END, UNKNOWN
from noc.systems.compositional.composer import Composer
from noc.systems.novel.proposer import NocProposer
from noc.systems.verified.likelihoods import UNKNOWN_SHARE, Likelihoods, PrefixTree
from noc.systems.verified.proposer import ANY_SOURCE
from tests.noc.systems.verified.support import RARE, VOCABULARY, offer_of, random_proposer, served, served_in_fp32

KINDS = pytest.mark.parametrize("kind", [NocProposer, Composer])
SEEDS = st.integers(0, 10_000)
CLOSE = {"atol": 1e-3, "rtol": 0}


def exact(model, offer, tokens, source=ANY_SOURCE):
    """(T + 1, S) The log-probabilities of the model as it is trained."""
    columns = model.columns(offer.shortlist)
    state = model.begin(columns, torch.tensor([source]), torch.zeros(1))
    return model(columns, torch.tensor([[END, *tokens]]), state)[0][0].log_softmax(1).numpy()


@KINDS
@settings(max_examples=8)
@given(seed=SEEDS)
def test_the_served_step_is_the_trained_models(kind, seed):
    torch.manual_seed(seed)
    model, offer = random_proposer(kind), offer_of("dog", "okapi", "sheep")
    rows, conditioned = torch.randint(len(VOCABULARY) + 6, (3, 6)).numpy(), offer.given_to(served_in_fp32(model))
    expected = np.array([exact(model, offer, row, source) for source, row in enumerate(rows)])
    state, fixed = conditioned.begin([0, 1, 2])
    for place, tokens in enumerate([np.full(3, END), *rows.T]):
        following, queries, state = conditioned.step(tokens, state, fixed)
        is_open = expected[:, place] > BANNED / 2
        assert (is_open == (following > BANNED / 2)).all()
        for found in (following, queries @ conditioned.keys(np.arange(following.shape[1])).T):
            np.testing.assert_allclose(found[is_open], expected[:, place][is_open], **CLOSE)


@KINDS
@settings(max_examples=8)
@given(seed=SEEDS, rows=st.lists(st.lists(st.sampled_from([2, 9, 12, 21, 25]), max_size=5), min_size=2, max_size=6))
def test_each_prefix_is_read_once_and_to_the_same_bits_as_alone(kind, seed, rows):
    torch.manual_seed(seed)
    model = random_proposer(kind, hidden=16)  # As in a real one, a row fills whole vector registers.
    conditioned = offer_of("dog", "okapi", "sheep").given_to(served(model))
    alone, read, step = [PrefixTree(conditioned)([row]) for row in rows], [], conditioned.step
    tree = PrefixTree(conditioned)
    tree._model = type("Counting", (), {"step": lambda _, tokens, *rest: read.extend(tokens) or step(tokens, *rest)})()
    tree(rows[::2])
    for row, *together, own in zip(rows, *tree(rows), alone, strict=True):
        for part, expected in zip(together, own, strict=True):
            assert np.array_equal(part[: len(row) + 1], expected[0])
    assert len(read) == len({tuple(row[:end]) for row in rows for end in range(len(row) + 1)})


@KINDS
def test_a_word_outside_the_shortlist_is_unknown_or_has_the_logit_that_it_would_have_had_there(kind, monkeypatch):
    offers = []
    for rare_words in (len(RARE), 0):
        torch.manual_seed(1)
        monkeypatch.setattr("noc.systems.verified.shortlist.RARE_WORDS", rare_words)
        offers.append(offer_of("dog", "okapi", "chef"))
    (wide, narrow), model, words = offers, random_proposer(kind, spread=0.15), ["a", "horse"]
    logits = torch.zeros(len(VOCABULARY)).index_put((wide.shortlist.entries[0].long(),), wide.shortlist.logits[0])
    likelihoods, tokens = Likelihoods(served_in_fp32(model), narrow), VOCABULARY.encode(words)
    following = exact(model, narrow, tokens)
    closed = [following[0, tokens[0]], following[1, UNKNOWN] - UNKNOWN_SHARE, following[2, END]]
    np.testing.assert_allclose(likelihoods.closed([words])[0], np.transpose([closed, following.max(1)]), **CLOSE)
    own, anywhere, best = likelihoods.open([words], logits)[0].T
    np.testing.assert_allclose([own[[0, 2]], best[[0, 2]]], [closed[::2], following.max(1)[::2]], **CLOSE)
    assert anywhere[0] == pytest.approx(following[:, tokens[0]].max(), abs=CLOSE["atol"])
    there = wide.given_to(proposer := served_in_fp32(model)).keys(wide.column_of[tokens[1:]])
    np.testing.assert_allclose(narrow.given_to(proposer).outside_keys(np.array(tokens[1:]), logits), there, atol=1e-5)
