"""Renders records as the demo's HTML."""

import re
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader

from noc.records import Record

SYSTEMS = {
    "noc": ("Novel Object Captioner", "Names objects that no training caption mentions"),
    "compositional": ("Compositional pipeline", "Names landmarks, and backs off when unsure"),
}

_templates = Environment(loader=PackageLoader("noc.web", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True)


def marked_parts(record: Record) -> list[tuple[str, str]]:
    """The caption in pieces, each with "novel", "entity" or no mark."""
    marks = dict.fromkeys(record.novel_words, "novel") | {entity.name: "entity" for entity in record.entities}
    if not marks:
        return [(record.caption, "")]
    names = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))
    return [(part, marks.get(part, "")) for part in re.split(rf"(?<!\w)({names})(?!\w)", record.caption) if part]


def render_cards(records: Sequence[Record] = (), threshold: float = 0, problem: str = "") -> str:
    """Without records, the empty cards, under `problem` if there is one."""
    return _templates.get_template("cards.html").render(
        systems=SYSTEMS,
        records={record.system: record for record in records},
        parts=marked_parts,
        threshold=threshold,
        problem=problem,
    )


def render_lessons(names: Sequence[str], problem: str = "") -> str:
    return _templates.get_template("lessons.html").render(names=names, problem=problem)
