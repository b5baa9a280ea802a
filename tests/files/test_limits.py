import gzip
import json
import tracemalloc
import zipfile
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from thinkworth.errors import ThinkworthError
from thinkworth.files import cells, limits
from thinkworth.files.reader import read_rows
from thinkworth.files.row import Broken

COLUMNS = ("problem", "answer")
SMALL, LARGE = ({"problem": "x" * size, "answer": "1"} for size in (9, 3 * limits.MB))


@pytest.fixture(autouse=True)
def _low_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_IN_A_ROW", limits.MB)
    monkeypatch.setattr(limits, "FREE_EXPANSION", 4 * limits.MB)
    monkeypatch.setattr(limits, "MAX_IN_A_DOCUMENT", 4 * limits.MB)


def read(content):
    Path("file").write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_rows(Path("file"), COLUMNS))


LARGE_ROWS = {
    "a first line": json.dumps(LARGE),
    "a later line": f"{json.dumps(SMALL)}\n{json.dumps(LARGE)}\n",
    "an item": json.dumps([SMALL, LARGE]),
    "a cell": f"problem,answer\n{LARGE['problem']},1\n",
    "a cell of many lines": 'problem,answer\n"' + "xxxxxxx\n" * 200_000 + '",1\n',
}


@pytest.mark.parametrize("kind", LARGE_ROWS)
def test_too_large_a_row_is_refused(kind):
    with pytest.raises(ThinkworthError, match="limit of 1 MB a row"):
        read(LARGE_ROWS[kind])


@pytest.mark.parametrize(
    "layout", ['{"x": [%s]}\n', '[{"x": [%s]}]', '{\n"x": [%s]\n}'], ids=["line", "item", "whole"]
)
def test_a_heap_of_empty_objects_is_refused_and_real_ones_are_not(layout, monkeypatch):
    monkeypatch.setattr(limits, "FREE_OBJECTS", 1000)
    with pytest.raises(ThinkworthError, match="limit of 1,000 objects"):
        read(layout % ",".join(["{}"] * 5000))
    token = json.dumps({"token": "a", "logprob": -0.1, "bytes": [97]})
    assert not any(isinstance(row, Broken) for row in read(layout % ",".join([token] * 5000)))


@pytest.mark.parametrize(
    ("item", "limit"), [("{}", "MAX_JSON_COMMAS"), ("'a'", "MAX_PYTHON_COMMAS")]
)
def test_a_heap_in_a_cell_is_refused_before_it_is_parsed(item, limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 1000)
    with pytest.raises(ThinkworthError, match="limit of 1,000 commas"):
        cells.parse(f"[{','.join([item] * 5000)}]")


def test_too_large_a_row_of_parquet_is_refused():
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([LARGE]), "file")
    with pytest.raises(ThinkworthError, match="limit of 1 MB a row"):
        list(read_rows(Path("file"), COLUMNS))


def test_a_document_may_be_larger_than_a_row_up_to_its_own_limit():
    assert len(read(json.dumps({"data": [SMALL] * 40_000}))) == 40_000
    with pytest.raises(ThinkworthError, match="save it as JSON Lines"):
        read(json.dumps({"data": [SMALL] * 140_000}))


def test_an_array_is_never_held_whole():
    Path("file").write_text(json.dumps([{"problem": "x" * 10_000, "answer": 1}] * 2000))
    tracemalloc.start()
    count = sum(1 for _ in read_rows(Path("file"), COLUMNS))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (count, peak < 4 * limits.MB) == (2000, True)


def test_what_expands_too_far_is_refused_before_any_row():
    Path("a.gz").write_bytes(gzip.compress(f"{json.dumps(SMALL)}\n".encode() * 200_000))
    with zipfile.ZipFile("b.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 5 * limits.MB)
    for name in ("a.gz", "b.xlsx"):
        with pytest.raises(ThinkworthError, match="expands past the limit"):
            next(read_rows(Path(name), COLUMNS))
