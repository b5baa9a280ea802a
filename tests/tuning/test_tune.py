import json
import re
from pathlib import Path

import pytest
from pytest import approx

from tests.recorded import learnable, make_run, probed, reply, write_lines
from thinkworth.strategies import tuned_folder
from thinkworth.strategies.builtin.one_mode import OneMode
from thinkworth.strategies.load import load_strategy


@pytest.fixture
def tune(cli):
    def call(rows, *flags):
        if rows:
            make_run("run", rows)
        return cli("tune", "run", "--out", "tuned", *flags)

    return call


def test_the_choice_is_saved_and_replayed_on_other_problems(cli, tune):
    tuning = tune(probed(range(500)), "--json").json
    chosen = tuning["chosen"]
    assert chosen["strategy"].startswith("confidence=")
    assert (chosen["loss"] <= 0.01, chosen["saved"] > 0.25) == (True, True)
    assert tuning["rows"][0]["strategy"] == "long"
    record = json.loads(Path("tuned/strategy.json").read_text())
    assert (record["format_version"], record["strategy"]["name"]) == (2, "early_exit")
    assert str(load_strategy("tuned").strategy) == chosen["strategy"]

    make_run("other", probed(range(490, 550)))
    rows = cli("replay", "other", "--strategy", "tuned", "--strategy", chosen["strategy"], "--json")
    folder, spelled, _ = rows.json["rows"]
    assert (folder["problems"], folder["mean_tokens"]) == (50, spelled["mean_tokens"])
    assert re.fullmatch(r"Use confidence=[\d.]+\+loop: .*\.", tuning["advice"])


def test_a_model_that_is_sure_and_wrong_is_not_believed(tune):
    chosen = tune(probed(range(400), misleads=0.3), "--json").json["chosen"]
    assert chosen["loss"] <= 0.01
    assert chosen["saved"] < 0.15


def test_too_few_problems_keep_the_baseline_and_say_how_many_it_takes(tune):
    tuning = tune(probed(range(40)), "--json").json
    assert (tuning["chosen"]["strategy"], tuning["chosen"]["saved"]) == ("long", 0)
    assert f"about {tuning['problems_needed']} problems" in tuning["advice"]


def test_as_many_problems_as_were_asked_for_are_enough(cli, tune):
    needed = tune(probed(range(40)), "--json").json["problems_needed"]
    make_run("more", probed(range(needed)))
    assert cli("tune", "more", "--out", "again", "--json").json["chosen"]["strategy"] != "long"


def test_a_looser_goal_or_less_confidence_saves_more(tune):
    make_run("run", probed(range(150), misleads=0.03))
    goals = ([], ["--max-accuracy-loss", 0.03, "--confidence", 0.5], ["--max-accuracy-loss", 0.4])
    saved = [tune(None, "--json", *goal).json["chosen"]["saved"] for goal in goals]
    assert saved[0] < saved[1] < saved[2]


def test_a_token_budget_alone_or_with_a_loss(tune):
    make_run("run", probed(range(300)))
    both = tune(None, "--token-budget", 1400, "--max-accuracy-loss", 0.01, "--json")
    assert (both.status, Path("tuned").exists()) == (1, False)
    assert "cannot be met" in both.json["advice"]
    chosen = tune(None, "--token-budget", 1400, "--json").json["chosen"]
    assert chosen["mean_tokens"] <= 1400
    assert re.fullmatch(r"confidence=.*\+budget=.*", chosen["strategy"])


def test_a_switcher_is_one_of_the_candidates(cli, tune):
    chosen = tune(learnable(range(400)), "--json").json["chosen"]
    assert (chosen["strategy"], chosen["saved"] > 0.5) == ("switcher", True)
    assert {path.suffix for path in Path("tuned").rglob("*.*")} == {".json", ".safetensors"}
    make_run("other", learnable(range(400, 430)))
    row = cli("replay", "other", "--strategy", "tuned", "--json").json["rows"][0]
    assert (row["loss"], row["saved"] > 0.5) == (0, True)


def test_effort_levels_against_the_highest(tune):
    sizes = {"low": 100, "medium": 400, "high": 900}
    rows = [
        reply(number, mode, mode != "low" or number % 5, tokens)
        for number in range(300)
        for mode, tokens in sizes.items()
    ]
    assert "--against" in tune(rows).error
    assert tune(None, "--against", "high", "--json").json["chosen"]["strategy"] == "medium"


