import gzip
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.processes import THINKWORTH
from tests.recorded import write_lines
from thinkworth.errors import ThinkworthError
from thinkworth.tasks import hub
from thinkworth.tasks.catalogue import CATALOGUE
from thinkworth.tasks.load import Loader
from thinkworth.tasks.overlap import NearIndex
from thinkworth.tasks.spec import resolve


def load(name, folder=None, **options):
    return Loader(folder, **options).load(resolve([name], data_dir=folder)[0]).problems


def test_every_benchmark_in_the_folder_has_its_expected_size(cli, shared):
    result = cli("tasks", "--data-dir", shared / "benchmarks", "--json")
    counts = {row["spec"]: row["problems"] for row in result.json}
    assert counts["liveaops"] is counts["omni_math_500"] is None
    for task in CATALOGUE.values():
        if task.hub and not (task.training or task.related or task.own_ids):
            assert counts[task.name] in task.rows
    assert "as expected" not in result.err
    assert counts["omni_math"] <= 4428 - 51
    assert f"omni_math: dropped {4428 - counts['omni_math']} problems" in result.err


def test_golds_are_taken_out_of_their_solutions(shared):
    folder = shared / "benchmarks"
    assert load("gsm8k", folder)[0].gold.answers == ("18",)
    in_math = {p.text: p.gold for p in load("minerva_math_precalculus", folder)}
    shared_problems = [p for p in load("math500", folder) if p.text in in_math]
    assert shared_problems
    assert all(p.gold == in_math[p.text] for p in shared_problems)
    olympiad = [problem.gold for problem in load("olympiadbench", folder)]
    assert sum(gold.multiple for gold in olympiad) == 94
    assert [gold.tolerance for gold in olympiad if gold.tolerance] == [0.1]


def test_related_files_run_only_under_their_own_names(cli, shared):
    folder = ("--data-dir", shared / "benchmarks")
    assert "liveaops_v1" in cli("tasks", "liveaops", *folder).error
    listed = cli("tasks", "liveaops_v1", "omni_math_500_still", *folder, "--json").json
    assert [(row["spec"], row["problems"]) for row in listed] == [
        ("liveaops_v1", 4671),
        ("omni_math_500_still", 500),
    ]


def test_omni_math_needs_its_test_set_or_an_override(tmp_path):
    rows = [{"problem": f"Find the {n}th prime that ends in seven.", "answer": n} for n in (1, 2)]
    write_lines("omni_math.jsonl", rows)
    with pytest.raises(ThinkworthError, match="--allow-overlap"):
        load("omni_math", tmp_path)
    assert len(load("omni_math", tmp_path, allow_overlap=True)) == 2
    write_lines("omni_math_500.jsonl", rows[:1])
    assert [problem.id for problem in load("omni_math", tmp_path)] == ["1"]


def test_past_aime_ends_at_2021(tmp_path, caplog):
    rows = [{"Question": f"Of {year}?", "Answer": 1, "Year": year} for year in (2021, 2022)]
    write_lines("aime_1983_2024.jsonl", rows)
    assert [problem.text for problem in load("aime_train", tmp_path)] == ["Of 2021?"]
    assert "has 1 problems, not 860" in caplog.text


def test_near_duplicates_survive_other_typesetting():
    index = NearIndex(
        [r"Let $x$ be a real number with $\frac{x}{2} = 3$. Find the value of $x^2$."]
    )
    assert index.has_near(
        r"Let \(x\) be a real number with \(\dfrac x 2=3\). Find the value of x^{2}."
    )
    assert not index.has_near("Let $x$ be a real number. Find the least value of $x^2 + 4x$.")


@pytest.fixture
def no_hub(monkeypatch):
    monkeypatch.setattr(hub, "_obstacle", lambda repository: "offline")


def test_the_hub_path_goes_through_datasets_once(shared, no_hub):
    copy = Path("openai/gsm8k")  # datasets takes a folder of this name for the repository
    copy.mkdir(parents=True)
    data = (shared / "benchmarks/gsm8k_test.jsonl.gz").read_bytes()
    (copy / "test.jsonl").write_bytes(gzip.decompress(data))
    config = "{config_name: main, data_files: [{split: test, path: test.jsonl}]}"
    (copy / "README.md").write_text(f"---\nconfigs: [{config}]\n---\n")
    assert load("gsm8k") == load("gsm8k", shared / "benchmarks")
    shutil.rmtree(copy)
    assert len(load("gsm8k")) == 1319


def test_without_the_hub_the_message_names_the_flag(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    command = [*THINKWORTH, "run", "math500", "--model", "m", "--out", "run"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert "--data-dir" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_problem_that_lost_a_backslash_is_sent_as_it_came_with_a_warning(tmp_path, caplog):
    texts = ["Halve $\frac{1}{2}$.", "Solve\neq1: x = 1"]
    write_lines("own.jsonl", [{"problem": text, "answer": 1} for text in texts])
    assert [problem.text for problem in load("own", tmp_path)] == texts
    assert "own: 1 problems, such as 0, hold a control character" in caplog.text


def test_a_suite_goes_without_absent_members_and_says_so(tmp_path, caplog):
    def load_suite():
        return Loader(tmp_path).load_all(resolve(["hmmt"], data_dir=tmp_path))

    with pytest.raises(ThinkworthError, match="holds no hmmt_feb_2025"):
        load_suite()
    write_lines(tmp_path / "hmmt_nov_2025.jsonl", [{"problem": "1 + 1?", "answer": 2}])
    assert [spec.task for spec, _ in load_suite()] == ["hmmt_nov_2025"]
    assert "the suite hmmt goes without hmmt_feb_2026" in caplog.text
