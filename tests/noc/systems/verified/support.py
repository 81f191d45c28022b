"""A small vocabulary, its shortlists, and proposers with random weights."""

import copy

import pytest
import torch
from torch.nn.functional import normalize

from noc.backbones.siglip2 import THRESHOLDS
from noc.perception.categories import Category
from noc.perception.objects import ObjectDetector
from noc.perception.vocabulary import SPECIAL, Vocabulary
from noc.systems.verified.int8_proposer import Int8Proposer
from noc.systems.verified.offer import Offer
from noc.systems.verified.shortlist import Shortlister, WordTable

COMMON = (*SPECIAL, "a", "on", ",", "black", "white", "man", "fat", "dog", "dogs", "riding")
RARE = ("horse", "horses", "wooden", "table", "teddy", "bear", "sheep", "woman", "paris")
PHRASES = ("wooden table", "riding a horse", "teddy bear", "woman riding")
VOCABULARY = Vocabulary(format=2, words=(*COMMON, *RARE, *PHRASES), withheld=("fat", "paris"))
CATEGORIES = {
    name: Category(name, name, plural, "", group, "a")
    for name, plural, group in [
        ("dog", "dogs", "animal"),
        ("horse", "horses", "animal"),
        ("okapi", "okapis", "animal"),
        ("sheep", "sheep", "animal"),
        ("teddy bear", "teddy bears", "artifact"),
        ("animal", "animals", "animal"),
        ("chef", "chefs", "person"),
    ]
}
FEATURES, DIMENSIONS = 10, 8


def shortlister(vocabulary=VOCABULARY):
    table = WordTable(len(vocabulary), FEATURES, DIMENSIONS, len(COMMON))
    table.projection = torch.randn(FEATURES, DIMENSIONS)
    vectors, offsets = torch.eye(FEATURES)[: len(CATEGORIES)], torch.zeros(len(CATEGORIES))
    return Shortlister(table, vocabulary, ObjectDetector(list(CATEGORIES.values()), vectors, offsets, THRESHOLDS))


def offer_of(*names, mistaken=(False,) * 3, vocabulary=VOCABULARY):
    """Of a random picture."""
    rows = torch.tensor([[list(CATEGORIES).index(name) for name in names]])
    categories = [CATEGORIES[name] for name in names]
    features, logits = normalize(torch.randn(1, FEATURES)), torch.randn(1, len(vocabulary))
    shortlist = shortlister(vocabulary)(features, logits, torch.tensor([[0.6, 0.2, 0.1]]), rows, [categories])
    return Offer(vocabulary, shortlist, categories, mistaken, len(COMMON))


def random_proposer(kind, vocabulary=VOCABULARY, spread=0.3, hidden=12):
    sizes = (len(vocabulary), FEATURES, DIMENSIONS, hidden, len(COMMON), len(COMMON) + len(RARE))
    model = kind(*sizes, sources=["plain", "rich"], styles=["rich", "plain"]).eval().requires_grad_(False)
    for parameter in model.parameters():
        parameter.normal_(std=spread)
    model.content = vocabulary.content
    return model


def served(model):
    return Int8Proposer(copy.deepcopy(model))


def served_in_fp32(model):
    """The same graph without its rounding, which would hide a small fault."""

    def linear(op, rows, weight, bias=None):
        product = op("MatMul", rows, weight.numpy().T)
        return product if bias is None else op("Add", product, bias.numpy())

    systems = ("verified.int8_proposer", "novel.proposer", "compositional.composer")
    with pytest.MonkeyPatch.context() as patch:
        for module in ("backbones.int8.layers", *(f"systems.{name}" for name in systems)):
            patch.setattr(f"noc.{module}.int8_linear", linear)
        return served(model)
