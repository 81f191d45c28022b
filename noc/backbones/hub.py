"""Finds or downloads the backbone's files. The hub keeps both towers in one file, so each is read as a byte range."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Literal

import huggingface_hub  # It and its `utils` import each name at its first use, and a full cache needs none.
from huggingface_hub import constants, utils
from tqdm import tqdm

from noc.backbones.cache import cached
from noc.backbones.digests import HEADER_LENGTH, MAX_HEADER_BYTES, check_download, file_digest, tensors_digest
from noc.config import NocEnvironment
from noc.errors import NocError
from noc.files.atomic import NO_ROOM, writing_to
from noc.files.fingerprint import fingerprint

MODEL = "google/siglip2-base-patch16-224"
REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
"""The one that the shipped weights were trained on."""
REVISION_FINGERPRINT = "823cad24292c"
"""Of that revision's whole weights file, which most machines never hold."""
WEIGHTS = "model.safetensors"
FILES = ("config.json", WEIGHTS, "tokenizer.json")
CHUNK = 16_000_000
TOWER_DIGESTS = {
    "vision": "da8d910e496c1251bf6b08b5e15050d9ecb58aceeded705f43fc3ad1c1b51475",
    "text": "dd7c4846ac1c03cb2f2d91133fef1e42c2efe12695b4c3febad0a20e44b248d3",
}
"""The SHA-256 of each tower's tensors in that revision, as `tensors_digest` takes it."""
FILE_DIGESTS = {
    "config.json": "fe8b5fe6d5734360678fd71c11c21e1ea3364bd8598d34295d9206335973ffd7",
    "tokenizer.json": "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322",
}

Tower = Literal["vision", "text"]


class _NoRangesError(Exception):
    """The server, a mirror perhaps, only sends whole files."""


def backbone_fingerprint() -> str:
    """The same for the same weights, however they were obtained and at whatever precision they run."""
    named = _named_folder()
    return fingerprint([named / WEIGHTS]) if named else REVISION_FINGERPRINT


def backbone_file(name: str) -> Path:
    """One of `FILES`, whole. The weights are checked by `tower_file`, one tower at a time."""
    if not (path := _local(name)):
        with writing_to(constants.HF_HUB_CACHE), _downloading():
            path = Path(huggingface_hub.hf_hub_download(MODEL, name, revision=REVISION))
    if name == WEIGHTS or _named_folder():
        return path
    return check_download(path, file_digest(path), FILE_DIGESTS[name], f"the backbone's {name}")


def tower_file(tower: Tower) -> Path:
    """A safetensors file that holds the tower, with its pinned digest, and perhaps the other one too."""
    if named := check_named_folder(tower):
        return named / WEIGHTS
    if not _local(WEIGHTS):
        with suppress(_NoRangesError):
            name = f"{REVISION_FINGERPRINT}/{tower}.safetensors"
            return cached(name, partial(_fetch, tower), partial(_holds, tower))
    return _checked(tower, backbone_file(WEIGHTS))


def check_named_folder(tower: Tower) -> Path | None:
    """The folder that `NOC_BACKBONE` names, if any, once it is known to hold the tower."""
    if (named := _named_folder()) and not _holds(tower, named / WEIGHTS):
        raise NocError(
            f"{named / WEIGHTS} is damaged or is not {MODEL}: its {tower} tower does not have the expected SHA-256, "
            f"and the models work with no other. Copy it again from revision {REVISION}, or unset NOC_BACKBONE"
        )
    return named


def _holds(tower: Tower, path: Path) -> bool:
    return tensors_digest(path, f"{tower}_model.") == TOWER_DIGESTS[tower]


def _checked(tower: Tower, download: Path) -> Path:
    found = tensors_digest(download, f"{tower}_model.")
    return check_download(download, found, TOWER_DIGESTS[tower], f"the backbone's {tower} tower")


def _named_folder() -> Path | None:
    if not (named := NocEnvironment().backbone):
        return None
    folder = Path(named).expanduser()
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise NocError(f"NOC_BACKBONE is {named}, which lacks {', '.join(missing)} of {MODEL}")
    return folder


def _local(name: str) -> Path | None:
    if named := _named_folder():
        return named / name
    found = huggingface_hub.try_to_load_from_cache(MODEL, name, revision=REVISION)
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
    _checked(tower, draft)


def _locate(tower: Tower) -> tuple[bytes, int, int]:
    """A safetensors header for the tower alone, and the range of the hub's file that goes after it."""
    with utils.http_stream_backoff("GET", _url(), **_request(0, HEADER_LENGTH.size)) as response:
        utils.hf_raise_for_status(response)
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            raise _NoRangesError
        data_start = HEADER_LENGTH.size + min(HEADER_LENGTH.unpack(response.read())[0], MAX_HEADER_BYTES)
    listed = json.loads(_read(HEADER_LENGTH.size, data_start))
    tensors = {name: entry for name, entry in listed.items() if name.startswith(f"{tower}_model.")}
    offsets = [offset for entry in tensors.values() for offset in entry["data_offsets"]]
    for entry in tensors.values():  # The file is sorted by name, so a tower's tensors lie together.
        entry["data_offsets"] = [offset - min(offsets) for offset in entry["data_offsets"]]
    text = json.dumps(tensors).encode()
    text += b" " * (-len(text) % 8)  # Aligned tensors can be mapped into memory without a copy.
    return HEADER_LENGTH.pack(len(text)) + text, data_start + min(offsets), data_start + max(offsets)


def _read(start: int, end: int) -> bytes:
    response = utils.http_backoff("GET", _url(), **_request(start, end))
    utils.hf_raise_for_status(response)
    if len(response.content) != end - start:
        raise OSError(f"the server sent {len(response.content)} bytes in place of {end - start}")
    return response.content


def _url() -> str:
    return huggingface_hub.hf_hub_url(MODEL, WEIGHTS, revision=REVISION)


def _request(start: int, end: int) -> dict:
    headers = utils.build_hf_headers() | {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
    return {"headers": headers, "timeout": constants.HF_HUB_DOWNLOAD_TIMEOUT, "follow_redirects": True}


@contextmanager
def _downloading() -> Iterator[None]:
    try:
        yield
    except _NoRangesError:
        raise
    except Exception as error:  # The hub client raises its HTTP library's errors as well as its own.
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise
        raise NocError(
            f"could not download the backbone, {MODEL}. Check the connection, and run the "
            f"command again; or copy {', '.join(FILES)} from https://huggingface.co/{MODEL} into a folder and set "
            f"NOC_BACKBONE to that folder. The cause: {error}"
        ) from error
