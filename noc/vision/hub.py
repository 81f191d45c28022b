"""Finds or downloads the backbone's files. The hub keeps both towers in one file, so each is read as a byte range."""

import json
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Literal

from huggingface_hub import constants, hf_hub_download, hf_hub_url, try_to_load_from_cache
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_backoff, http_stream_backoff
from tqdm import tqdm

from noc.errors import NocError
from noc.vision.cache import cached
from noc.vision.fingerprint import fingerprint

MODEL = "google/siglip2-base-patch16-224"
REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
"""The one that the shipped weights were trained on."""
REVISION_FINGERPRINT = "823cad24292c"
"""Of that revision's whole weights file, which most machines never hold."""
WEIGHTS = "model.safetensors"
FILES = ("config.json", WEIGHTS, "tokenizer.json")
CHUNK = 16_000_000
HEADER_LENGTH = struct.Struct("<Q")

Tower = Literal["vision", "text"]


class _NoRangesError(Exception):
    """The server, a mirror perhaps, only sends whole files."""


def backbone_fingerprint() -> str:
    """The same for the same weights, however they were obtained and at whatever precision they run."""
    named = _named_folder()
    return fingerprint([named / WEIGHTS]) if named else REVISION_FINGERPRINT


def backbone_file(name: str) -> Path:
    """One of `FILES`, whole."""
    if local := _local(name):
        return local
    with _downloading():
        return Path(hf_hub_download(MODEL, name, revision=REVISION))


def backbone_folder() -> Path:
    """A folder with all of `FILES`: 1.5 GB, which the product itself never needs at once."""
    folders = [backbone_file(name).parent for name in FILES]
    return folders[0]


def tower_file(tower: Tower) -> Path:
    """A safetensors file that holds the tower, and perhaps the other one too."""
    try:
        return _local(WEIGHTS) or cached(f"{REVISION_FINGERPRINT}/{tower}.safetensors", lambda to: _fetch(tower, to))
    except _NoRangesError:
        return backbone_file(WEIGHTS)


def _named_folder() -> Path | None:
    if not (named := os.environ.get("NOC_BACKBONE")):
        return None
    if missing := [name for name in FILES if not (Path(named) / name).is_file()]:
        raise NocError(f"NOC_BACKBONE is {named}, which lacks {', '.join(missing)} of {MODEL}")
    return Path(named)


def _local(name: str) -> Path | None:
    if named := _named_folder():
        return named / name
    found = try_to_load_from_cache(MODEL, name, revision=REVISION)
    return Path(found) if isinstance(found, str) else None


def _fetch(tower: Tower, draft: Path) -> None:
    """Write a header for the tower's tensors and then their bytes, going on from what `draft` already holds."""
    with _downloading():
        header, start, end = _locate(tower)
        with draft.open("a+b") as file:
            file.seek(0)
            if file.read(len(header)) != header or draft.stat().st_size > len(header) + end - start:
                file.truncate(0)
                file.write(header)
            held = file.seek(0, os.SEEK_END) - len(header)
            label = f"Downloading the backbone's {tower} tower"
            with tqdm(desc=label, total=end - start, initial=held, unit="B", unit_scale=True, mininterval=1) as bar:
                for offset in range(start + held, end, CHUNK):
                    bar.update(file.write(_read(offset, min(offset + CHUNK, end))))


def _locate(tower: Tower) -> tuple[bytes, int, int]:
    """A safetensors header for the tower alone, and the range of the hub's file that goes after it."""
    with http_stream_backoff("GET", _url(), **_request(0, HEADER_LENGTH.size)) as response:
        hf_raise_for_status(response)
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            raise _NoRangesError
        data_start = HEADER_LENGTH.size + HEADER_LENGTH.unpack(response.read())[0]
    listed = json.loads(_read(HEADER_LENGTH.size, data_start))
    tensors = {name: entry for name, entry in listed.items() if name.startswith(f"{tower}_model.")}
    offsets = [offset for entry in tensors.values() for offset in entry["data_offsets"]]
    for entry in tensors.values():  # The file is sorted by name, so a tower's tensors lie together.
        entry["data_offsets"] = [offset - min(offsets) for offset in entry["data_offsets"]]
    text = json.dumps(tensors).encode()
    text += b" " * (-len(text) % 8)  # Aligned tensors can be mapped into memory without a copy.
    return HEADER_LENGTH.pack(len(text)) + text, data_start + min(offsets), data_start + max(offsets)


def _read(start: int, end: int) -> bytes:
    response = http_backoff("GET", _url(), **_request(start, end))
    hf_raise_for_status(response)
    if len(response.content) != end - start:
        raise OSError(f"the server sent {len(response.content)} bytes in place of {end - start}")
    return response.content


def _url() -> str:
    return hf_hub_url(MODEL, WEIGHTS, revision=REVISION)


def _request(start: int, end: int) -> dict:
    headers = build_hf_headers() | {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
    return {"headers": headers, "timeout": constants.HF_HUB_DOWNLOAD_TIMEOUT, "follow_redirects": True}


@contextmanager
def _downloading() -> Iterator[None]:
    try:
        yield
    except _NoRangesError:
        raise
    except Exception as error:  # The hub client raises its HTTP library's errors as well as its own.
        raise NocError(
            f"could not download the backbone, {MODEL}. Check the connection and the free disk space, and run the "
            f"command again; or copy {', '.join(FILES)} from https://huggingface.co/{MODEL} into a folder and set "
            f"NOC_BACKBONE to that folder. The cause: {error}"
        ) from error
