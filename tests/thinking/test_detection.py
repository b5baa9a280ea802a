"""Small templates, each of a kind that real models have."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest

from thinkworth.errors import ThinkworthError
from thinkworth.records import Ending, Reply
from thinkworth.thinking.detection import detect
from thinkworth.thinking.families import family_named
from thinkworth.thinking.markers import APRIEL, COHERE, KIMI, MARKERS, MISTRAL, THINK, Markers
from thinkworth.thinking.modes import EFFORTS, Sampling
from thinkworth.thinking.steering import ANY_QUESTION, Steering
from thinkworth.thinking.template import Template
from thinkworth.thinking.trace import split
from thinkworth.thinking.transcript import CONTENT, Transcript

TURNS = "{% for m in messages %}({{ m.content }}){% endfor %}"
STRIPS = "{% for m in messages %}({{ m.content.split('</think>')[-1] }}){% endfor %}"


def writes(opener, closer):
    """Earlier turns with their traces."""
    return (
        "{% for m in messages %}{% if m.reasoning_content %}"
        f"{opener}{{{{ m.reasoning_content }}}}{closer}"
        "{% endif %}{{ m.content }}{% endfor %}"
    )


def opens_if(condition, opener="<think>", closer="</think>"):
    return f"{TURNS}{opener}{{% if not ({condition}) %}}{closer}{{% endif %}}"


def takes(levels, default):
    return (
        f"{{% set e = reasoning_effort | default({default!r}) %}}"
        f"{{% if e not in {levels!r} %}}{{{{ raise_exception('no such effort') }}}}{{% endif %}}"
        "effort={{ e }}"
    )


def steer(source, model="checkpoint-1200"):
    template = Template(source)
    return Steering(detect(model, template), template)


def switches(steering):
    return [steering.family.modes[mode].switch.kwargs for mode in ("long", "short")]


def levels(steering):
    return [level for level in EFFORTS if level in steering.family.modes]


@pytest.mark.parametrize(
    ("condition", "name", "on", "off"),
    [
        ("enable_thinking", "enable_thinking", True, False),
        ("thinking or enable_thinking", "enable_thinking", True, False),
        ("thinking", "thinking", True, False),
        ("reasoning is not false", "reasoning", True, False),
        ("not disable_reasoning", "disable_reasoning", False, True),
        ("use_deep_thinking", "use_deep_thinking", True, False),
        ("thinking_mode == 'enabled'", "thinking_mode", "enabled", "disabled"),
        ("thinking_mode != 'chat'", "thinking_mode", "thinking", "chat"),
        ("reasoning_effort != 'none'", "reasoning_effort", "high", "none"),
        ("reasoning_effort == 'high'", "reasoning_effort", "high", "none"),
        ("reasoning_effort != 'no_think'", "reasoning_effort", "high", "no_think"),
        ("reasoning_effort != 'low'", "reasoning_effort", "high", "low"),
        ("thinking_budget | default(0) != 0", "thinking_budget", -1, 0),
    ],
)
def test_the_switch_is_what_closes_the_trace(condition, name, on, off):
    steering = steer(opens_if(condition))
    assert (steering.family.name, switches(steering)) == ("hybrid", [{name: on}, {name: off}])
    assert steering.opening(steering.family.modes["long"]) == ("", "open")
    assert steering.opening(steering.family.modes["short"]) == ("", "closed")


def test_a_budget_of_zero_is_a_switch():
    assert switches(steer(opens_if("thinking_budget != 0"))) == [{}, {"thinking_budget": 0}]


def test_an_option_that_does_not_touch_the_trace_is_no_switch():
    source = f"{{{{ 'Be fair.' if give_reasons }}}}{TURNS}"
    assert steer(source).family.name == "plain"


def test_servers_get_only_efforts_that_they_know():
    short = steer(opens_if("reasoning_effort != 'no_think'")).family.modes["short"]
    assert short.switch.effort is None


@pytest.mark.parametrize(
    ("settings", "short", "offered"),
    [
        (takes(["none", "high"], "none"), "none", ["high"]),
        (takes(["low", "medium", "high"], "high"), "low", ["low", "medium", "high"]),
        ("{{ reasoning_effort | default('none') }}", "none", ["low", "medium", "high"]),
        ("{{ reasoning_effort | default('medium') }}", "low", ["low", "medium", "high"]),
    ],
)
@pytest.mark.parametrize(("markers", "name"), [(MISTRAL, "mistral"), (COHERE, None)])
def test_an_effort_in_the_system_turn_is_the_switch(settings, short, offered, markers, name):
    steering = steer(settings + writes(*markers[:2]))
    family = steering.family
    assert family.name == (name or ("hybrid" if short == "none" else "effort"))
    assert switches(steering) == [{"reasoning_effort": "high"}, {"reasoning_effort": short}]
    assert (levels(steering), family.markers) == (offered, markers)
    assert steering.opening(family.modes["short"]).suffix == ""


def test_a_default_above_our_levels_stays_long_mode():
    steering = steer(
        "[gMASK]{{ reasoning_effort if reasoning_effort in ['low', 'high'] else 'max' }}"
        f"{TURNS}<think>"
    )
    modes = steering.family.modes
    prompts = [steering.prompt(ANY_QUESTION, modes[mode]) for mode in ("long", "short")]
    assert prompts == ["[gMASK]max(?)<think>", "[gMASK]low(?)<think>"]
    assert (steering.family.name, levels(steering)) == ("glm", ["low", "high"])


@pytest.mark.parametrize(
    ("effort", "offered"),
    [
        ("{{ {'minimal': 1, 'low': 1, 'medium': 2, 'high': 2}[reasoning_effort] }}", "low high"),
        ("{{ 'Hurry.' if reasoning_effort | default('high') == 'low' }}", "low high"),
        ("{{ thinking_effort if thinking_effort in ['low', 'high'] }}", "low high"),
        ("{{ 'Hurry.' if low_effort }}", "low"),
        ("{# reasoning_effort 'low' #}", ""),
    ],
)
def test_only_levels_that_render_apart_are_offered(effort, offered):
    steering = steer(effort + opens_if("enable_thinking"))
    assert levels(steering) == offered.split()
    prompts = {steering.prompt(ANY_QUESTION, steering.family.modes[n]) for n in offered.split()}
    assert len(prompts) == len(offered.split())


def test_a_signature_does_not_outrank_the_rendering():
    steering = steer("{# thinking is defined #}<｜Assistant｜>" + opens_if("enable_thinking"))
    assert steering.family.name == "deepseek-v3"
    assert switches(steering) == [{"enable_thinking": True}, {"enable_thinking": False}]


def test_a_signatures_switch_that_works_is_kept_for_earlier_runs():
    source = "{# thinking is defined #}<｜Assistant｜>" + opens_if("thinking or enable_thinking")
    assert switches(steer(source)) == [{"thinking": True}, {"thinking": False}]


def test_a_named_familys_dead_switch_gives_way_to_a_closed_trace():
    steering = steer(TURNS, "Qwen3-8B")
    assert steering.opening(steering.family.modes["short"]).suffix == "<think>\n\n</think>\n\n"


@pytest.mark.parametrize(
    ("source", "model", "family"),
    [
        (STRIPS, "checkpoint-1200", "plain"),
        (STRIPS, "LiquidAI/LFM2.5-1.2B-Instruct", "plain"),
        (STRIPS, "LiquidAI/LFM2.5-1.2B-Thinking", "always"),
        (STRIPS, "/thinking/models/acme/small", "plain"),
        (STRIPS, "Qwen/QwQ-32B", "always"),
        (STRIPS + "<｜Assistant｜>", "checkpoint-1200", "r1"),
        (writes(*THINK[:2]), "checkpoint-1200", "always"),
        (writes(*THINK[:2]), "acme-7B-Instruct", "plain"),
        (writes(*THINK[:2]) + "<think>", "acme-7B-Instruct", "always"),
        (writes(*THINK[:2]) + "{# last_query_index #}", "checkpoint-1200", "plain"),
        (writes(*THINK[:2]) + "{# last_query_index #}", "Qwen3-4B-Thinking-2507", "qwen3-thinking"),
        (writes(*THINK[:2]) + "{# last_query_index #}<think>", "checkpoint-1200", "qwen3-thinking"),
        (TURNS + "<think></think>", "checkpoint-1200", "plain"),
        (TURNS, "acme-reasoning-sft", "plain"),
        (TURNS, "MiniMaxAI/MiniMax-M1-80k", "always"),
    ],
)
def test_tidying_earlier_traces_does_not_make_a_thinker(source, model, family):
    assert steer(source, model).family.name == family


UNSEEN = [
    Markers("<acme:think>", "</acme:think>"),
    Markers("<|BEGIN_REASONING|>", "<|END_REASONING|>"),
]


@pytest.mark.parametrize("markers", [*MARKERS, APRIEL, *UNSEEN])
@pytest.mark.parametrize("shown", ["prefilled", "asked for", "written"])
def test_markers_are_found_and_their_trace_can_be_closed_and_graded(markers, shown):
    opener, closer, _ = markers
    source = {
        "prefilled": TURNS + opener,
        "asked for": f"Reason between {opener} and {closer}, please.{TURNS}",
        "written": writes(*markers[:2]),
    }[shown]
    steering = steer(source)
    assert (steering.family.thinks, steering.family.markers) == (True, markers)
    assert steering.opening(steering.family.modes["short"]).trace == "closed"

    state = steering.opening(steering.family.modes["long"]).trace
    transcript = Transcript(steering.family.markers, opened=state == "open")
    transcript.add("reasoning", "Perhaps 8.")
    transcript.end_request()
    assert transcript.thinking
    transcript.close()
    assert not transcript.thinking
    transcript.add(CONTENT, "It is 7.")
    parts = split(Reply("m", "t", "0", "long", 0, transcript.text, prompt_trace=state))
    assert (parts.final.strip(), parts.ending, parts.thought) == ("It is 7.", Ending.OUTSIDE, True)


def test_markers_that_the_grader_lacks_are_warned_of(caplog):
    assert steer(writes("<ponder>", "</ponder>")).family.name == "plain"
    assert "'</ponder>', which is no marker that the grader knows" in caplog.text


def test_a_plain_template_that_prints_lists_is_not_warned_of(caplog):
    assert steer(TURNS).family.name == "plain"
    assert not caplog.text


def test_a_family_that_the_user_names_takes_the_templates_markers():
    template = Template(opens_if("thinking", *KIMI[:2]))
    assert Steering(family_named("kimi"), template).family.markers == KIMI


def test_a_template_that_cannot_render_says_why():
    with pytest.raises(ThinkworthError, match="needs an image"):
        steer("{{ raise_exception('needs an image') }}")


def test_sampling_follows_the_model_and_the_name_of_its_family_stays():
    family = steer(opens_if("thinking"), "moonshotai/Kimi-K2.5").family
    assert (family.name, family.markers) == ("hybrid", THINK)
    assert [family.modes[mode].sampling for mode in ("long", "short")] == [Sampling(1), Sampling()]
    student = "<|im_start|>{# enable_thinking is false #}" + opens_if("enable_thinking")
    assert steer(student, "DeepSeek-V4-Distill").family.modes["long"].sampling == Sampling(top_k=20)


def test_a_run_sends_the_switch_that_was_found(run, serve, tmp_path):
    (tmp_path / "words").mkdir()
    config = {"chat_template": takes(["none", "high"], "none") + writes(*MISTRAL[:2])}
    (tmp_path / "words" / "tokenizer_config.json").write_text(json.dumps(config))
    server = serve(listing={"owned_by": "sglang"})
    result = run(server, "--tokenizer", "words", "--mode", "both", "--samples", "1")
    assert len(result.json["rows"]) == 2
    sent = {(body["reasoning_effort"], body["skip_special_tokens"]) for body in server.requests}
    assert sent == {("none", False), ("high", False)}


@pytest.mark.parametrize(
    ("file", "family", "short"),
    [
        ("mistral_medium_3_5", "mistral", {"reasoning_effort": "none"}),
        ("mistral_large_4", "mistral", {"reasoning_effort": "low"}),
        ("glm5_2", "glm", {"enable_thinking": False}),
        ("glm5_3", "glm", {"reasoning_effort": "low"}),
        ("deepseekv3_v5", "deepseek-v3", {"thinking": False}),
        ("deepseekv4_1_flash", "deepseek-v3", {"enable_thinking": False}),
        ("inkling", "hybrid", {"reasoning_effort": "none"}),
        ("muse_glimmer", "effort", {"reasoning_strength": "low"}),
        ("qwen3_thinking_2507", "qwen3-thinking", {"enable_thinking": False}),
        ("qwen3_instruct_2507_v2", "plain", {}),
        ("lfm2_v3", "plain", {}),
    ],
)
def test_real_templates(file, family, short):
    if (trl := find_spec("trl")) is None:
        pytest.skip("needs trl, which ships real models' chat templates")
    path = Path(trl.origin).parent / "chat_templates" / f"{file}.jinja"
    if not path.is_file():
        pytest.skip(f"this version of trl lacks {path.name}")
    steering = steer(path.read_text("utf-8"))
    assert (steering.family.name, switches(steering)[1]) == (family, short)
