import math
from dataclasses import replace

import pytest
import torch

from noc.perception.vocabulary import END
from noc.systems.novel.proposer import NocProposer
from noc.systems.novel.shares import picture_share, word_choices
from noc.systems.verified.candidates import propose
from tests.noc.systems.verified.support import VOCABULARY, offer_of, random_proposer, served_in_fp32


@pytest.mark.parametrize(
    ("of_language", "of_both", "share"),
    [(0.01, 0.1, 1 / 2), (0.1, 1, 1 / 3), (0.5, 0.5, 0), (0.5, 0.2, 0), (0.0001, 0.1, 1), (0.0001, 0.00001, 0)],
)
def test_the_picture_has_its_part_of_the_rise_from_one_in_a_thousand(of_language, of_both, share):
    assert picture_share(*map(math.log, (0.001, of_language, of_both))) == pytest.approx(share)


@pytest.mark.parametrize(("seed", "naming"), [(1, "preferred"), (2, "forced")])
def test_what_is_read_from_the_search_is_what_the_model_gives_for_the_sentence_alone(seed, naming):
    torch.manual_seed(seed)
    model, offer = random_proposer(NocProposer, spread=0.15), offer_of("teddy bear", "okapi", "dog")
    model.bias += 2 * VOCABULARY.mask(["<end>", "black", "wooden", "fat"])
    proposal, struck_out, rivals = propose(served_in_fp32(model), offer, naming), 0, 0
    for candidate in proposal.candidates:
        choices, (group, chosen) = word_choices(proposal, offer, candidate), proposal.origin(candidate)
        assert tuple(choice.word.replace("an", "a") for choice in choices if choice.kept) == tuple(
            word.replace("an", "a") for word in candidate
        )
        source = torch.tensor([[2, 1, 2][group]])
        state = model.begin(proposal.columns, source, torch.zeros_like(source))
        tokens, unseen = torch.tensor(offer.tokens[[END, *chosen]])[None], 0 * proposal.columns.evidence
        both, language = (
            model(columns, tokens, state)[0][0].softmax(1)
            for columns in (proposal.columns, replace(proposal.columns, evidence=unseen))
        )
        for place, (choice, column) in enumerate(zip(choices, chosen, strict=True)):
            expected = float(both[place, column]), float(language[place, column])
            assert (choice.probability, choice.language_probability) == pytest.approx(expected, abs=1e-4)
            assert choice.picture_share + choice.language_share == pytest.approx(1)
            assert choice.name_bonus == 0 or choice.word.startswith("teddy bear")
            said = {offer.texts[column] for column in chosen[:place]} - {"a", "on", ",", "black", "white"}
            assert {"fat", "paris", choice.word, *said}.isdisjoint(rival.text for rival in choice.rivals)
            struck_out, rivals = struck_out + (not choice.kept), rivals + len(choice.rivals)
    assert min(struck_out, rivals) > 0
