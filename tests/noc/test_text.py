import pytest

from noc.evaluation.naming import naming_scores
from noc.text import plural_of, sentence, tokenize


def test_tokens_lose_case_accents_and_punctuation():
    assert tokenize("An Éclair,\u2028 on a  man's T-shirt.") == ["a", "eclair", "on", "a", "man", "s", "t", "shirt"]


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (["a", "okapi", "near", "a", "unicycle"], "An okapi near a unicycle."),
        (["a", "man", "s", "hourglass"], "A man's hourglass."),
        (["the Eiffel Tower", "at", "night"], "The Eiffel Tower at night."),
        (["a", "Irish setter"], "An Irish setter."),
    ],
)
def test_sentences(words, text):
    assert sentence(words) == text


@pytest.mark.parametrize(
    ("name", "plural"),
    [
        ("Canada goose", "Canada geese"),
        ("ear of corn", "ears of corn"),
        ("binoculars", "binoculars"),
        ("walrus", "walruses"),
        ("Great Dane", "Great Danes"),
    ],
)
def test_plurals(name, plural):
    assert plural_of(name) == plural


def test_naming_counts_whole_words_in_either_number():
    otter, cat = ("otter",), ("cat", "kitty")
    scores = naming_scores(["Two Otters.", "A potter.", "An otter on a catwalk.", "A dog."], [otter, otter, cat, cat])
    assert (scores.photos.value, scores.described, scores.accuracy, scores.f1) == (25, 50, 25, 25)
