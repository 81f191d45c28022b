"""What the demo does when a visitor acts, and when gradio_client calls."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from noc.errors import NocError
from noc.gallery.store import Entry, checked_name, entry_id
from noc.records import DEFAULT_SYSTEMS, Record
from noc.web.cards import render_cards, render_lessons
from noc.web.examples import example_photos
from noc.web.jobs import Caption, CaptionWithPreview, Teach
from noc.web.queue import BusyError, CaptionQueue
from noc.web.uploads import KEEP_SECONDS

MOST_LESSONS = 10
MOST_LESSON_PHOTOS = 10
EXPIRED = f"uploads are deleted within {KEEP_SECONDS // 60} minutes; please add the photo again"


class Demo:
    """`uploads` is Gradio's folder. `left` and `right` are the systems on the two cards."""

    def __init__(self, queue: CaptionQueue, uploads: Path) -> None:
        self._queue, self._uploads = queue, uploads
        self.examples = example_photos()

    async def receive(
        self, path: str | None, threshold: float, lessons: list[Entry], left: str, right: str
    ) -> tuple[Any, str]:
        """Caption a photo, and replace it on the page with a preview that every browser can show."""
        systems = (left, right)
        if not path:
            return None, render_cards(systems=systems)
        try:
            job = CaptionWithPreview(Caption(self._file(path), systems, threshold, lessons), self._uploads)
            preview, records = await self._queue.run(lambda: job)
        except BusyError as error:
            return path, render_cards(problem=_problem(error), systems=systems, retry=True)
        except NocError as error:
            return None, render_cards(problem=_problem(error), systems=systems)
        if isinstance(records, NocError):
            return str(preview), render_cards(problem=_problem(records), systems=systems)
        return str(preview), render_cards(records, threshold, systems=systems)

    async def example(
        self, index: int, threshold: float, lessons: list[Entry], left: str, right: str
    ) -> tuple[Any, str]:
        return await self.receive(str(self.examples[index]), threshold, lessons, left, right)

    async def refresh(self, path: str | None, threshold: float, lessons: list[Entry], left: str, right: str) -> str:
        """Caption the photo that the page already shows."""
        try:
            return await self._cards(path, threshold, lessons, (left, right))
        except BusyError as error:
            return render_cards(problem=_problem(error), systems=(left, right), retry=True)

    async def describe(self, path: str | None, threshold: float, lessons: list[Entry]) -> str:
        """Caption a photo with the two default systems, as the page's HTML."""
        try:
            return await self._cards(path, threshold, lessons, DEFAULT_SYSTEMS)
        except BusyError as error:
            raise gr.Error(_problem(error), print_exception=False) from error

    async def records(self, path: str | None, threshold: float, left: str, right: str) -> list[dict[str, Any]]:
        """Caption a photo with two systems, as records."""
        try:
            records = await self._records(path, threshold, [], (left, right))
        except NocError as error:
            raise gr.Error(_problem(error), print_exception=False) from error
        return [record.model_dump(exclude_none=True) for record in records]

    async def teach(
        self, name: str | None, meaning: str | None, photos: list[str] | None, lessons: list[Entry]
    ) -> tuple[list[Entry], str, Any, Any, Any]:
        """Add a lesson and empty the form; on bad input, say why and leave the form as it is."""
        try:
            name = checked_name(name or "")
            if entry_id(name) in {lesson.id for lesson in lessons}:
                raise NocError(f"you have already taught {name!r}")
            if len(lessons) >= MOST_LESSONS or len(photos or []) > MOST_LESSON_PHOTOS:
                raise NocError(f"a visit takes {MOST_LESSONS} lessons, of {MOST_LESSON_PHOTOS} photos each at most")
            files = [self._file(photo) for photo in photos or []]
            lesson = await self._queue.run(lambda: Teach(name, meaning or "", files))
        except NocError as error:
            note = render_lessons([lesson.name for lesson in lessons], f"Nothing was taught: {error}.")
            return lessons, note, gr.skip(), gr.skip(), gr.skip()
        lessons = [*lessons, lesson]
        return lessons, render_lessons([lesson.name for lesson in lessons]), "", "", None

    async def _cards(self, path: str | None, threshold: float, lessons: list[Entry], systems: Sequence[str]) -> str:
        if not path:
            return render_cards(systems=systems)
        try:
            return render_cards(await self._records(path, threshold, lessons, systems), threshold, systems=systems)
        except BusyError:
            raise
        except NocError as error:
            return render_cards(problem=_problem(error), systems=systems)

    async def _records(
        self, path: str | None, threshold: float, lessons: list[Entry], systems: Sequence[str]
    ) -> list[Record]:
        file = self._file(path)
        return await self._queue.run(lambda: Caption(file, systems, threshold, lessons))

    def _file(self, path: str | None) -> Path:
        """The path comes from the client, so anything but an upload or an example is treated as missing."""
        if not path:
            raise NocError("no photo was given")
        file = Path(path)
        if not file.is_file() or not (file in self.examples or file.resolve().is_relative_to(self._uploads)):
            raise NocError(EXPIRED)
        return file


def _problem(error: NocError) -> str:
    return f"This photo could not be captioned: {error}."
