import csv
import datetime
import gzip
import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from thinkworth.errors import ThinkworthError
from thinkworth.files import json_rows
from thinkworth.tasks.problems import read_problems

ROWS = [['Où est 5², "s\'il" vous plaît;\nmerci?', "25"], ["Half?", r"\frac{1}{2}"]]
RECORDS = [{"problem": problem, "answer": answer} for problem, answer in ROWS]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def table(header=("problem", "answer"), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows([header, *ROWS])
    return text.getvalue()


def workbook(rows):
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(data)
    return data.getvalue()


def parquet():
    data = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), data)
    return data.getvalue()


def read(content, name="file"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    problems = read_problems(Path(name)).problems
    return [[problem.text, *problem.gold.answers] for problem in problems]


SAVED = {
    "lines": LINES,
    "lines with blanks and CRLF": LINES.replace("}\n", "}\r\n\r\n"),
    "lines in UTF-16": LINES.encode("utf-16"),
    "lines with a mark": LINES.encode("utf-8-sig"),
    "gzip": gzip.compress(LINES.encode()),
    "a float": LINES.replace('"25"', "25.0"),
    "an eaten backslash": LINES.replace("\\\\frac", "\\frac"),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "wrapped": json.dumps({"version": 1, "data": RECORDS}),
    "by name, deep down": json.dumps({"a": {"n": 2, "b": dict(zip("xy", RECORDS, strict=True))}}),
    "by column, in lists": json.dumps({n: [record[n] for record in RECORDS] for n in RECORDS[0]}),
    "by column": json.dumps(
        {name: {at: record[name] for at, record in enumerate(RECORDS)} for name in RECORDS[0]}
    ),
    "an array with NaN": json.dumps([RECORDS[0], RECORDS[1] | {"x": float("nan")}]),
    "an array with a last comma": json.dumps(RECORDS)[:-1] + ",]",
    "an array with a raw line break": json.dumps(RECORDS).replace("\\n", "\n"),
    "two arrays": json.dumps(RECORDS[:1]) + json.dumps(RECORDS[1:]),
    "an array in UTF-32": json.dumps(RECORDS, ensure_ascii=False).encode("utf-32"),
    "rows with results": "".join(
        json.dumps(r | {"results": [{"answer": 1}]}) + "\n" for r in RECORDS
    ),
    "commas": table(),
    "semicolons": table(delimiter=";"),
    "tabs in UTF-16 with no mark": table(delimiter="\t").encode("utf-16-le"),
    "Windows-1252 and CRLF": table().replace("\n", "\r\n").encode("cp1252"),
    "other headers": table([" Question ", "Final Answer"]),
    "a title and empty rows": "My problem set, with answers\n\n" + table() + ",\n\n",
    "a separator line": "sep=;\n" + table(delimiter=";"),
    "a number with a decimal comma": table(delimiter=";").replace(";25", ";25,0"),
    "parquet": parquet(),
    "xlsx": workbook([["Title"], [], ["Problem", "Answer"], [ROWS[0][0], 25.0], [], ROWS[1]]),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_problems(form):
    assert read(SAVED[form]) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_sign_far_down_tells_the_encoding(encoding):
    content = "problem,answer\n" + "Some sum,1\n" * 9000 + "A,5°\n"
    assert read(content.encode(encoding))[-1] == ["A", "5°"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("text", ["é", "5°", "x²", "3 × 4 – 2 €", "“Größe” ½ ÷ £5"])
def test_a_short_file_in_any_encoding(text, encoding):
    assert read(f"problem,gold\n{text},1".encode(encoding)) == [[text, "1"]]


AMBIGUOUS = [
    ("problem;answer\nA;2,5\n", "line 2: the comma in the answer '2,5' is ambiguous"),
    ("problem;answer\nA;1.000\n", "line 2: the point in the answer '1.000' is ambiguous"),
    ("problem,answer\nA,1\nB,2-Jan\n", "line 3: the answer '2-Jan' is a date"),
    ("problem,answer\nA,3/4/2026\n", "line 2: .* is a date"),
    ("problem,answer\nA,1.23457E+15\n", "line 2: .* was rounded by a spreadsheet"),
    ("problem,answer\nA,#NAME?\n", "line 2: .* spreadsheet error"),
    ("problem,answer\nA,2,5\n", "line 2: 3 cells under 2 headers"),
    ('problem,answer\n"A,1\nB,2\n', "line 2: a quote is unbalanced"),
    ("problem,answer\nA,\nB,1\n", "line 2: the answer is empty"),
    ("id,problem,answer\n1,A,1\n1,B,2\n", "line 3: the id '1' is repeated from file, line 2"),
    ("problem,answer,Answer\nA,1,2\n", "two columns are named answer"),
    ("A,1\nB,2\n", "no header"),
    ('{"problem": "A", "result": 1}', "no answer column"),
    (LINES + '{"problem": "\\sqrt 4", "answer": 2}', "line 3: .*backslash must be doubled"),
    (LINES + '{"problem": "A', "line 3: not valid JSON"),
    (LINES + "[1]", "line 3: expected an object"),
    (gzip.compress(LINES.encode())[:-12], "damaged or cut short"),
    (workbook([["problem", "answer"], ["A", datetime.date(2026, 1, 2)]]), "row 2: .* a fraction"),
    (json.dumps(RECORDS, indent=1)[:-9], "line 8: not valid JSON.*the rest is unread"),
    (b"problem,answer\n" + b"\xc3\xa9,1\n" * 20 + b"\xff,2\n", "line 22: the byte 0xFF"),
    (json.dumps({"train": RECORDS, "test": RECORDS}), "both train and test hold rows"),
    (json.dumps({"data": RECORDS, "samples": RECORDS}), "both data and samples hold rows"),
    ("problem,answer,target\nA,1,1.0\nB,2,3\n", "line 3: the columns answer .* and target"),
    ("", "holds no problems"),
]


@pytest.mark.parametrize(("content", "message"), AMBIGUOUS, ids=range(len(AMBIGUOUS)))
def test_what_is_ambiguous_is_named_by_place_and_cause(content, message):
    with pytest.raises(ThinkworthError, match=message):
        read(content)


@pytest.mark.parametrize("chunk", [1, 7, 50])
def test_json_is_read_alike_wherever_its_chunks_end(chunk, monkeypatch):
    monkeypatch.setattr(json_rows, "_CHUNK", chunk)
    assert read(json.dumps(RECORDS * 40, indent=1)) == ROWS * 40
    with pytest.raises(ThinkworthError, match="line 320: not valid JSON"):
        read(json.dumps(RECORDS * 40, indent=1)[:-9])


def test_a_row_that_is_repeated_whole_counts_once(caplog):
    assert read("id,problem,answer\n1,A,1\n1,A,1\n") == [["A", "1"]]
    assert "line 3 repeats" in caplog.text


def test_a_comma_that_is_probably_a_list_is_pointed_out(caplog):
    assert read('problem,answer\nA,"2,5"\n') == [["A", "2,5"]]
    assert "line 2: the answer 2,5 is read as a list" in caplog.text


@pytest.mark.parametrize("answer", ["(3)", "3-", "n/a", "1.234,5"])
def test_an_answer_that_may_be_meant_otherwise_is_pointed_out(caplog, answer):
    assert read(workbook([["problem", "answer"], ["A", answer]])) == [["A", answer]]
    assert f"row 2: the answer {answer} is" in caplog.text


def test_thousands_with_spaces_show_that_a_comma_is_decimal():
    assert read("problem;answer\nA;1\u00a0234,5\n") == [["A", "1234.5"]]


def test_real_tabs_and_newlines_are_not_repaired():
    text = "Solve\neq1: x\tan(x)\nequations\tand\ntext."
    assert read(json.dumps({"problem": text, "answer": 1})) == [[text, "1"]]


def archive(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as file:
        for name, content in members.items():
            file.writestr(f"{name}.json", content)
    return data.getvalue()


UNREADABLE = {
    "old Excel workbook": b"\xd0\xcf\x11\xe0" + bytes(600),
    "damaged or cut short": workbook([["problem", "answer"], *ROWS])[:-100],
    "neither a workbook nor an Inspect log": archive(notes="{}"),
    "header.json: not valid JSON": archive(header="{"),
    "Parquet file is damaged": parquet()[:-20],
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_a_binary_file_that_cannot_be_read_says_why(cause):
    with pytest.raises(ThinkworthError, match=cause):
        read(UNREADABLE[cause])
