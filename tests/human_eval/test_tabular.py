import csv
import io
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from human_eval import tabular
from human_eval.errors import HumanEvalError
from human_eval.tabular import Row, read_table

EXPECTED = [
    {"image": "007.jpg", "other_system": "noc", "caption": "A café, at night."},
    {"image": "NA", "other_system": "dcc", "caption": ""},
]


def read(tmp_path, content, name="table.csv", **options):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_table(path, ["image", "other_system"], ["caption"], verbatim=["caption"], **options))


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


CLEAN = 'image,other_system,caption\n007.jpg,noc,"A café, at night."\nNA,dcc,\n'


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (CLEAN, [2, 3]),
        (CLEAN.replace("\n", "\r"), [2, 3]),
        (CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), [2, 3]),
        ("image\tother_system\tcaption\n007.jpg\tnoc\tA café, at night.\nNA\tdcc".encode("utf-16"), [2, 3]),
        ('My "study, 2\n\n Image ;OTHER SYSTEM;Caption;\n007.jpg; noc ;A café, at night.;\n;;;\nNA;dcc;;\n', [4, 6]),
        ('image, other-system, caption\n007.jpg, noc, "A café, at night."\nNA, dcc, \n', [2, 3]),
        ("sep=,\n" + CLEAN.replace("NA,", "image,other_system,caption\nNA,"), [3, 5]),
        ("\n\n".join(map(json.dumps, EXPECTED)), [1, 3]),
    ],
)
def test_files_as_people_save_them_give_the_same_rows(tmp_path, content, lines):
    rows = read(tmp_path, content)
    assert [row.values for row in rows] == EXPECTED
    assert [row.line for row in rows] == lines


def test_a_workbook_is_read_from_the_sheet_that_holds_the_table(tmp_path):
    table = [[], [None, "Title"], [None, "Image", "Other system"], [None, 17, "noc"], [], [None, 2.5, True]]
    rows = read(tmp_path, workbook(notes=[["image"]], data=table), "table.XLSX")
    assert [(row.line, row.values["image"], row.values["other_system"]) for row in rows] == [
        (4, "17", "noc"),
        (6, "2.5", "true"),
    ]
    with pytest.raises(HumanEvalError, match=r"several sheets \(one, two\)"):
        read(tmp_path, workbook(one=table, two=table), "table.xlsx")


def test_a_mapped_column_is_not_also_read_under_its_own_name(tmp_path):
    (row,) = read(tmp_path, "Input.URL,caption\na.jpg,noc\n", columns={"image": "input.url", "other_system": "caption"})
    assert row.values == {"image": "a.jpg", "other_system": "noc", "caption": ""}


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "t.csv is empty"),
        ("Title\nimage;model\na;b\n", "t.csv", r"line 2: no column is named 'other_system' \(found: image, model\)"),
        ("image,other_system,Image\n", "t.csv", "line 1: more than one column is named 'image'"),
        ('image,other_system\n"a\nb",c\nd,e,f\n', "t.csv", "line 4: 3 values under 2 columns"),
        ('image,other_system\na,b\n"c,d\ne,f\n', "t.csv", "line 3: a quotation mark is unmatched"),
        (CLEAN.encode("cp1252"), "t.csv", "line 2: the text is not UTF-8"),
        ('{"image": "a"}\n{"image": \n', "t.jsonl", "line 2: not valid JSON"),
        ('[{"image": "a"}]', "t.json", "line 1: not a JSON object"),
        ('{"image": "\\ud83d"}', "t.jsonl", "line 1: .* surrogate"),
        (CLEAN, "t.xlsx", "not a workbook"),
    ],
)
def test_a_bad_file_gets_its_cause_and_line(tmp_path, content, name, message):
    with pytest.raises(HumanEvalError, match=message):
        read(tmp_path, content, name)


def test_another_encoding_can_be_named(tmp_path):
    assert [row.values for row in read(tmp_path, CLEAN.encode("cp1252"), encoding="windows-1252")] == EXPECTED


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tabular, "MAX_BYTES", 10)
    with pytest.raises(HumanEvalError, match="larger than the limit"):
        read(tmp_path, CLEAN)


def test_numbers_and_flags():
    row = Row("t.csv", 7, {"a": "0,25", "b": "1,250", "c": "high", "d": "Yes", "e": "", "f": "inf"})
    assert (row.number("a", 0, 1), row.number("e", 0, 1), row.flag("d"), row.flag("e")) == (0.25, None, True, None)
    for column, message in [("b", "thousands or decimals"), ("c", "not a number"), ("f", "must be from")]:
        with pytest.raises(HumanEvalError, match=f"line 7: .*{message}"):
            row.number(column, 0, 5000)
    with pytest.raises(HumanEvalError, match="write true or false"):
        row.flag("c")


@given(st.lists(st.text(), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_verbatim_text_survives(tmp_path_factory, captions, separator):
    text = io.StringIO()
    rows = [["image", "other_system", "caption"], *(["a", "b", caption] for caption in captions)]
    csv.writer(text, delimiter=separator).writerows(rows)
    assert [row.values["caption"] for row in read(tmp_path_factory.mktemp("table"), text.getvalue())] == captions
