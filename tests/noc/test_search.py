from itertools import pairwise

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from noc.grammar import Grammar
from noc.search import beam_search
from noc.vision.catalogue import Thing
from noc.vision.naming import Name
from noc.vocabulary import END, SPECIAL, Vocabulary

WORDS = (*SPECIAL, "a", "on", "black", "man", "bird", "birds", "tree", "trees", "sitting", "fat", "two")
VOCABULARY = Vocabulary(words=WORDS, nouns=("man", "bird", "birds", "tree", "trees"), withheld=("fat",))
GRAMMAR = Grammar(VOCABULARY)


def name_of(*thing):
    return Name(Thing("n0", *thing), torch.tensor([[WORDS.index("bird")], [WORDS.index("birds")]]), torch.ones(1))


TOUCAN = name_of("toucan", "toucans", "", "animal", "a")


def bigram_step(table):
    return lambda history, _: table[history[:, -1]].log_softmax(1)


def test_the_likeliest_sentence_is_not_the_greedy_one():
    table = torch.tensor([[0.0, 0.6, 0.4], [0.4, 0.3, 0.3], [1.0, 0.0, 0.0]]).log()
    best = beam_search(bigram_step(table), [], width=2)[0]
    assert best.tokens == (2,)
    assert best.log_likelihood == pytest.approx(torch.tensor(0.4).log())


def test_a_search_that_never_finishes_gives_nothing():
    table = torch.zeros(3, 3)
    table[:, END] = -torch.inf
    assert beam_search(bigram_step(table), [], width=2) == []


@given(seed=st.integers(0, 10_000))
def test_any_language_model_is_held_to_the_grammar(seed):
    table = 2 * torch.randn(len(WORDS) + 2, len(WORDS) + 2, generator=torch.Generator().manual_seed(seed))
    table[:, END] += 3
    seen = torch.ones(len(WORDS)).index_fill(0, torch.tensor(VOCABULARY.encode(["tree", "trees"])), 0)
    found = beam_search(bigram_step(table), GRAMMAR.filters(seen, 0.01, TOUCAN), 8, GRAMMAR.names)
    assert found
    for words in (GRAMMAR.words(hypothesis.tokens, TOUCAN) for hypothesis in found):
        assert words.count("toucan") + words.count("toucans") == 1
        assert {"fat", "bird", "birds", "tree", "trees", "<unknown>"}.isdisjoint(words)
        assert words[-1] not in ("a", "on", "two")
        assert words.count("man") <= 1
        assert {
            ("black", "man"),
            ("toucan", "man"),
            ("man", "toucan"),
            ("a", "toucans"),
            ("a", "on"),
            ("two", "on"),
        }.isdisjoint(pairwise(words))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (TOUCAN, ["a", "black", "toucan"]),
        (name_of("guacamole", "guacamoles", "", "food", ""), ["black", "guacamole"]),
        (name_of("black bear", "black bears", "", "animal", "a"), ["a", "black bear"]),
    ],
)
def test_a_name_takes_the_article_and_adjectives_that_suit_it(name, expected):
    assert GRAMMAR.words([*VOCABULARY.encode(["a", "black"]), GRAMMAR.names[0]], name) == expected
