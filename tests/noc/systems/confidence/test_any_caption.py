"""The shipped quality estimator on captions that our systems did not write."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from noc.config import SURE
from noc.files.images import load_image
from noc.records import Entity
from noc.systems.base import Description, Sentence
from noc.systems.confidence.reading import read_words
from noc.systems.verified.open_evidence import OpenEvidenceReader, stem
from noc.text import caption_words


@pytest.fixture(scope="module")
def cat(captioner, photos):
    return captioner.weights.perception.scene(captioner.features([load_image(photos["chelsea"])])[0])


@pytest.mark.parametrize(
    ("photo", "text", "true", "false"),
    [
        ("chelsea", "A tabby {} with green eyes stares past the camera.", "cat", "dog"),
        ("coffee", "A cup of coffee rests on a saucer beside a {}.", "spoon", "banana"),
        ("motorcycle_left", "A red motorcycle stands in a cluttered {}.", "garage", "forest"),
    ],
)
def test_a_false_detail_lowers_the_confidence_and_is_the_least_supported_word(
    captioner, photos, photo, text, true, false
):
    right, wrong = (captioner.check(photos[photo], text.format(word)) for word in (true, false))
    assert right.confidence > max(0.6, wrong.confidence + 0.1)
    assert min(wrong.word_support, key=lambda word: word.support).word == false
    assert right.confidence == captioner.score(photos[photo], text.format(true))


def test_support_is_for_content_words_as_they_are_written(captioner, cat):
    support = captioner.confidence.explain(cat, 'A close-up of the  CAT\'s face, in "grey" light.').word_support
    places = [(word.word, word.place) for word in support]
    assert places == [("close-up", 1), ("CAT's", 4), ("face", 5), ("grey", 7), ("light", 8)]
    assert [captioner.confidence.explain(cat, text).word_support for text in ("", "?", "a the")] == [[]] * 3


@pytest.mark.parametrize("preamble", ["In this image we can see", "In the picture, there is", "The photo shows"])
def test_a_preamble_changes_nothing(captioner, cat, preamble):
    assert captioner.confidence(cat, f"{preamble} a tabby cat.") == captioner.confidence(cat, "A tabby cat.")


def test_a_recognised_name_is_as_sure_as_its_recognition(captioner, cat):
    scene = replace(cat, people=(Entity(id="1", name="Ada Lee", kind="person", score=0.625),))
    support = {w.word: w.support for w in captioner.confidence.explain(scene, "A cat beside Ada Lee.").word_support}
    assert (support["Ada"], support["Lee"]) == (0.625, 0.625)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text(st.sampled_from(" ,\uff0c.-_'aé\u0301\u00a0\nß猫🐈½") | st.characters(), max_size=20))
def test_every_word_that_is_read_leads_back_to_its_place(captioner, cat, text):
    words = read_words(text, cat, captioner.weights.vocabulary)
    assert [word.text for word in words] == caption_words(text)
    assert all(word.text in caption_words(text.split()[place]) for word in words for place in word.places)


def test_inflections_share_a_stem():
    for forms in ("perch perches perched perching", "sit sits sitting", "surface surfaces surfacing", "dress dresses"):
        assert len(set(map(stem, forms.split()))) == 1, forms
    assert stem("red") != stem("ring")


def test_a_captions_evidence_does_not_depend_on_the_others(captioner, cat):
    captions = [text.split() for text in ("a cat", "a cat glowers at a trombone", "an astrolabe", "a cat glowers")]
    read = captioner.weights.shared(OpenEvidenceReader)
    together = read(cat, captions)
    for row, words in enumerate(captions):
        alone = read(cat, [words])
        torch.testing.assert_close(together.words[row, : len(words) + 1], alone.words[0], atol=0, rtol=0)
        torch.testing.assert_close(together.captions[row], alone.captions[0], atol=0, rtol=0)


@pytest.mark.parametrize(
    ("confidences", "shown"),
    [
        ({"no detail": SURE, "no relation": 0.99}, "no detail"),
        ({"no detail": 0.5, "no relation": SURE, "template": 0.99}, "no relation"),
        ({"no detail": 0.5, "no relation": 0.4, "template": 0.6}, "template"),
        ({"no detail": 0.5, "no relation": 0.4, "template": 0.3}, "no detail"),
        ({"no detail": 0.2, "template": 0.15}, "template"),
    ],
)
def test_the_back_off_stops_at_the_first_sure_step_and_else_takes_the_surest(
    captioner, monkeypatch, confidences, shown
):
    steps = [[Sentence("worse"), Sentence("no detail")], [], [Sentence("no relation")]]
    monkeypatch.setattr(captioner, "confidence", lambda _, text: confidences.get(text, 0))
    description = Description([], back_off=Sentence("template"), plainer=steps)
    assert captioner._back_off(None, description, 0.25, {}).text == shown


def test_a_record_says_how_sure_its_shown_words_are(captioner, cat, monkeypatch):
    writer = captioner.weights.system("compositional").writer
    monkeypatch.setattr(
        writer, "sentences", lambda _: [caption_words("a tabby cat with green eyes riding a motorcycle")]
    )
    plain, backed = (captioner.record("", cat, "compositional", threshold) for threshold in (0, 0.5))
    assert plain.shown_confidence == plain.confidence == backed.confidence < 0.5
    assert (backed.caption, backed.generated_caption) == ("A tabby cat with green eyes.", plain.caption)
    assert backed.shown_confidence == captioner.confidence(cat, backed.caption) >= SURE
    assert [word.word for word in backed.word_support] == ["tabby", "cat", "green", "eyes"]


def test_the_review_decides_among_the_best_three_candidates_alone(captioner, photos, monkeypatch):
    writer = captioner.weights.system("noc").writer
    review, features = writer._reviewer, captioner.features([load_image(photos["motorcycle_left"])])[0]

    def ranked(logits):
        def fixed(scene, captions):
            return [replace(one, good=good) for one, good in zip(review(scene, captions), logits, strict=True)]

        monkeypatch.setattr(writer, "_reviewer", fixed)
        return writer.sentences(captioner.weights.perception.scene(features))

    first, third = ranked([9.0, -9, -9]), ranked([-9.0, -9, 9])
    assert third[0] in first[1:3]
    assert third[3:] == first[3:]
