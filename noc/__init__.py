"""Image captioning. Importing this package loads no model and no torch."""

from noc.captioner import Captioner
from noc.errors import NocError
from noc.images import ImageError
from noc.records import Entity, Record, Tag

__all__ = ["Captioner", "Entity", "ImageError", "NocError", "Record", "Tag"]
