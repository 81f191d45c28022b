"""The one reader of tables as people save them: CSV, TSV, XLSX and JSON Lines."""

import csv
import io
import itertools
import json
import re
import unicodedata
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import webencodings
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from human_eval.errors import HumanEvalError

MAX_BYTES = 1_000_000_000
HEADER_WITHIN = 50
_SEPARATORS = ",\t;|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

_Cells = tuple[int, Sequence[str]]


class Row(NamedTuple):
    """One row of a table. `values` holds every column that was asked for, as text; an absent one is ""."""

    source: str
    line: int
    values: dict[str, str]

    def error(self, cause: str) -> HumanEvalError:
        """An error to raise, which names the file and the line."""
        return _error(self.source, self.line, cause)

    def text(self, column: str) -> str:
        """A value that may not be empty."""
        if not self.values[column].strip():
            raise self.error(f"'{column}' is empty")
        return self.values[column]

    def flag(self, column: str) -> bool | None:
        """True or false, yes or no, 1 or 0; None when empty."""
        value = self.values[column]
        if not value:
            return None
        flag = _FLAGS.get(value.lower().removesuffix(".0"))
        if flag is None:
            raise self.error(f"'{column}' is {value!r}; write true or false")
        return flag

    def number(self, column: str, low: float, high: float) -> float | None:
        """A number from `low` to `high`, with a decimal point or comma; None when empty, NA or NaN."""
        value = self.values[column]
        if value.lower() in ("", "na", "n/a", "nan", "null"):
            return None
        if high >= 1000 and re.fullmatch(r"[1-9]\d{0,2},\d{3}", value):
            raise self.error(f"'{column}' is {value!r}, which could be thousands or decimals; write it without a comma")
        try:
            number = float(value.replace(",", "."))
        except ValueError:
            raise self.error(f"'{column}' is {value!r}, which is not a number") from None
        if not low <= number <= high:
            raise self.error(f"'{column}' is {value}, but must be from {low:,} to {high:,}")
        return number


