"""Recipes: what to train, as data. An ablation is another recipe."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, PositiveFloat, PositiveInt, ValidationError

from noc.errors import NocError


class _Part(BaseModel, frozen=True, extra="forbid"):
    pass


class DetectorRecipe(_Part, frozen=True):
    epochs: PositiveFloat = 6
    learning_rate: PositiveFloat = 0.02
    word_decay: float = 0.15
    shared_decay: float = 0.02
    text_tower: bool = True
    """Start each word's weights from the backbone's vector for it."""


class NocRecipe(_Part, frozen=True):
    hidden: PositiveInt = 384
    batch: PositiveInt = 96
    learning_rate: PositiveFloat = 2e-3
    language_epochs: float = 2
    """Of the language model alone, over the text-only source."""
    joint_epochs: PositiveFloat = 2
    """Over the paired source."""
    joint_learning_rate: PositiveFloat = 4e-4
    auxiliary: bool = True
    """Add L_IM and L_LM to L_CM in joint training."""
    conditioned: bool = True
    """Project the classifier's probabilities into the LSTM, and learn the weight of its logits in the sum."""
    folds: int = 3
    """Show the caption loss detector scores from this many folds, as noisy as a new picture's. 0 for none."""


class MelmRecipe(_Part, frozen=True):
    epochs: PositiveFloat = 1.5
    batch: PositiveInt = 48
    learning_rate: PositiveFloat = 0.15
    min_counts: tuple[int, int, int] = (2, 3, 4)
    """Of a 2-, 3- and 4-gram, for it to have a weight."""
    buckets: PositiveInt = 2**19


class DmsmRecipe(_Part, frozen=True):
    epochs: PositiveFloat = 8
    batch: PositiveInt = 256
    learning_rate: PositiveFloat = 2e-3
    buckets: PositiveInt = 8192
    letters: PositiveInt = 160
    filters: PositiveInt = 512
    dimensions: PositiveInt = 1000
    sharpness: PositiveFloat = 14
    sketches: float = 0.5
    """The share of each batch that is text-only captions, with features predicted from their siblings."""


class Recipe(_Part, frozen=True):
    min_count: PositiveInt = 12
    imagined: bool = True
    """Give each text-only caption detector scores predicted from the other captions of its unseen picture."""
    detector: DetectorRecipe = DetectorRecipe()
    noc: NocRecipe = NocRecipe()
    melm: MelmRecipe = MelmRecipe()
    dmsm: DmsmRecipe = DmsmRecipe()
    extra_signals: bool = True
    """Re-rank with three signals beyond the papers' six."""


RECIPES = {
    "shipped": Recipe(),
    "paper": Recipe(
        imagined=False,
        noc=NocRecipe(hidden=512, conditioned=False, folds=0),
        dmsm=DmsmRecipe(sketches=0),
        extra_signals=False,
    ),
}


def load_recipe(name: str) -> Recipe:
    """A named recipe, or a TOML file of the settings that differ from the shipped one."""
    if name in RECIPES:
        return RECIPES[name]
    try:
        return Recipe.model_validate(tomllib.loads(Path(name).read_text(encoding="utf-8-sig")))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError, ValidationError) as error:
        raise NocError(f"the recipe must be {', '.join(RECIPES)} or a TOML file of settings: {error}") from error
