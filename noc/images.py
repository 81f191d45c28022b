"""Bytes to an upright sRGB picture, or a refusal that names the cause. This is the product's only decoder."""

import contextlib
import io
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from noc.errors import NocError

MAX_BYTES = 50_000_000
MAX_PIXELS = 200_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF", "HEIF")
SUFFIXES = frozenset(
    f".{suffix}" for suffix in ("jpg", "jpeg", "jpe", "jfif", "mpo", "png", "apng", "webp", "gif", "tif", "tiff", "bmp")
) | {".avif", ".heic", ".heif", ".hif"}

pillow_heif.register_heif_opener()
# Pillow's own limit is lower than ours and would warn about, or refuse, pictures that we accept.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


class ImageError(NocError):
    """The file cannot be read as a picture."""


class ImageTooLargeError(ImageError):
    """The file is past `MAX_BYTES` or `MAX_PIXELS`."""


def load_image(source: bytes | str | Path, max_side: int = 1024) -> Image.Image:
    """Decode a file or its bytes to an RGB picture with no metadata, at most `max_side` pixels each way.

    An animation gives its first frame, and transparency is laid over white.
    """
    data = source if isinstance(source, bytes) else _read(Path(source))
    if len(data) > MAX_BYTES:
        raise ImageTooLargeError(f"the file is larger than the limit of {MAX_BYTES // 10**6} MB")
    if not data:
        raise ImageError("the file is empty")
    too_many_pixels = ImageTooLargeError(f"the picture is larger than the limit of {MAX_PIXELS // 10**6} megapixels")
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_many_pixels
            return _render(image, max_side)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_many_pixels from None
    except UnidentifiedImageError:
        raise ImageError(
            "the file is not a picture in JPEG, PNG, WebP, GIF, TIFF, BMP, AVIF or HEIC format, or it is damaged"
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # Each codec has its own type.
        raise ImageError(f"the picture is truncated or damaged ({str(error).strip()})") from error


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ImageError(f"the file cannot be opened ({error.strerror})") from error


def _render(image: Image.Image, max_side: int) -> Image.Image:
    profile = image.info.get("icc_profile")
    shrink = max_side / max(image.size)
    image.draft(None, (max(1, int(image.width * shrink)), max(1, int(image.height * shrink))))
    image.load()
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        image = _eight_bit(image)
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    # With this gap a 12-megapixel photo is first averaged down threefold, which is far quicker than Lanczos alone.
    image.thumbnail((max_side, max_side), Image.Resampling.LANCZOS, reducing_gap=1.25)
    alpha = image.getchannel("A") if image.mode == "RGBA" else None
    canvas = Image.new("RGB", image.size, "white")
    canvas.paste(_srgb(image, profile), mask=alpha)
    return canvas


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale deep grey values, which `convert` would clip to white. Cameras store 12 bits in a 16-bit file."""
    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    peak = float(values.max())
    ranges = (1, 255, 65535) if image.mode == "F" else (255, 4095, 65535)
    white = next((top for top in ranges if peak <= top), peak)
    return Image.fromarray((values * (255 / white)).clip(0, 255).round().astype(np.uint8))


def _srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode == "RGBA":
        image = image.convert("RGB")
    if profile:
        # Viewers show a picture whose profile is broken or mismatched as if it had none.
        with contextlib.suppress(ImageCms.PyCMSError):
            source, target = io.BytesIO(profile), ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, source, target, outputMode="RGB") or image
    return image.convert("RGB")