def keyword(text: str) -> str:
    """Reduce a column name or a keyword to lower-case letters and digits, so that its spellings compare equal."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    verbatim: Collection[str] = (),
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
) -> Iterator[Row]:
    """Yield the rows under the first line that names all the `required` columns, skipping empty ones.

    Values are trimmed, except in the `verbatim` columns. `columns` maps our column names to the file's own. A
    byte-order mark overrides `encoding`. JSON Lines has no header, so there a missing key is an empty value.
    """
    names = [*required, *optional]
    columns = columns or {}
    if unknown := [name for name in columns if name not in names]:
        raise HumanEvalError(f"there is no column '{unknown[0]}' to map to; choose from {', '.join(names)}")
    taken = {keyword(label) for label in columns.values()}
    labels = {name: columns.get(name, name) for name in names if name in columns or keyword(name) not in taken}
    wanted = _Wanted(path.name, labels, [columns.get(name, name) for name in dict.fromkeys([*required, *columns])])
    blank = dict.fromkeys(names, "")
    trimmed = [name for name in labels if name not in verbatim]
    for line, found in _records(path, wanted, encoding):
        values = blank | found
        for name in trimmed:
            values[name] = values[name].strip()
        yield Row(path.name, line, values)


@dataclass(frozen=True)
class _Wanted:
    """The columns to look for in one file."""

    source: str
    labels: dict[str, str]
    needed: list[str]

    def missing(self, header: Iterable[str]) -> list[str]:
        present = {keyword(cell) for cell in header}
        return [label for label in self.needed if keyword(label) not in present]

    def closest(self, candidates: Iterable[_Cells]) -> _Cells:
        """The first of the lines that come closest to being the header."""
        filled = [(line, cells) for line, cells in candidates if "".join(cells).strip()]
        if not filled:
            raise HumanEvalError(f"{self.source} is empty, or has no header in its first {HEADER_WITHIN} lines")
        return min(filled, key=lambda candidate: (len(self.missing(candidate[1])), len(candidate[1]) < 2))

    def positions(self, line: int, header: Sequence[str]) -> dict[str, int]:
        keys = [keyword(cell) for cell in header]
        for label in self.labels.values():
            if keys.count(keyword(label)) > 1:
                raise _error(self.source, line, f"more than one column is named '{label}'")
        return {name: keys.index(keyword(label)) for name, label in self.labels.items() if keyword(label) in keys}

    def under(self, line: int, header: Sequence[str], rows: Iterable[_Cells]) -> Iterator[tuple[int, dict[str, str]]]:
        if missing := self.missing(header):
            found = ", ".join(cell.strip()[:40] for cell in header[:30] if cell.strip())
            raise _error(self.source, line, f"no column is named {' or '.join(map(repr, missing))} (found: {found})")
        positions = self.positions(line, header).items()
        for number, cells in rows:
            if "".join(cells).strip() and cells != header:
                yield number, {name: cells[index] for name, index in positions if index < len(cells)}


def _error(source: str, line: int, cause: str) -> HumanEvalError:
    return HumanEvalError(f"{source}, line {line}: {cause}")


def _records(path: Path, wanted: _Wanted, encoding: str) -> Iterator[tuple[int, dict[str, str]]]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise HumanEvalError(f"{path.name} is larger than the limit of {MAX_BYTES // 10**6:,} MB")
        data = path.read_bytes()
    except OSError as error:
        raise HumanEvalError(f"{path} cannot be opened ({error.strerror})") from error
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
        return _workbook(data, wanted)
    try:
        text, _ = webencodings.decode(data, encoding, errors="strict")
    except LookupError:
        raise HumanEvalError(f"'{encoding}' is not a known encoding; try utf-8 or windows-1252") from None
    except UnicodeDecodeError as error:
        cause = f"the text is not {encoding.upper()}; save the file as 'CSV UTF-8' or as XLSX"
        raise _error(path.name, error.object.count(b"\n", 0, error.start) + 1, cause) from None
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json") or re.match(r'\s*\{\s*"', text):
        return _json_lines(text, wanted)
    return _delimited(text, wanted)


def _lines(text: str) -> Iterator[str]:
    return map(re.Match.group, _LINE.finditer(text))


def _delimited(text: str, wanted: _Wanted) -> Iterator[tuple[int, dict[str, str]]]:
    top = list(itertools.islice(_lines(text), HEADER_WITHIN))
    splits = [
        (separator, (number, next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))))
        for number, line in enumerate(top, 1)
        for separator in _SEPARATORS
    ]
    start, header = wanted.closest(split for _, split in splits)
    separator = next(separator for separator, split in splits if split == (start, header))
    width = max(index for index, cell in enumerate(header, 1) if cell.strip())
    # A space that starts a value belongs to it, unless the header shows that the writer pads every separator.
    padded = f"{separator} " in top[start - 1] and not re.search(rf"{re.escape(separator)}[\w\"]", top[start - 1])
    body = itertools.islice(_lines(text), start, None)
    reader = csv.reader(body, delimiter=separator, skipinitialspace=padded, strict=True)

    def rows() -> Iterator[_Cells]:
        line = start + 1
        try:
            for cells in reader:
                if len(cells) > width and "".join(cells[width:]).strip():
                    cause = (
                        f"{len(cells)} values under {width} columns; put quotes around text that holds {separator!r}"
                    )
                    raise _error(wanted.source, line, cause)
                yield line, cells
                line = start + reader.line_num + 1
        except csv.Error as error:
            cause = f"a quotation mark is unmatched, or a value is too long ({error})"
            raise _error(wanted.source, line, cause) from None

    return wanted.under(start, header, rows())


def _workbook(data: bytes, wanted: _Wanted) -> Iterator[tuple[int, dict[str, str]]]:
    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise HumanEvalError(f"{wanted.source} unpacks to more than the limit of {MAX_BYTES // 10**6:,} MB")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise HumanEvalError(f"{wanted.source} is not a workbook, or is damaged or locked ({error})") from error

    def rows(name: str, start: int, stop: int | None) -> Iterator[_Cells]:
        return ((line, [_text(cell) for cell in row]) for line, row in enumerate(sheets[name][start:stop], start + 1))

    tops = {name: list(rows(name, 0, HEADER_WITHIN)) for name in sheets}
    matching = [name for name, top in tops.items() if any(not wanted.missing(cells) for _, cells in top)]
    if len(matching) > 1:
        raise HumanEvalError(f"{wanted.source} has such a table on several sheets ({', '.join(matching)}); keep one")
    start, header = wanted.closest(itertools.chain.from_iterable(tops.values()))
    return wanted.under(start, header, rows(matching[0], start, None) if matching else ())


def _json_lines(text: str, wanted: _Wanted) -> Iterator[tuple[int, dict[str, str]]]:
    layouts: dict[tuple[str, ...], dict[str, int]] = {}
    for line, content in enumerate(_lines(text), 1):
        if not content.strip():
            continue
        try:
            record = json.loads(content, strict=False)
        except (ValueError, RecursionError) as error:
            cause = f"not valid JSON ({getattr(error, 'msg', error)}); write one object on each line"
            raise _error(wanted.source, line, cause) from None
        if not isinstance(record, dict):
            raise _error(wanted.source, line, "not a JSON object; write one {...} on each line")
        keys, cells = tuple(record), list(record.values())
        if keys not in layouts:
            layouts[keys] = wanted.positions(line, keys)
        values = {name: _text(cells[index]) for name, index in layouts[keys].items()}
        if re.search("[\ud800-\udfff]", "".join(values.values())):
            raise _error(wanted.source, line, "the text holds half of a \\u surrogate pair, which is no character")
        yield line, values


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # A spreadsheet stores the id 17 as 17.0.
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list | dict) else str(value)
