"""The caption words that both language models and the concept detector share. Stored as `vocabulary.json`."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel, ValidationError
from torch import Tensor

from noc.errors import NocError
from noc.files.atomic import replacing
from noc.text import COMMA, STOP_WORDS

END, UNKNOWN = 0, 1
"""The end of a sentence, which also stands before its first word, and any word outside the vocabulary."""
SPECIAL = ("<end>", "<unknown>")


class Vocabulary(BaseModel, frozen=True):
    """The words of a folder's models, and what training learned about each. A word's id is its place in `words`."""

    format: Literal[1, 2] = 1
    """2 for the verified systems, whose folders alone have phrases and spellings."""
    backbone: str = "siglip2"
    """Whose features the folder's models read, by its name in the registry."""
    words: tuple[str, ...]
    """`SPECIAL`, then the rest by falling frequency, then any phrases."""
    nouns: tuple[str, ...] = ()
    """Words that usually head a noun phrase."""
    unpaired: tuple[str, ...] = ()
    """Words that no paired training caption holds."""
    paired_names: tuple[str, ...] = ()
    """Names in the object vocabulary that some paired training caption holds."""
    withheld: tuple[str, ...] = ()
    """Words that the models can read and never say."""
    spellings: dict[str, str] = {}
    """How the captions mostly write a word or two: "Christmas", "close-up"."""

    def __len__(self) -> int:
        return len(self.words)

    @property
    def is_verified(self) -> bool:
        """Whether its folder holds two proposers and a verifier, in place of the papers' own networks."""
        return self.format > 1

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: position for position, word in enumerate(self.words)}

    @cached_property
    def first_phrase(self) -> int:
        """Its id, and so the number of single words."""
        return sum(" " not in word for word in self.words)

    @cached_property
    def content(self) -> Tensor:
        """(V,) A mask of the content words, which a picture can be evidence for."""
        return ~self.mask([*SPECIAL, *STOP_WORDS, COMMA])

    @cached_property
    def suppressed(self) -> Tensor:
        """(V,) A mask of the words that are never generated."""
        return self.mask([SPECIAL[UNKNOWN], *self.withheld])

    def mask(self, words: Iterable[str]) -> Tensor:
        mask = torch.zeros(len(self), dtype=torch.bool)
        mask[[self.index[word] for word in words if word in self.index]] = True
        return mask

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self.index.get(word, UNKNOWN) for word in words]

    def decode(self, tokens: Iterable[int]) -> list[str]:
        return [self.words[token] for token in tokens]

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        try:
            return cls.model_validate_json(path.read_bytes())
        except (OSError, ValidationError) as error:
            raise NocError(f"{path} is missing, damaged or from a newer release ({error})") from error
