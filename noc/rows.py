"""The rows of a CSV file, plain or gzipped, with commas, semicolons or tabs."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

from noc.coco import open_text
from noc.errors import NocError


def read_rows(path: Path, required: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not blank, with its line. Headers are read in any case, and cells are trimmed."""
    advice = "save it as CSV in UTF-8, with the header first"
    try:
        with open_text(path) as file:
            delimiter = max(",;\t", key=file.readline().count)
            file.seek(0)
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
            rows = (cells for cells in ([cell.strip() for cell in row] for row in reader) if any(cells))
            header = [name.lower() for name in next(rows, [])]
            if missing := [name for name in required if header.count(name) != 1]:
                raise NocError(f"{path}, line 1: the header needs one column each of {', '.join(missing)}; {advice}")
            for cells in rows:
                if any(cells[len(header) :]):
                    raise NocError(
                        f"{path}, line {reader.line_num}: more cells than columns; quote a cell with a separator"
                    )
                yield reader.line_num, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
    except (OSError, EOFError, UnicodeDecodeError, csv.Error) as error:
        raise NocError(f"cannot read {path} ({error}); {advice}") from error
