import pytest

from thinkworth.errors import ThinkworthError
from thinkworth.thinking.detection import detect
from thinkworth.thinking.families import FAMILIES, family_named
from thinkworth.thinking.markers import GEMMA, KIMI, MISTRAL, THINK, markers_in
from thinkworth.thinking.modes import Sampling
from thinkworth.thinking.steering import Steering
from thinkworth.thinking.template import Template

ASK = [{"role": "user", "content": "Q"}]
TURNS = "{% for m in messages %}[{{ m.content }}]{% endfor %}"


@pytest.mark.parametrize(
    ("model", "family"),
    [
        ("deepseek-ai/DeepSeek-R1-Distill-Qwen-1.5B", "r1"),
        ("deepseek-ai/DeepSeek-V3.1", "deepseek-v3"),
        ("Qwen/Qwen3-8B", "qwen3"),
        ("Qwen/Qwen3-4B-Thinking-2507", "qwen3-thinking"),
        ("Qwen/Qwen3.5-27B", "qwen3.5"),
        ("Qwen/QwQ-32B", "qwq"),
        ("allenai/Olmo-3-7B-Think", "olmo-think"),
        ("openai/gpt-oss-20b", "gpt-oss"),
        ("mistralai/Mistral-Medium-3.5-128B", "mistral"),
        ("MiniMaxAI/MiniMax-M3", "minimax-m3"),
        ("mistralai/mistral-medium-3.5", "generic"),  # a hosted service has its own switch
        ("checkpoint-1200", "generic"),
    ],
)
def test_without_a_template_the_name_decides(model, family):
    assert detect(model, None).name == family


@pytest.mark.parametrize(
    ("ending", "family", "long", "short_prompt"),
    [
        ("", "plain", "unknown", "[Q\n\nGive the final answer only, with no working.]"),
        ("<think>{{ '\n' }}", "always", "open", "[Q]<think>\n\n</think>\n\n"),
        ("{# <think></think> #}", "always", "unknown", "[Q]<think>\n\n</think>\n\n"),
        (
            "{{ '' if enable_thinking else '<think></think>' }}",
            "hybrid",
            "unknown",
            "[Q]<think></think>",
        ),
        ("{{ '<think>' if thinking else '</think>' }}", "hybrid", "open", "[Q]</think>"),
        ("<seed:x>◁think▷", "always", "open", "[Q]<seed:x>◁think▷\n\n◁/think▷\n\n"),
    ],
)
def test_an_unknown_template_is_judged_by_what_it_renders(ending, family, long, short_prompt):
    template = Template(TURNS + ending)
    steering = Steering(detect("checkpoint-1200", template), template)
    assert steering.family.name == family
    assert steering.opening(steering.family.modes["long"]).trace == long
    assert steering.opening(steering.family.modes["short"]).trace == "closed"
    assert steering.prompt(ASK, steering.family.modes["short"]) == short_prompt


def test_the_template_outranks_a_misleading_name():
    assert detect("Qwen3-8B", Template(TURNS + "<｜Assistant｜><think>{# </think> #}")).name == "r1"


def test_a_copy_of_r1s_template_that_closes_the_trace_is_not_closed_twice():
    template = Template(TURNS + "<｜Assistant｜><think>{{ '' if enable_thinking else '</think>' }}")
    steering = Steering(detect("x", template), template)
    assert steering.opening(steering.family.modes["short"]) == ("", "closed")
    assert steering.opening(steering.family.modes["long"]) == ("", "open")


def test_a_raw_prompt_without_a_template_names_the_flag():
    steering = Steering(family_named("olmo-think"), None)
    assert steering.opening(steering.family.modes["long"]).trace == "open"
    with pytest.raises(ThinkworthError, match="--tokenizer"):
        steering.opening(steering.family.modes["short"])


def test_a_template_cannot_reach_python():
    with pytest.raises(ThinkworthError, match="unsafe"):
        Template("{{ messages.__class__.__mro__ }}").render(ASK, {})


def test_an_unknown_family_gets_the_nearest():
    with pytest.raises(ThinkworthError, match="did you mean qwq"):
        family_named("qwg")


@pytest.mark.parametrize(
    ("model", "markers", "long", "short"),
    [
        ("zai-org/GLM-5.2", THINK, {"enable_thinking": True}, {"enable_thinking": False}),
        ("zai-org/GLM-5.3", THINK, {"enable_thinking": True}, {"reasoning_effort": "low"}),
        ("deepseek-ai/DeepSeek-V4-Pro", THINK, {"thinking": True}, {"thinking": False}),
        (
            "deepseek-ai/DeepSeek-V4.1-Flash",
            THINK,
            {"enable_thinking": True},
            {"enable_thinking": False},
        ),
        ("moonshotai/Kimi-K2.5", THINK, {"thinking": True}, {"thinking": False}),
        ("moonshotai/Kimi-K3", KIMI, {"thinking": True}, {"thinking": False}),
        ("google/gemma-4-31B-it", GEMMA, {"enable_thinking": True}, {"enable_thinking": False}),
        (
            "Mistral-Large-4-1T-A52B",
            MISTRAL,
            {"reasoning_effort": "high"},
            {"reasoning_effort": "low"},
        ),
    ],
)
def test_generations_of_a_family_differ(model, markers, long, short):
    family = detect(model, None)
    assert family.markers == markers
    assert [family.modes[mode].switch.kwargs for mode in ("long", "short")] == [long, short]


@pytest.mark.parametrize(
    ("model", "sampling"),
    [
        ("google/gemma-4-E4B-it", Sampling(1.0, 0.95, 64)),
        ("nvidia/NVIDIA-Nemotron-3-Super-120B", Sampling(1.0, 0.95)),
        ("nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B", Sampling(1.0, 1.0)),
        ("deepseek-ai/DeepSeek-V3.1", Sampling()),
        ("deepseek-ai/DeepSeek-V3.2", Sampling(1.0, 0.95)),
        ("deepseek-ai/DeepSeek-V4-Flash", Sampling(1.0, 1.0)),
        ("moonshotai/Kimi-K2-Thinking", Sampling(1.0, 0.95)),
    ],
)
def test_sampling_is_the_model_cards(model, sampling):
    assert detect(model, None).modes["long"].sampling == sampling


def test_a_models_name_as_the_family_brings_its_sampling():
    assert family_named("DeepSeek-V4").modes["long"].sampling == Sampling(1.0, 1.0)
    assert family_named("glm").modes["short"].switch.kwargs == {"enable_thinking": False}


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_the_grader_knows_every_familys_markers(family):
    assert markers_in("?".join(family.markers[:2])) == [family.markers]
