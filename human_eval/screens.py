"""All that a rater's browser is ever told about an item. No system, confidence, file name or check is in it."""

from dataclasses import dataclass
from typing import Literal

from human_eval.settings import Completion
from human_eval.slots import Record
from human_eval.tasks import Task, tasks_of, uniform

Reason = Literal["finished", "full", "wait", "paused", "closed", "excluded"]


@dataclass(frozen=True)
class Count:
    done: int
    total: int


@dataclass(frozen=True)
class Feedback:
    """On the practice item just answered."""

    correct: bool
    expected: dict[str, list[str]]
    text: str | None


@dataclass
class Screen:
    assignment: str
    image: str
    captions: list[str]
    tasks: list[Task]
    object: str | None
    meaning: str | None
    progress: Count
    practice: bool | None = None
    preload: str | None = None
    feedback: Feedback | None = None


@dataclass
class Done:
    done: Reason
    retry_after: int | None = None
    may_finish: bool | None = None  # While waiting: they may take their completion code now instead.
    completion: Completion | None = None
    feedback: Feedback | None = None


def screen(study: Record, item: Record, key: str, swapped: bool, progress: Count) -> Screen:
    captions = [uniform(text) for text in (item.caption, item.other_caption) if text is not None]
    return Screen(
        assignment=key,
        image=item.image_file,
        captions=captions[::-1] if swapped else captions,
        tasks=tasks_of(item.kind, study.tasks),
        object=item.object,
        meaning=item.meaning,
        progress=progress,
        practice=item.role == "practice" or None,
    )
