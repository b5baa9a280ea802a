import json
from pathlib import Path

import pytest
from aiohttp import web

from tests.fake_server import Said, seventy_percent
from tests.recorded import learnable, make_run, reply, stored

MODES = """
[terse]
system = "Think in short notes."
temperature = 0.3

[blunt]
base = "short"
prompt = 'Put the answer to {problem} in \\boxed{}'
extra_body = { repetition_penalty = 1.1 }
"""


def generation():
    return json.loads(Path("run/manifest.json").read_text())["generation"]


def by_mode(result):
    return {row["mode"]: row for row in result.json["rows"]}


def test_each_mode_sends_its_own_request_and_the_manifest_has_it(serve, run):
    server = serve()
    Path("modes.toml").write_text(MODES, "utf-8-sig")
    names = ["short", "long", "low", "high", "concise", "native", "terse", "blunt"]
    flags = ("--mode", ",".join(names), "--modes", "modes.toml", "--limit", 1, "--concurrency", 1)
    assert [*by_mode(run(server, *flags))] == names
    bodies = dict(zip(names, server.requests, strict=True))
    assert [bodies[mode].get("reasoning_effort") for mode in names[1:4]] == [None, "low", "high"]
    assert "briefly" in bodies["concise"]["messages"][0]["content"]
    assert "chat_template_kwargs" not in bodies["native"]
    assert (bodies["terse"]["messages"][0]["role"], bodies["terse"]["temperature"]) == (
        "system",
        0.3,
    )
    assert bodies["blunt"]["messages"][0]["content"].endswith("in \\boxed{}")
    assert bodies["blunt"]["chat_template_kwargs"] == {"enable_thinking": False}
    for mode, body in bodies.items():
        (sent,) = generation()["sent"][mode]
        fixed = body.keys() - {"model", "messages", "seed", "max_tokens"}
        assert {name: sent[name] for name in fixed} == {name: body[name] for name in fixed}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (
            ["--family", "qwen3", "--mode", "low"],
            "it can do short, long, concise, native, budget_N",
        ),
        (["--family", "gpt-oss", "--mode", "minimal"], "low, medium, high"),
        (["--family", "plain", "--mode", "budget_64"], "cannot do the mode budget_64"),
        (["--family", "gpt-oss", "--mode", "long,high"], "long and high send the same request"),
        (["--family", "plain", "--mode", "long,native"], "the same request"),
        (["--mode", "budget_64", "--max-tokens", 64], "no room for an answer"),
        (["--mode", "high", "--extra-body", '{"reasoning_effort": "low"}'], "against --mode high"),
        (
            [
                "--mode",
                "both",
                "--extra-body",
                '{"chat_template_kwargs": {"enable_thinking": true}}',
                "--family",
                "qwen3",
            ],
            "the same request",
        ),
    ],
)
def test_what_cannot_be_done_is_refused_before_the_run(serve, run, flags, cause):
    server = serve()
    assert cause in run(server, *flags).error
    assert (server.requests, Path("run").exists()) == ([], False)


@pytest.mark.parametrize(
    ("field", "modes", "cause"),
    [
        ("chat_template_kwargs", "both", "the same request"),
        ("reasoning_effort", "low", "cannot do"),
    ],
)
def test_a_mode_is_not_lost_with_a_refused_field(serve, run, field, modes, cause):
    refusal = {"error": {"message": f"Unrecognized argument: {field}"}}
    server = serve(fault=lambda body: field in body and web.json_response(refusal, status=400))
    assert cause in run(server, "--mode", modes).error


def test_modes_with_one_prompt_are_called_out(play, run):
    assert (
        "long and native give this model the same prompt"
        in run(play("llama"), "--mode", "long,native", "--limit", 1).err
    )


def test_an_effort_in_the_extra_body_replaces_the_familys(serve, run):
    server = serve()
    run(server, "--family", "gpt-oss", "--extra-body", '{"reasoning_effort": "low"}', "--limit", 1)
    assert "high" not in json.dumps([server.requests, generation()["sent"]])


def test_efforts_are_those_that_the_template_knows(serve, run):
    template = (
        "{{ messages[0].content }}{{ reasoning_effort if reasoning_effort in ['low', 'high'] }}"
        "{{ '' if enable_thinking else '<think></think>' }}"
    )
    server = serve(routes={"/props": {"chat_template": template}})
    assert "it can do short, long, low, high," in run(server, "--mode", "medium").error
    run(server, "--mode", "low", "--limit", 1)
    assert server.requests[0]["chat_template_kwargs"]["reasoning_effort"] == "low"


