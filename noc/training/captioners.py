"""Trains the captioners from caption and feature files into a folder of weights."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from noc.checkpoint import SHIPPED
from noc.compositional.pipeline import SIGNALS, Pipeline, Reranker
from noc.errors import NocError
from noc.grammar import Grammar
from noc.training.compositional import train_dmsm, train_melm
from noc.training.corpus import Source, build_vocabulary, read_word_vectors
from noc.training.loop import Run
from noc.training.materials import Materials, Sources
from noc.training.novel import train_noc
from noc.training.prompts import PromptEncoder
from noc.training.recipe import Recipe
from noc.training.reranker import tune_reranker
from noc.vision.catalogue import read_catalogue
from noc.vision.features import read_features

BORROWED = ("objects.csv", "objects.safetensors", "landmarks.safetensors")
"""These depend on the backbone alone, so a folder that lacks them gets the shipped ones."""
PAPER_SIGNALS = 6


@dataclass(frozen=True)
class Files:
    paired: Sequence[Path]
    image_only: Sequence[Path]
    text_only: Sequence[Path]
    validation: Path
    features: Sequence[Path]
    vectors: Path


def train_captioners(files: Files, recipe: Recipe, run: Run, out: Path, systems: Sequence[str]) -> None:
    features = read_features(files.features)
    sources = Sources(
        Source.read(files.paired, features), Source.read(files.image_only, features), Source.read(files.text_only)
    )
    validation = Source.read([files.validation], features)
    paired = [*sources.paired.sentences, *sources.image_only.sentences]
    unpaired = list(sources.text_only.sentences)
    vectors = read_word_vectors(files.vectors, {word for words in paired + unpaired for word in words})
    out.mkdir(parents=True, exist_ok=True)
    for name in BORROWED:
        if not (out / name).exists():
            shutil.copyfile(SHIPPED / name, out / name)
    vocabulary = build_vocabulary(paired, unpaired, vectors, recipe.min_count, read_catalogue(out / "objects.csv"))
    if not vocabulary.nouns:
        raise NocError(f"too few captions: no noun occurs {2 * recipe.min_count} times; lower the recipe's min_count")
    encode = PromptEncoder(run.folder / "prompts", run.device)
    materials = Materials(run, recipe, sources, vocabulary, vectors, encode)
    materials.detector.save(out / "detector.safetensors")
    vocabulary.save(out / "vocabulary.json")
    if "noc" in systems:
        train_noc(materials).save(out / "noc.safetensors")
    if "compositional" in systems:
        melm, dmsm = train_melm(materials), train_dmsm(materials)
        melm.save(out / "melm.safetensors")
        dmsm.save(out / "dmsm.safetensors")
        detector = materials.detector.cpu()
        pipeline = Pipeline(vocabulary, Grammar(vocabulary), detector, melm.cpu(), dmsm.cpu(), Reranker([]))
        signals = SIGNALS if recipe.extra_signals else SIGNALS[:PAPER_SIGNALS]
        tune_reranker(pipeline, validation, signals).save(out / "reranker.safetensors")
