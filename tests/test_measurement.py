"""A promise holds only under the settings that it was measured with."""

import pytest
from msgspec.structs import replace

from tests.recorded import learnable, make_run
from thinkworth import ThinkworthError
from thinkworth.backends.keys import without_keys
from thinkworth.measurement import Measurement
from thinkworth.runs.folder import Run
from thinkworth.runs.pooling import pooled_measurement
from thinkworth.thinking.modes import ModeSettings, Overrides, Sampling, Switch

COLD = ModeSettings(sampling=Sampling(temperature=0.1), system="Be careful.")
TUNED = Measurement("m", {"root": "/a"}, step=3, modes={"long": COLD}, max_tokens=(4096,), cue="A:")


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--temperature", 0.1], "long mode's temperature is 0.1, not 0.6"),
        (["--prompt", "Solve {problem}"], "prompt"),
        (["--system", "Hi"], "system"),
        (["--max-tokens", 4096], "max_tokens is 4096, not 32768"),
        (["--thinking", "whole"], "policies is whole, not auto"),
        (["--step", 2], "step is 2, not 1"),
        (["--extra-body", '{"repetition_penalty": 1.1}'], "extra_body"),
    ],
)
def test_runs_that_were_measured_in_different_ways_are_not_pooled(serve, run, flags, named):
    server = serve()
    run(server, "--limit", 1, "--step", 1, out="a")
    run(server, "--limit", 1, *flags, out="b")
    with pytest.raises(ThinkworthError, match=named):
        pooled_measurement([Run("a"), Run("b")], "fake")


def test_other_weights_are_not_pooled(serve, run):
    for name in "ab":
        run(serve(listing={"root": f"/checkpoints/{name}"}), "--limit", 1, out=name)
    with pytest.raises(ThinkworthError, match="/checkpoints/b"):
        pooled_measurement([Run("a"), Run("b")], "fake")


def test_other_seeds_other_modes_and_imported_replies_are_pooled(serve, run):
    server = serve()
    run(server, "--limit", 1, out="a")
    run(server, "--limit", 1, "--seed", 1, "--mode", "both", out="b")
    runs = [Run(make_run("imported", learnable(range(2)))), Run("a"), Run("b")]
    pooled = pooled_measurement(runs, "fake")
    assert (set(pooled.modes), pooled.max_tokens) == ({"short", "long"}, (32768,))


def test_a_tuned_folder_supplies_what_was_not_asked_for_but_not_the_servers_switch():
    offered = ModeSettings(switch=Switch(hint=" /think"))
    settled = TUNED.apply_to(Measurement("m", modes={"long": offered}), "folder")
    assert settled.modes["long"] == replace(COLD, switch=offered.switch)
    assert (settled.max_tokens, settled.cue) == ((4096,), "A:")


@pytest.mark.parametrize(
    ("asked", "options", "named"),
    [
        ({}, {"flags": Overrides(sampling={"temperature": 0.6})}, "temperature is 0.6, not 0.1"),
        ({}, {"defined": ["long"]}, "system is None"),
        ({"max_tokens": (512,)}, {}, "max_tokens is 512, not 4096"),
        ({"cue": "B:"}, {"same_weights": True}, "cue is 'B:'"),
        ({"model": "other"}, {}, "model is 'other'.*--same-weights"),
        ({"checkpoint": {"root": "/b"}}, {}, "'/b', not '/a'.*--same-weights"),
        ({"step": 4}, {}, "step is 4"),
    ],
)
def test_what_contradicts_a_tuned_folder_is_refused(asked, options, named):
    asked = replace(Measurement("m", modes={"long": ModeSettings()}), **asked)
    with pytest.raises(ThinkworthError, match=named):
        TUNED.apply_to(asked, "folder", **options)


def test_a_budget_follows_the_long_mode_that_it_was_tuned_on():
    asked = Measurement("m", modes={"budget_64": ModeSettings(budget=64)})
    assert TUNED.apply_to(asked, "folder").modes["budget_64"] == replace(COLD, budget=64)
    with pytest.raises(ThinkworthError, match="budget_64 mode's temperature is 1, not"):
        TUNED.apply_to(asked, "folder", flags=Overrides(sampling={"temperature": 1}))


def test_a_copy_of_the_weights_and_flags_that_agree_are_accepted():
    asked = Measurement("copy", {"root": "/b"}, modes={"long": ModeSettings()})
    flags = Overrides(sampling={"temperature": 0.1})
    assert TUNED.apply_to(asked, "folder", flags=flags, same_weights=True).modes["long"] == COLD


def test_a_key_that_was_not_stored_must_be_given_again():
    fields = {"api_key": "secret", "top_k": 5}
    tuned = replace(TUNED, extra_body=without_keys(fields))
    with pytest.raises(ThinkworthError, match="pass it again"):
        tuned.apply_to(Measurement("m"), "folder")
    assert tuned.apply_to(Measurement("m", extra_body=fields), "folder").extra_body == fields
