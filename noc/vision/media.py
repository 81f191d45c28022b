"""Recognises pictures that are not ordinary photos. The captioners have only ever read about photos."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from noc.checkpoint import load_checkpoint


@dataclass(frozen=True)
class Kind:
    called: str
    prompts: tuple[str, ...] = ()
    depicts: bool = False
    """Whether it is usually a picture of some thing that can be named."""


def _kind(called: str, prompts: str, depicts: bool = False) -> Kind:
    return Kind(called, tuple(prompts.split("; ")), depicts)


KINDS = (
    _kind(
        "a screenshot",
        "a screenshot of a web page; a screenshot of a computer desktop; a screenshot of a phone app; a screenshot of "
        "a program's window; a screenshot of source code; a screenshot of a phone's home screen; a screenshot of a "
        "chat; a screenshot of a spreadsheet; a screenshot of a search engine; a screenshot of a terminal",
    ),
    _kind(
        "a document",
        "a scanned document; a page of printed text; a page of a scientific paper; a scanned newspaper page; a table "
        "of text and numbers; a printed form; a scanned receipt; a scanned letter; a presentation slide with text",
    ),
    _kind("a handwritten note", "a handwritten note; handwriting on a whiteboard; a page of handwriting"),
    _kind(
        "a chart",
        "a bar chart; a line graph; a pie chart of percentages; a scatter plot; a heat map plot; a 3d surface plot; "
        "a contour plot; a histogram; a polar chart; a plot of a mathematical function",
    ),
    _kind("a diagram", "a flowchart; a floor plan; a technical diagram; an infographic; a circuit diagram"),
    _kind("a map", "a street map; a map of a country"),
    _kind("a logo", "a logo; an app icon"),
    _kind("a comic strip", "a comic strip with speech bubbles; a webcomic"),
    _kind("a meme", "a meme with text; a meme with two panels; a programming meme"),
    _kind("an abstract picture", "an abstract painting; abstract art; abstract lines; a colour gradient; random noise"),
    _kind("a cartoon", "a cartoon; a cartoon character; clip art; a vector illustration; an anime drawing", True),
    _kind(
        "a drawing",
        "a line drawing; a pencil sketch; a simple doodle; a chalk drawing; an illustration from a children's book",
        True,
    ),
    _kind(
        "a painting",
        "an oil painting; a watercolor painting; a famous painting; a portrait painting; a cubist painting; "
        "a digital painting",
        True,
    ),
)
BLANK, DARK = Kind("a blank picture"), Kind("a very dark picture")
SHARPNESS = 150


@dataclass(frozen=True)
class Medium:
    kind: Kind
    probability: float
    """That the picture is no ordinary photo."""
    share: float = 1
    """The part of that probability that is this kind's."""

    @property
    def likely(self) -> bool:
        return self.probability > 0.5


def unseeable(picture: Image.Image, recognised: bool) -> Medium:
    """From the pixels: one flat colour, or little light. Something `recognised` may stand out against the dark."""
    pixels = np.asarray(picture.resize((64, 64), Image.Resampling.BOX)).reshape(-1, 3)
    if np.ptp(pixels, axis=0).max() < 8:
        return Medium(BLANK, 1)
    if np.percentile(pixels.max(1), 99) < 40:
        return Medium(DARK, 1)
    return Medium(DARK, 0 if recognised else float(1 / (1 + np.exp((pixels.mean() - 33) / 6))))


class MediumDetector:
    def __init__(self, vectors: Tensor, offsets: Tensor, kinds: list[str]) -> None:
        """A row for each prompt. A cosine plus its offset is above zero where the picture is likely of that kind."""
        self._vectors, self._offsets = vectors, offsets
        self._kinds = [kind for kind in KINDS if kind.called in kinds]
        self._members = torch.tensor([[kind.called == called for called in kinds] for kind in self._kinds]).float()

    @classmethod
    def load(cls, folder: Path) -> "MediumDetector":
        tensors, config = load_checkpoint(folder / "media.safetensors")
        return cls(tensors["vectors"], tensors["offsets"], config["kinds"])

    def __call__(self, features: Tensor) -> Medium:
        logits = SHARPNESS * (self._vectors @ features + self._offsets)
        share, best = (self._members @ logits.softmax(0)).max(0)
        return Medium(self._kinds[best], float(logits.max().sigmoid()), float(share))
