"""Image captioning. Each name is imported at its first use, so that the package alone loads no library."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from noc.captioner import Captioner
    from noc.errors import NocError
    from noc.explanations import Explanation
    from noc.files.images import ImageError
    from noc.records import CaptionScore, Entity, Failure, Record, Tag, WordSupport

__all__ = [
    "CaptionScore",
    "Captioner",
    "Entity",
    "Explanation",
    "Failure",
    "ImageError",
    "NocError",
    "Record",
    "Tag",
    "WordSupport",
]
_MODULES = {"Captioner": "captioner", "Explanation": "explanations", "ImageError": "files.images", "NocError": "errors"}
"""The other names are in `records`."""


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'noc' has no attribute {name!r}")
    return getattr(import_module(f"noc.{_MODULES.get(name, 'records')}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
