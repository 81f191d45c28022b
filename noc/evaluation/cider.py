"""CIDEr-D through pycocoevalcap."""

import shutil
from collections.abc import Mapping, Sequence

import numpy as np
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from noc.errors import NocError


def ptb_tokenize(captions: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """The tokeniser behind published scores. It works line by line, so every kind of line break has to go first."""
    if not shutil.which("java"):
        raise NocError("the standard tokeniser needs Java; install a Java runtime")
    lines = {key: [{"caption": " ".join(text.split()) or "."} for text in texts] for key, texts in captions.items()}
    return PTBTokenizer().tokenize(lines)


def cider_scores(captions: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
    """Each tokenised caption's score against its references, times 100. Word rarity is taken from `references`."""
    _, scores = Cider().compute_score(dict(enumerate(map(list, references))), {i: [c] for i, c in enumerate(captions)})
    return 100 * scores


def cider(captions: Mapping[str, str], references: Mapping[str, Sequence[str]]) -> np.ndarray:
    """Each picture's score as papers report it, from untokenised text."""
    ours = ptb_tokenize({key: [caption] for key, caption in captions.items()})
    theirs = ptb_tokenize({key: references[key] for key in captions})
    return cider_scores([ours[key][0] for key in captions], [theirs[key] for key in captions])
