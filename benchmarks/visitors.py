"""Simulated visitors, who send photos to the demo as its page does, or to the two API routes."""

import io
import json
import random
import uuid
from functools import cache

import httpx
from PIL import Image

from noc.images import load_image
from noc.records import DEFAULT_SYSTEMS, THRESHOLD
from noc.web.examples import example_photos

ROUTES = ("demo", "/api/describe", "demo", "/vision/v3.2/describe")
"""To be taken by turns."""


@cache
def _examples() -> list[Image.Image]:
    return [load_image(path).resize((1700, 1300)) for path in example_photos()]


def photo(number: int) -> bytes:
    """A JPEG of 1,600 by 1,200 pixels that differs for each number, so that no cache helps."""
    (left, top), encoded = divmod(number % 10_000, 100), io.BytesIO()
    random.Random(number).choice(_examples()).crop((left, top, left + 1600, top + 1200)).save(encoded, "JPEG")
    return encoded.getvalue()


class Visitors:
    """Safe to share between threads."""

    def __init__(self, port: int) -> None:
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        self._http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, limits=limits, trust_env=False)
        events = self._http.get("/config").json()["dependencies"]
        self._on_upload = next(event["id"] for event in events if event["api_name"] == "receive")

    def send(self, route: str, data: bytes) -> bool:
        """Whether the photo was captioned, and not refused as busy. Anything else raises."""
        if route == "demo":
            return self._visit(data)
        reply = self._http.post(route, files={"image": ("photo.jpg", data)})
        return reply.status_code not in (429, 503) and reply.raise_for_status().is_success

    def _visit(self, data: bytes) -> bool:
        (path,) = self._http.post("/gradio_api/upload", files={"files": ("photo.jpg", data)}).raise_for_status().json()
        visit = {"session_hash": uuid.uuid4().hex}
        inputs = [{"path": path, "meta": {"_type": "gradio.FileData"}}, THRESHOLD, None, *DEFAULT_SYSTEMS]
        event = {"fn_index": self._on_upload, "data": inputs}
        self._http.post("/gradio_api/queue/join", json=event | visit).raise_for_status()
        lines = self._http.get("/gradio_api/queue/data", params=visit).text.splitlines()
        result = next(json.loads(line.removeprefix("data:")) for line in lines if '"process_completed"' in line)
        cards = result["output"]["data"][1]
        if 'class="caption"' not in cards and "busy" not in cards:
            raise RuntimeError(cards)
        return 'class="caption"' in cards