def test_a_failed_save_leaves_the_old_folder_and_a_strangers_is_refused(cli, tune, monkeypatch):
    tune(probed(range(30)))
    before = Path("tuned/strategy.json").read_bytes()
    with monkeypatch.context() as patched:
        patched.setattr(tuned_folder.msgspec.json, "format", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            tune(None, "--max-accuracy-loss", 0.5)
    assert Path("tuned/strategy.json").read_bytes() == before
    assert "holds other files" in cli("tune", "run", "--out", "run").error

    Path("tuned/strategy.json").write_text('{"format_version": 9}')
    assert "upgrade thinkworth" in cli("replay", "run", "--strategy", "tuned").error


def test_a_mode_whose_name_spells_a_strategy_is_saved_as_that_mode(cli, tune):
    def rows(numbers):
        sizes = {"long": 900, "budget=512": 100}
        return [reply(n, mode, True, tokens) for n in numbers for mode, tokens in sizes.items()]

    assert tune(rows(range(300)), "--json").json["chosen"]["strategy"] == "budget=512"
    assert load_strategy("tuned").strategy == OneMode("budget=512")
    make_run("other", rows(range(300, 310)))
    assert cli("replay", "other", "--strategy", "tuned", "--json").json["rows"][0]["saved"] > 0.8


def test_with_no_golds_the_goal_is_the_share_of_changed_answers(cli, tune):
    rows = [row | {"gold": None} for row in probed(range(200), samples=2)]
    tuning = tune(rows, "--json").json
    chosen = tuning["chosen"]
    assert (tuning["goal"]["max_changed"], chosen["saved"] > 0.25) == (0.02, True)
    assert (chosen["accuracy"], chosen["loss"], chosen["worst_loss"]) == (None, None, None)
    assert chosen["changed"] <= 0.02
    assert "--max-changed" in tune(None, "--max-accuracy-loss", 0.01).error


def test_bare_answers_are_chosen_only_when_they_are_asked_for(tune):
    make_run("run", probed(range(400)))
    usual, bare = (tune(None, "--json", *flag).json["chosen"] for flag in ([], ["--answer-only"]))
    assert ("skip_write_up" in usual["strategy"], usual["write_up_skipped"]) == (False, approx(0))
    assert ("skip_write_up" in bare["strategy"], bare["saved"] > usual["saved"]) == (True, True)


def test_with_a_price_the_bill_is_what_must_fall(tune):
    make_run("run", probed(range(400)))
    cached = tune(None, "--price", "1,2,0.01", "--json").json["chosen"]
    assert (cached["strategy"] != "long", cached["cost_saved"] > 0.2) == (True, True)
    assert tune(None, "--price", "1,2", "--json").json["chosen"]["strategy"] == "long"


@pytest.mark.parametrize("count", range(230, 280, 10))
def test_a_choice_is_advised_only_with_a_saving_to_show(tune, count):
    tuning = tune(probed(range(count)), "--json").json
    assert tuning["advice"].startswith("Use") == (tuning["chosen"]["saved"] > 0.1)


def test_a_mode_that_beats_the_choice_but_cannot_be_promised_is_named(tune):
    cut = {"response": "<think>Hm", "finish_reason": "length"}
    rows = [reply(n, "long", True, 900, **(cut if n < 20 else {})) for n in range(300)]
    rows += [reply(n, "short", n >= 15, 100) for n in range(300)]
    tuning = tune(rows, "--json").json
    assert tuning["chosen"]["strategy"] == "long"
    assert re.match(r"Consider short: .* --max-tokens", tuning["advice"])


def test_a_run_with_nothing_cheaper_to_try_is_told_what_to_add(tune):
    rows = [reply(n, "long", True, 100, response=None, extracted_answer=n) for n in range(5)]
    advice = tune(rows, "--json").json["recommendation"]
    assert "add --probes or more modes" in str(advice)


def test_a_replay_under_other_settings_than_those_tuned_on_says_so(cli, play, run):
    server = play()
    run(server, "--probes", "--temperature", 0.1)
    cli("tune", "run", "--max-changed", 0.3, "--out", "tuned")
    write_lines("other.jsonl", [{"problem": "Another problem, #41", "answer": 42}])
    run(server, "--probes", "--temperature", 1, spec="other.jsonl", out="other")
    said = cli("replay", "other", "--strategy", "tuned").err
    assert "tuned under other settings: here long mode's temperature is 1.0, not 0.1" in said


def test_a_switcher_of_another_model_is_pointed_out(cli):
    cli("train", make_run("seen", learnable(range(30))), "--out", "switcher")
    make_run("run", learnable(range(30, 40)), model="other")
    assert "trained on fake, not other" in cli("replay", "run", "--strategy", "switcher").err
