"""Caption quality with the shipped weights: python -m benchmarks.captions DATA [--split val] [--cache DIR]

DATA holds coco/, images/objects/, images/landmarks/, judgements/flickr8k/ and lists/. Every picture goes through the
product's own decoder and backbone; the cache keeps the features for a second run.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Annotated

import numpy as np
import pandas as pd
import torch
import typer
from scipy.stats import bootstrap, kendalltau
from timm.data import ImageNetInfo
from torch import Tensor

from noc.checkpoint import SHIPPED
from noc.coco import read_captions
from noc.confidence.model import ConfidenceModel
from noc.entities.knowledge import Landmark
from noc.errors import NocError
from noc.evaluation.cider import cider
from noc.evaluation.naming import naming_scores
from noc.models import Models
from noc.progress import track
from noc.records import DEFAULT_SYSTEMS, THRESHOLD, Record
from noc.scene import Perception
from noc.systems import Systems
from noc.text import holds, tokenize
from noc.training.extract import extract_features
from noc.vision.features import read_features
from noc.vision.objects import ObjectDetector


class Bench:
    def __init__(self, data: Path, split: str, cache: Path, weights: Path) -> None:
        self.data, self.split, self.cache = data, split, cache
        self.models = Models(weights)
        self.perception = self.models.perception
        self.systems = Systems(self.models, ConfidenceModel.load(weights / "confidence.safetensors"), "benchmark")

    def features(self, folder: str, names: Iterable[str]) -> list[Tensor]:
        def refuse(path: Path, why: str) -> None:
            raise NocError(f"{path}: {why}")

        names = list(names)
        self.cache.mkdir(parents=True, exist_ok=True)
        file = self.cache / f"{folder.replace('/', '-')}.npz"
        extract_features({name: self.data / folder / name for name in names}, file, "cpu", refuse)
        known = read_features([file])
        return [known[name] for name in names]

    def records(self, features: Sequence[Tensor], system: str, perception: Perception | None = None) -> list[Record]:
        perceive = perception or self.perception
        return [self.systems.record("", perceive(row), system, THRESHOLD) for row in track(features, system)]

    def small_vocabulary(self) -> Perception:
        """ImageNet's 1,000 classes, the paper's 638 words, and the caption nouns that stand in for them."""
        words = set((self.data / "lists/imagenet_novel_words_noc638.txt").read_text().split())
        thousand, full = set(ImageNetInfo().label_names()), self.perception.objects
        small = torch.tensor([thing.id in thousand or thing.name in words for thing in full.things])
        things = [replace(thing, parent="") for thing in full.things]
        objects = ObjectDetector(things, full.vectors, full.offsets - (~small).float())
        return Perception(self.models.vocabulary, self.models.detector, objects, self.perception.landmarks)

    def coco(self) -> None:
        references = read_captions(self.data / f"coco/{self.split}.json")
        features = self.features(f"coco/{self.split}", references)
        for system in DEFAULT_SYSTEMS:
            records = self.records(features, system)
            scores = cider(dict(zip(references, (record.caption for record in records), strict=True)), references)
            low, high = bootstrap((scores,), np.mean, n_resamples=2000, rng=0).confidence_interval
            moved = [
                self.systems.confidence(self.perception(x), records[i - 1].caption) for i, x in enumerate(features)
            ]
            print(
                f"COCO, {system}: CIDEr {scores.mean():.1f} ({low:.1f} to {high:.1f}), {len(records)} photos; "
                f"under the threshold {mean(r.confidence < THRESHOLD for r in records):.1%}, "
                f"moved to another photo {mean(value < THRESHOLD for value in moved):.1%}; "
                f"with a landmark tag {mean(bool(r.entities) for r in records):.1%}"
            )
        small = self.records(features, "noc", self.small_vocabulary())
        scores = cider(dict(zip(references, (record.caption for record in small), strict=True)), references)
        print(f"COCO, noc with the small vocabulary: CIDEr {scores.mean():.1f}")

    def objects(self) -> None:
        table = pd.read_csv(self.data / f"images/objects/{self.split}.csv", keep_default_na=False).query("novel == 1")
        features = self.features("images/objects", table["image"])
        names = [tuple(filter(None, (row.object, *row.synonyms.split(";")))) for row in table.itertuples()]
        for system in DEFAULT_SYSTEMS:
            scores = naming_scores([record.caption for record in self.records(features, system)], names)
            print(
                f"Novel objects, {system}: named in {scores.photos:.1f}% of {len(names)} photos; "
                f"described {scores.described:.1f}, accuracy {scores.accuracy:.1f}, F1 {scores.f1:.1f}"
            )

    def landmarks(self) -> None:
        table = pd.read_csv(self.data / f"images/landmarks/{self.split}.csv")
        found = self.perception.landmarks.each(torch.stack(self.features("images/landmarks", table["image"])))
        tagged = [(label, tag.landmark) for label, tag in zip(table["landmark"], found, strict=True) if tag]
        wrong = [f"{label} as {landmark.title}" for label, landmark in tagged if not is_named(label, landmark)]
        right = len(tagged) - len(wrong)
        print(
            f"Landmarks: right in {right / len(table):.1%} of {len(table)} photos, precision {right / len(tagged):.1%}"
        )
        print("  counted wrong:", "; ".join(wrong))

    def confidence(self) -> None:
        table = pd.read_csv(self.data / "judgements/flickr8k/expert.csv").query(
            "split == 'test' and image != written_for"
        )
        images = list(table["image"].unique())
        scenes = dict(zip(images, map(self.perception, self.features("judgements/flickr8k/test", images)), strict=True))
        values = [self.systems.confidence(scenes[row.image], row.caption) for row in table.itertuples()]
        ratings = table[["rating_1", "rating_2", "rating_3"]].to_numpy().ravel()
        tau = kendalltau(np.repeat(values, 3), ratings, variant="c").statistic
        print(f"Flickr8k experts: Kendall tau-c {tau:.3f} over {len(ratings)} ratings of {len(images)} pictures")


def is_named(label: str, landmark: Landmark) -> bool:
    """Whether the label, less any brackets, and one of the entry's names hold one another as whole words."""
    wanted = tokenize(re.sub(r"\(.*\)|^The ", "", label))
    names = [tokenize(name) for name in (landmark.title, *landmark.aliases)]
    return any(holds(name, wanted) or holds(wanted, name) for name in names)


def main(
    data: Path,
    split: str = "test",
    cache: Path = Path("runs/benchmark"),
    weights: Path = SHIPPED,
    only: Annotated[list[str] | None, typer.Option(help="coco, objects, landmarks or confidence.")] = None,
) -> None:
    bench = Bench(data, split, cache, weights)
    with torch.no_grad():
        for part in only or ["coco", "objects", "landmarks", *["confidence"] * (split == "test")]:
            getattr(bench, part)()


if __name__ == "__main__":
    typer.run(main)
