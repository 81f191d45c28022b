from itertools import pairwise

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from noc.decoding.search import BANNED
from noc.perception.vocabulary import UNKNOWN, Vocabulary
from noc.systems.compositional.composer import Composer
from noc.systems.novel.proposer import NocProposer
from noc.systems.verified.candidates import propose, spelled, without_attributes
from noc.systems.verified.shortlist import Shortlist
from tests.noc.systems.verified.support import PHRASES, VOCABULARY, offer_of, random_proposer, served

KINDS = pytest.mark.parametrize("kind", [NocProposer, Composer])
SEEDS = st.integers(0, 10_000)


def begin(model, shortlist, rows):
    columns = model.columns(shortlist)
    return columns, model.begin(columns, torch.ones(rows, dtype=torch.long), torch.zeros(rows))


@KINDS
@settings(max_examples=8)
@given(seed=SEEDS)
def test_stepping_through_one_picture_equals_teacher_forcing_a_batch(kind, seed):
    torch.manual_seed(seed)
    model, offers = random_proposer(kind), [offer_of("dog", "okapi", "sheep"), offer_of("teddy bear", "horse", "dog")]
    tokens = torch.randint(len(VOCABULARY) + 6, (2, 7))
    columns, state = begin(model, Shortlist.joined([offer.shortlist for offer in offers]), 2)
    forced, _ = model(columns, tokens, state)
    for row, offer in enumerate(offers):
        columns, state = begin(model, offer.shortlist, 2)
        for place in range(tokens.shape[1]):
            logits, state = model(columns, tokens[:, place, None], state)
            torch.testing.assert_close(logits[row, 0], forced[row, place], atol=1e-3, rtol=1e-4)


@KINDS
def test_a_closed_column_has_no_chance_and_only_the_composer_says_phrases(kind):
    torch.manual_seed(0)
    model, offer = random_proposer(kind), offer_of("dog", "okapi", "chef")
    columns, state = begin(model, offer.shortlist, 1)
    logits = model(columns, torch.zeros(1, 1, dtype=torch.long), state)[0].flatten()
    closed = {text for text, logit in zip(offer.texts, logits, strict=True) if logit < BANNED / 2}
    assert closed == {"dog", "dogs", *(PHRASES if kind is NocProposer else ())}


def test_a_tokens_target_is_its_column_or_else_the_unknown_words(monkeypatch):
    monkeypatch.setattr("noc.systems.verified.shortlist.RARE_WORDS", 2)
    model, offer = random_proposer(Composer), offer_of("dog", "okapi", "chef")
    tokens, offered = range(len(VOCABULARY) + 6), offer.tokens.tolist()
    (targets,) = model.targets(model.columns(offer.shortlist), torch.tensor([tokens])).tolist()
    assert targets == [offered.index(token) if token in offered else UNKNOWN for token in tokens]
    assert targets.count(UNKNOWN) > 1


def proposals(kind, offer, favourites, naming="free"):
    """The words of the candidates of a random model that likes its `favourites` best."""
    model = random_proposer(kind, offer.vocabulary, spread=0.05)
    model.bias += 6 * offer.vocabulary.mask([*favourites, "<end>"])
    model.name_kinds[:, 0] += 6 * ("<name>" in favourites)
    candidates = propose(served(model), offer, naming).candidates
    assert len(set(candidates)) == len(candidates) > 0
    return [" ".join(items).split() for items in candidates]


@KINDS
@pytest.mark.parametrize(
    "favourites",
    [
        ["fat", "paris", "<unknown>"],
        ["<name>", "dog", "dogs"],
        ["black", "man"],
        ["white", "woman riding"],
        ["riding", "riding a horse"],
    ],
    ids=" ".join,
)
@settings(max_examples=4)
@given(seed=SEEDS, naming=st.sampled_from(["free", "preferred", "forced"]))
def test_whatever_the_model_prefers_nothing_forbidden_is_proposed(kind, favourites, seed, naming):
    torch.manual_seed(seed)
    offer = offer_of("dog", "horse", "okapi", mistaken=(True, False, True))
    for words in proposals(kind, offer, favourites, naming):
        assert {"fat", "paris", "<unknown>", "dog", "dogs", "okapi", "okapis"}.isdisjoint(words)
        assert not any(one in ("black", "white") and other in ("man", "woman") for one, other in pairwise(words))
        assert words.count("horse") + words.count("horses") <= 1
        assert words.count("riding") <= 1


def test_no_colour_is_proposed_before_a_person_within_a_phrase():
    torch.manual_seed(0)
    vocabulary = Vocabulary(format=2, words=(*VOCABULARY.words, "white man"))
    found = proposals(Composer, offer_of("dog", "horse", "okapi", vocabulary=vocabulary), ["white man"])
    assert not any(("white", "man") in pairwise(words) for words in found)


def test_no_colour_may_stand_before_the_name_of_a_kind_of_person():
    offer = offer_of("chef", "dog", "okapi")
    after_black = offer.bans.directly(offer.texts.index("black"))
    assert [column in after_black for column in range(len(offer.texts))[offer.shortlist.names]] == [
        True,
        False,
        False,
    ] * 2


@KINDS
def test_a_forced_name_is_said_by_a_model_that_would_leave_it_out(kind):
    torch.manual_seed(0)
    model, offer = random_proposer(kind, spread=0.05), offer_of("teddy bear", "okapi", "dog")
    model.name_kinds[:, 0] = -8
    model.bias[VOCABULARY.index["teddy bear"]] = -20
    named = [
        [
            not {"teddy bear", "teddy bears"}.isdisjoint(items)
            for items in propose(served(model), offer, naming).candidates
        ]
        for naming in ("free", "forced")
    ]
    assert (any(named[0]), all(named[1])) == (False, True)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("a large black and white dog on a wooden table", "a dog on a table"),
        ("a black and white photo of a young man", "a black and white photo of a man"),
        ("a cup on a white background", None),
        ("a man in black holding a cup", None),
        ("a man in red and a dog", None),
        ("a bus that is red", None),
        ("a man in blue , smiling", None),
    ],
)
def test_attributes_go_only_from_before_a_noun(text, plain):
    assert without_attributes(tuple(text.split())) == tuple((plain or text).split())


def test_a_name_keeps_the_colour_that_is_part_of_it():
    assert without_attributes(("a", "big", "black bear")) == ("a", "black bear")


def test_words_are_spelled_as_the_captions_spell_them():
    spellings = {"christmas": "Christmas", "close up": "close-up", "t shirt": "T-shirt"}
    items = ("a", "close", "up", "of", "a", "christmas", "t", "shirt", "up", "close", "Irish setter")
    assert spelled(items, spellings) == ["a", "close-up", "of", "a", "Christmas", "T-shirt", "up", "close", items[-1]]
