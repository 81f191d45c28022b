"""Decodes bytes to an upright sRGB picture, or says why it cannot. This is the product's only decoder."""

import io
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import pillow_heif
from PIL import Image

from noc.errors import NocError
from noc.files.images import jpeg
from noc.files.images.decoding_memory import MemoryBudget, bytes_to_decode
from noc.files.images.metadata import orientation, strip_metadata
from noc.files.images.pixels import TURNS, is_deep_grey, render

MAX_BYTES = 50_000_000
MAX_PIXELS = 200_000_000
MAX_LENGTH = 1_000_000
"""Of a side. Resizing takes memory for each row and column, however few pixels they hold."""
MAX_MEMORY = 850_000_000
"""For the full-size pictures that a process is decoding, together. The rest of 1 GB is for their smaller copies."""
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF", "HEIF")
SUFFIXES = frozenset(
    f".{suffix}" for suffix in ("jpg", "jpeg", "jpe", "jfif", "mpo", "png", "apng", "webp", "gif", "tif", "tiff", "bmp")
) | {".avif", ".heic", ".heif", ".hif"}

for plugin in ("Jpeg", "Png", "WebP", "Gif", "Tiff", "Bmp", "Avif"):  # `Image.init` would import forty more.
    import_module(f"PIL.{plugin}ImagePlugin")
pillow_heif.register_heif_opener()
_budget = MemoryBudget(MAX_MEMORY)


class ImageError(NocError):
    """The file cannot be read as a picture."""


class ImageTooLargeError(ImageError):
    """The file is past one of this module's limits."""


class Photo(NamedTuple):
    """A decoded picture, with the format and the upright size of its original."""

    picture: Image.Image
    format: str
    size: tuple[int, int]


def load_image(source: bytes | str | Path, max_side: int = 1024) -> Image.Image:
    """Decode a file or its bytes to an RGB picture with no metadata, at most `max_side` pixels each way.

    An animation gives its first frame, and transparency is laid over white.
    """
    return load_photo(source, max_side).picture


def load_photo(source: bytes | str | Path, max_side: int = 1024) -> Photo:
    """As `load_image`. Whatever a codec raises, this raises only `ImageError`."""
    data = source if isinstance(source, bytes) else _read(Path(source))
    if len(data) > MAX_BYTES:
        raise ImageTooLargeError(f"the file is larger than the limit of {MAX_BYTES // 10**6} MB")
    if not data:
        raise ImageError("the file is empty")
    try:
        return _decode(data, {}, max_side)
    except ImageError:
        raise
    except Exception as error:  # A codec that meets bad bytes raises errors of any type.
        cause = str(error).strip() or type(error).__name__
    if photo := _decode_pixels_alone(data, max_side):
        return photo
    raise ImageError(f"the picture is truncated or damaged ({cause})")


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ImageError(f"the file cannot be opened ({error.strerror})") from error
    except ValueError as error:
        raise ImageError(f"the file cannot be opened ({error})") from error


def _decode_pixels_alone(data: bytes, max_side: int) -> Photo | None:
    """The photo, if all that is wrong with its file is the metadata, or that a JPEG's end marker is missing."""
    try:
        data, info = strip_metadata(data)
        if not data.startswith(jpeg.START) or data.endswith(jpeg.END):
            return _decode(data, info, max_side)
        if jpeg.has_every_scan(data):
            photo, other = (_decode(data + ending, info, max_side) for ending in jpeg.ENDINGS)
            return photo if photo == other else None
    except ImageTooLargeError:
        raise
    except Exception:
        return None
    return None


def _decode(data: bytes, info: dict[str, Any], max_side: int) -> Photo:
    """`info` stands in for metadata that was taken out of `data`."""
    try:
        image = _open(data)
        image.info.update(info)
        return _load(image, data, max_side)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning, MemoryError):
        raise ImageTooLargeError("the picture is too large to decode; save it smaller, or as a JPEG") from None


def _open(data: bytes) -> Image.Image:
    """Open it with its format's plugin. `Image.open` refuses a 200-megapixel photo unless a global limit is raised."""
    for name in FORMATS:
        factory, accepts = Image.OPEN[name]
        if accepts and accepts(data[:16]) is True:
            try:
                return factory(io.BytesIO(data), "")
            except SyntaxError:
                if name != "AVIF" or data[8:11] == b"avi":  # A HEIC can begin as an AVIF does.
                    raise
    raise ImageError(
        "the file is not a picture in JPEG, PNG, WebP, GIF, TIFF, BMP, AVIF or HEIC format, or it is damaged"
    )


def _load(image: Image.Image, data: bytes, max_side: int) -> Photo:
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise ImageTooLargeError(f"the picture is larger than the limit of {MAX_PIXELS // 10**6} megapixels")
    if max(width, height) > MAX_LENGTH:
        raise ImageTooLargeError(f"a side of the picture is longer than the limit of {MAX_LENGTH:,} pixels")
    kind, profile = "JPEG" if image.format == "MPO" else image.format or "", image.info.get("icc_profile")
    shrink = max_side / max(width, height)
    image.draft(None, (max(1, int(width * shrink)), max(1, int(height * shrink))))
    pixels = image.width * image.height
    needed = bytes_to_decode(image, (width, height), data) + pixels * is_deep_grey(image)
    if needed > MAX_MEMORY:
        raise ImageTooLargeError(
            f"the picture is too large: a {kind} of this kind takes {needed / 1e6:,.0f} MB to decode at "
            f"{width * height / 1e6:.0f} megapixels, and the limit is {MAX_MEMORY // 10**6} MB; save it smaller"
        )
    spare = min(MAX_MEMORY - needed, 12 * pixels)  # Rendering makes at most three copies.
    with _budget.reserve(needed + spare), closing(image):
        image.load()
        turn = TURNS.get(orientation(image))
        picture = render(image, turn, profile, max_side, spare)
    is_sideways = turn in (TURNS[5], TURNS[6], TURNS[7], TURNS[8])
    return Photo(picture, kind, (height, width) if is_sideways else (width, height))
