"""The knowledge base: a CSV file of landmarks that a person can edit."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from noc.entities.kinds import KINDS
from noc.errors import NocError

SHIPPED_LANDMARKS = Path(__file__).with_name("landmarks.csv")
COLUMNS = ("id", "name", "aliases", "kind", "city", "country", "fame")
WORLD_FAMOUS = 3


@dataclass(frozen=True)
class Landmark:
    id: str
    name: str
    """As it reads in a sentence: "the Eiffel Tower", "Big Ben"."""
    aliases: tuple[str, ...]
    kind: str
    city: str = ""
    country: str = ""
    fame: int = 1
    """1, 2 for a country's best known, or 3 for world-famous: a prior for which of two lookalikes is photographed."""

    @property
    def title(self) -> str:
        return self.name.removeprefix("the ")

    @property
    def place(self) -> str:
        return ", ".join(dict.fromkeys(filter(None, (self.city, self.country))))

    @property
    def prompt(self) -> str:
        where = self.city or self.country
        return f"this is a photo of {self.name}{'' if where in self.name else f', {where}'}."


def read_landmarks(path: Path) -> list[Landmark]:
    landmarks: dict[str, Landmark] = {}
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file)
            if tuple(name.strip().lower() for name in next(rows, [])) != COLUMNS:
                raise NocError(f"{path}, line 1: the header must be {','.join(COLUMNS)}, with commas between")
            for row in rows:
                if any(cells := [" ".join(cell.split()) for cell in row]):
                    landmark = _landmark(cells, f"{path}, line {rows.line_num}")
                    if landmarks.setdefault(landmark.id, landmark) is not landmark:
                        raise NocError(f"{path}, line {rows.line_num}: the id {landmark.id} is used twice")
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise NocError(f"cannot read {path} as UTF-8 CSV: {error}") from error
    return list(landmarks.values())


def _landmark(cells: list[str], where: str) -> Landmark:
    if len(cells) != len(COLUMNS) or not all(cells[:2]):
        raise NocError(f"{where}: a landmark needs {len(COLUMNS)} cells, with an id and a name")
    identifier, name, aliases, kind, city, country, fame = cells
    if kind.lower() not in KINDS:
        raise NocError(f"{where}: the kind {kind!r} is not one of {', '.join(sorted(KINDS))}")
    if fame not in ("1", "2", "3"):
        raise NocError(f"{where}: the fame {fame!r} is not 1, 2 or 3")
    others = tuple(filter(None, map(str.strip, aliases.split(";"))))
    return Landmark(identifier, name, others, kind.lower(), city, country, int(fame))


def write_landmarks(path: Path, landmarks: Iterable[Landmark]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = ((x.id, x.name, ";".join(x.aliases), x.kind, x.city, x.country, x.fame) for x in landmarks)
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows])