def test_a_resume_refuses_a_changed_mode(serve, run):
    flags, manifest = ("--modes", "modes.toml", "--mode", "terse,low"), Path("run/manifest.json")
    Path("modes.toml").write_text(MODES)
    run(serve(), *flags, "--limit", 1)
    for change, named in [("budget = 99", "budget is 99"), ("base = 'concise'", "hint")]:
        Path("modes.toml").write_text(MODES.replace("[terse]", f"[terse]\n{change}"))
        assert f"terse mode's {named}" in run(serve(), *flags).error
    Path("modes.toml").write_text(MODES)
    manifest.write_text(manifest.read_text().replace('"effort": "low"', '"effort": "high"'))
    assert "low mode's effort is 'low', not 'high'" in run(serve(), *flags).error


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[a]\ntemprature = 1", "temprature"),
        ("[a]\nbase = 'b'\n[b]", "base must be one of"),
        ("[long]\ntop_k = 1", "taken"),
        ("[a]\nprompt = 'Solve'", "{problem}"),
        ('[a]\nprompt = "{problem} \\boxed{}"', "single quotes"),
        ("[a]\nbudget = 0", "budget"),
        ("[a]\nbase = 'short'\nbudget = 9", "does not think"),
        ("[a]\nextra_body = { seed = 1 }", "cannot set seed"),
        ("[a", "not TOML"),
        ("[a]\ntemperature = inf", "finite"),
        ("[a]\nextra_body = { day = 2026-01-01 }", "finite"),
        pytest.param("[a]\nextra_body.x = " + "[" * 9000, "too deeply", id="arrays"),
        pytest.param("[a.extra_body" + ".x" * 900 + "]", "too deeply", id="tables"),
    ],
)
def test_a_faulty_file_of_modes_is_named(serve, run, text, cause):
    Path("modes.toml").write_text(text)
    assert cause in run(serve(), "--modes", "modes.toml").error


def test_a_native_run_says_how_often_the_model_thought(serve, run):
    def script(number, _):
        return seventy_percent(number, True) if number % 4 == 0 else Said("", r"\boxed{0}", 3)

    result = run(serve(script=script), "--mode", "native")
    assert (result.row["thought_share"], "MODE" in result.err) == (0.25, False)
    assert [
        row["thought_share"] for row in run(serve(), "--mode", "both", out="b").json["rows"]
    ] == [0, 1]


def test_costs_are_stored_and_priced(play, run, cli):
    run(play(), "--mode", "short")
    assert all(
        one["prompt_tokens"] > one["cached_tokens"] > 0 <= one["seconds"] for one in stored()
    )
    rows = [reply(n, "long", n < 15, 100 * (n + 1), prompt_tokens=50) for n in range(21)]
    row = cli("report", make_run("priced", rows), "--price", "2,10", "--json").row
    assert (row["median_tokens"], row["p95_tokens"]) == (1100, 2000)
    assert (row["mean_tokens_correct"], row["mean_tokens_wrong"]) == (800, 1850)
    assert row["cost_per_problem"] == pytest.approx((50 * 2 + 1100 * 10) / 1e6)
    assert row["cost_per_correct"] == pytest.approx(row["cost_per_problem"] * 21 / 15)
    assert (
        "leaves out prompts"
        in cli("report", make_run("bare", learnable([1])), "--price", "2,10").err
    )
    assert "IN,OUT" in cli("report", "priced", "--price", "2").error


def test_imported_modes_keep_their_names_in_every_command(cli):
    answers = {"Low": ["0.0", "7", None], "think_1024": ["0", "1", "2"]}
    rows = [
        reply(n, mode, True, 5, response=None, extracted_answer=answer)
        for mode, each in answers.items()
        for n, answer in enumerate(each)
    ]
    low, other = cli("report", make_run("run", rows), "--json", "--html", "page.html").json["rows"]
    assert (low["mode"], low["no_answer"], low["thought_share"]) == ("Low", 1 / 3, None)
    assert (other["mode"], other["accuracy"], low["accuracy"]) == ("think_1024", 1, 1 / 3)
    assert "3 of 3" in cli("show", "run", "--mode", "Low").err
    assert "it has Low, think_1024" in cli("show", "run", "--mode", "high").error
    row = cli("compare", "run", "--mode", "Low,think_1024", "--json").row
    assert (row["mode"], row["accuracy_difference"]) == ("Low to think_1024", pytest.approx(2 / 3))
    assert "two modes" in cli("compare", "run").error


def test_recorded_effort_levels(cli, shared):
    path = shared / "strategies/effort_o3-mini_aime24.jsonl.gz"
    rows = by_mode(cli("score", path, "--out", "run", "--json"))
    assert [*rows] == ["low", "medium", "high"]
    assert [row["accuracy"] for row in rows.values()] == pytest.approx(
        [0.612, 0.798, 0.88], abs=6e-4
    )
    assert [round(row["mean_tokens"]) for row in rows.values()] == [1638, 4992, 10748]


def test_train_refuses_runs_that_were_asked_differently(serve, run, cli):
    run(serve(), "--mode", "both", out="first")
    run(serve(), "--mode", "both", "--prompt", "Do {problem}", out="second")
    assert "prompt is 'Do {problem}'" in cli("train", "first", "second", "--out", "switcher").error
