"""Spares the backbone a picture that it has just seen."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Sequence

from PIL import Image
from torch import Tensor

from noc.vision.backbone import resized


class RecentFeatures:
    """An encoder that remembers its last `size` vectors, by a digest of the pixels. It keeps no picture."""

    def __init__(self, encode: Callable[[Sequence[Image.Image]], Tensor], size: int = 64) -> None:
        self._encode, self._size = encode, size
        self._known: OrderedDict[bytes, Tensor] = OrderedDict()

    def __call__(self, pictures: Sequence[Image.Image]) -> list[Tensor]:
        small = [resized(picture) for picture in pictures]
        keys = [hashlib.sha256(picture.tobytes()).digest() for picture in small]
        if new := {key: picture for key, picture in zip(keys, small, strict=True) if key not in self._known}:
            self._known.update(zip(new, self._encode(list(new.values())), strict=True))
        for key in keys:
            self._known.move_to_end(key)
        rows = [self._known[key].clone() for key in keys]
        while len(self._known) > self._size:
            self._known.popitem(last=False)
        return rows
