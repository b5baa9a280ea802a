"""No test reaches the Hub: datasets takes a local folder of a repository's name for it."""

import json
from pathlib import Path

import pyarrow.parquet
import pytest

from tests import fake_server
from tests.recorded import write_lines
from thinkworth.errors import ThinkworthError
from thinkworth.tasks.load import Loader
from thinkworth.tasks.spec import resolve


@pytest.fixture(autouse=True)
def _own_datasets_cache(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)


def repository(name, **configs):
    listed = [
        {"config_name": c, "data_files": [{"split": s, "path": f"{c}/{s}.jsonl"} for s in splits]}
        for c, splits in configs.items()
    ]
    for config, splits in configs.items():
        for split, rows in splits.items():
            write_lines(f"{name}/{config}/{split}.jsonl", rows)
    Path(name, "README.md").write_text(f"---\nconfigs: {json.dumps(listed)}\n---\n")


def load(text):
    return Loader().load(resolve([text])[0])


def sums(answer):
    return [{"question": "What is it?", "answer": answer}]


def test_config_and_split():
    repository("org/set", a={"train": sums(1), "test": sums(2)}, b={"x": sums(3), "y": sums(4)})
    for settings, answer in [("config=a", 2), ("split=train:config=a", 1), ("config=b:split=y", 4)]:
        assert load(f"hf:org/set:{settings}").problems[0].gold.answers == (str(answer),)
    for settings, advice in [("", r"\['a', 'b'\]"), (":config=b", "x, y"), (":b", ":config=b")]:
        with pytest.raises(ThinkworthError, match=advice):
            load(f"hf:org/set{settings}")
    (spec,) = resolve(["hf:org/set:4k:split=x:config=b"])
    assert str(spec) == "hf:org/set:config=b:split=x:4k"


def test_a_run_names_its_columns_and_is_sliced_by_the_others(serve, run, cli, tmp_path):
    fake_server.problems(tmp_path / "plain.jsonl", 6)
    rows = [
        {"frage": row["problem"], "meta": {"wert": row["answer"], "year": 9 + n % 2}, "set": "s"}
        for n, row in enumerate(map(json.loads, Path("plain.jsonl").read_text().splitlines()))
    ]
    rows[0]["meta"]["wert"] = rows[1]["meta"]["wert"]
    repository("org/set", default={"train": rows})
    server = serve()
    assert "--column problem=NAME" in run(server, spec="hf:org/set").error
    flags = ["--column", "problem=frage", "--column", "gold=meta.wert"]
    assert run(server, *flags, spec="hf:org/set").row["task"] == "hf:org/set"
    slices = cli("report", "run", "--by", "meta.year", "--json").json["slices"]
    assert [(row["by"], row["problems"], row["outcomes"]["correct"]) for row in slices] == [
        ({"meta.year": "9"}, 3, 2),
        ({"meta.year": "10"}, 3, 3),
    ]
    assert "meta.year, set" in cli("report", "run", "--by", "month").error


def test_gpqa_diamond_is_shuffled(caplog):
    row = {"Correct Answer": "r", "Incorrect Answer 1": "s", "Incorrect Answer 2": "t"}
    rows = [{"Question": f"Q{n}"} | row for n in range(198)]
    repository("Idavidrein/gpqa", gpqa_diamond={"train": rows})
    assert {p.gold.answers[0] for p in load("gpqa_diamond").problems} == set("ABC")
    assert "as expected" not in caplog.text


def test_some_benchmarks_keep_the_ids_of_their_files(tmp_path):
    write_lines("data/amc23.jsonl", [{"id": 7, "problem": "Q", "answer": 27.0}])
    (spec,) = resolve(["amc23"], data_dir=tmp_path / "data")
    assert Loader(tmp_path / "data").load(spec).problems[0].id == "7"


def test_class_labels_become_their_names_and_images_are_pointed_out(caplog):
    import datasets

    features = {
        "question": datasets.Value("string"),
        "answer": datasets.ClassLabel(names=["no", "yes"]),
        "image": datasets.Image(),
    }
    columns = {
        "question": ["Is 7 prime?", "Is this a square?"],
        "answer": [1, 0],
        "image": [None, {"bytes": b"pixels", "path": "a.png"}],
    }
    Path("org/set").mkdir(parents=True)
    table = pyarrow.table(columns, datasets.Features(features).arrow_schema)
    pyarrow.parquet.write_table(table, "org/set/test.parquet")
    assert [problem.gold.answers for problem in load("hf:org/set").problems] == [("yes",), ("no",)]
    assert "1 problems have an image" in caplog.text
