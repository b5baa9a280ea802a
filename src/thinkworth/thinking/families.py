"""Model families, as data: how each is told to think or not, and how it should be sampled."""

import difflib
import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from thinkworth.errors import ThinkworthError
from thinkworth.records import Mode
from thinkworth.thinking.markers import GEMMA, HARMONY, KIMI, MINIMAX, MISTRAL, SEED, THINK, Markers
from thinkworth.thinking.modes import BRIEFLY, EFFORTS, ModeSettings, Sampling, Switch
from thinkworth.thinking.template import Template

Modes = dict[str, ModeSettings]


class Family(Struct, frozen=True):
    name: str
    modes: Modes
    """Its short mode, its long mode and any effort levels."""
    name_pattern: str = ""
    """A pattern for the names of its models."""
    signature: tuple[str, ...] = ()
    """Texts that its chat template contains. One that starts with ``!`` must be absent."""
    opens: bool = False
    """Its long prompt ends with the opener. The template overrides this, where there is one."""
    thinks: bool = True
    markers: Markers = THINK
    cutoff: str = ""
    """What its makers write before the closer, to end a trace early."""
    closes_when_sure: bool = False
    """After a probe's answer it closes the trace, unless it is unsure."""
    template: Template | None = None
    """This stands in for the model's own template, where that cannot be had."""
    must_open: bool = False
    """Its signature also fits a model that does not think, whose prompt opens no trace."""

    def all_modes(self) -> Modes:
        """Return its modes, and the two that any model can do."""
        long = self.modes[Mode.LONG]
        concise = replace(long, switch=replace(long.switch, hint=long.switch.hint + BRIEFLY))
        return self.modes | {
            "concise": concise,
            "native": replace(long, switch=Switch(), thinks=None),
        }


def _modes(
    on: Switch, off: Switch, sampling: Sampling, sampling_off: Sampling | None = None
) -> Modes:
    short = ModeSettings(off, sampling_off or sampling, thinks=False)
    return {"short": short, "long": ModeSettings(on, sampling)}


def _switch(name: str, on: Sampling, off: Sampling | None = None) -> Modes:
    return _modes(Switch({name: True}), Switch({name: False}), on, off)


def _always(sampling: Sampling) -> Modes:
    # llama.cpp's copies of some of these templates close the trace unless the flag is on.
    on, off = ({"enable_thinking": value} for value in (True, False))
    return _modes(Switch(on), Switch(off, close=True), sampling)


def _efforts(levels: Sequence[str], sampling: Sampling) -> Modes:
    """For a model that always thinks, short is its lowest effort and long is its highest."""
    base = ModeSettings(sampling=sampling)
    modes = {level: base.with_effort(level, in_template=True) for level in levels}
    return {"short": replace(modes[levels[0]], thinks=False), "long": modes[levels[-1]], **modes}


def _effort(level: str) -> Switch:
    return Switch({"reasoning_effort": level}, level)


def _chatml(default_system: str, end: str) -> Template:
    system = f"<|im_start|>system\n{default_system}<|im_end|>\n" if default_system else ""
    return Template(
        f"{{% if messages[0].role != 'system' %}}{system}{{% endif %}}"
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
        f"<|im_start|>assistant{{{{ {end!r} }}}}"
    )


_R1_TEMPLATE = Template(
    "{{ bos_token }}{% for m in messages %}{% if m.role == 'user' %}<｜User｜>{{ m.content }}"
    "{% elif m.role == 'assistant' %}<｜Assistant｜>{{ m.content.split('</think>')[-1] }}"
    "<｜end▁of▁sentence｜>{% else %}{{ m.content }}{% endif %}{% endfor %}"
    "<｜Assistant｜><think>{{ '\\n' }}",
    bos="<｜begin▁of▁sentence｜>",
)
_USUAL, _WARM = Sampling(), Sampling(1.0)
_QWEN, _QWEN_OFF = Sampling(top_k=20), Sampling(0.7, 0.8, 20)
_QWEN_CUTOFF = (
    "\n\nConsidering the limited time by the user, I have to give the solution based on the "
    "thinking directly now."
)
_HYBRID = _switch("enable_thinking", _USUAL)
_WARM_LONG = replace(_HYBRID["long"], sampling=_WARM)

HYBRID = Family("hybrid", _HYBRID)
ALWAYS = Family("always", _always(_USUAL))
EFFORT = Family("effort", _efforts(("low", "medium", "high"), _USUAL))
_DIRECT = ModeSettings(
    Switch(hint="\n\nGive the final answer only, with no working."),
    thinks=False,
    prompt="{problem}\n\nPut your final answer within \\boxed{}.",
)
PLAIN = Family("plain", {"short": _DIRECT, "long": ModeSettings()}, thinks=False)
# Nothing is known of such a model, so any switch is sent, and the run checks its replies.
GENERIC = Family(
    "generic",
    _HYBRID | {level: _HYBRID["long"].with_effort(level, in_template=False) for level in EFFORTS},
)

# The first match wins, so a family stands before any that its name or template would also match.
# A name may have several rows, for generations that differ. Renaming a family, or giving a model
# another one, would keep its stored runs from resuming.
# fmt: off
FAMILIES = (
    Family("deepseek-v3", _HYBRID, r"deepseek-ai/deepseek-v4\.1", opens=True),
    Family("deepseek-v3", _switch("thinking", _USUAL), r"deepseek-v(3\.[1-9]|4)",
           ("<｜Assistant｜>", "thinking is defined", "<think>"), opens=True),
    Family("r1", _always(_USUAL), r"deepseek-r1|r1-distill", ("<｜Assistant｜>", "</think>"),
           opens=True, template=_R1_TEMPLATE),
    Family("smollm3", _HYBRID, r"smollm3", ("named SmolLM", "enable_thinking")),
    Family("smollm2", {"short": ModeSettings(Switch(prefill="The answer is"), thinks=False,
                                             prompt="{problem}"),
                       "long": ModeSettings(prompt="{problem}")}, r"smollm2", ("named SmolLM",),
           thinks=False, template=_chatml(
               "You are a helpful AI assistant named SmolLM, trained by Hugging Face", "\n")),
    Family("olmo-think", _always(_USUAL), r"olmo.*think", ("Olmo", "<think>"), opens=True),
    Family("gpt-oss", _efforts(("low", "medium", "high"), Sampling(1.0, 1.0)),
           r"gpt-oss", ("<|channel|>", "reasoning_effort"), markers=HARMONY),
    Family("mistral", _efforts(("low", "medium", "high"), Sampling(0.7)), r"mistral-large-4-\d+t",
           markers=MISTRAL),
    Family("mistral", _modes(_effort("high"), _effort("none"), Sampling(0.7)),
           r"mistral-(medium-3\.5|small-4)-\d+b", ("[THINK]", "reasoning_effort"),
           markers=MISTRAL),
    Family("magistral", _always(Sampling(0.7)), r"magistral|ministral.*reasoning", ("[THINK]",),
           markers=MISTRAL),
    Family("phi4-reasoning", _always(Sampling(0.8, 0.95, 50)), r"phi-?4.*reasoning",
           ("You are Phi", "<think>")),
    Family("nemotron-v2", _modes(Switch(), Switch(hint=" /no_think"), _USUAL), r"nemotron.*v2",
           ("<SPECIAL_1", "/no_think"), opens=True, cutoff="."),
    Family("nemotron3", _switch("enable_thinking", _WARM), r"nemotron-?3",
           ("truncate_history_thinking",), opens=True, cutoff="."),
    Family("glm", _efforts(("low", "high"), _WARM) | {"long": _WARM_LONG}, r"glm-?5\.3",
           opens=True),
    Family("glm", _switch("enable_thinking", _WARM), r"glm-?(4\.[5-9]|5)", ("[gMASK]", "<think>")),
    Family("kimi", _switch("thinking", _WARM, _USUAL), r"kimi-k3", ("<|open|>", "<|sep|>"),
           opens=True, markers=KIMI),
    Family("kimi", _switch("thinking", _WARM, _USUAL), r"kimi-k2\.[5-9]"),
    Family("minimax-m3", _modes(Switch({"thinking_mode": "enabled"}),
                                Switch({"thinking_mode": "disabled"}), _WARM),
           r"minimaxai/minimax-m3", ("<mm:think>",), opens=True, markers=MINIMAX),
    Family("seed-oss", _modes(Switch(), Switch({"thinking_budget": 0}), Sampling(1.1)),
           r"seed-oss", ("<seed:think>",), markers=SEED),
    Family("gemma4", _switch("enable_thinking", Sampling(1.0, 0.95, 64)), r"gemma-?4",
           ("<|channel>", "enable_thinking"), markers=GEMMA),
    Family("qwen3.5", _switch("enable_thinking", Sampling(1.0, 0.95, 20),
                               replace(_QWEN_OFF, presence_penalty=1.5)),
           r"qwen(3[._][5-9]\b|4)", ("last_query_index", "<function=", "enable_thinking"),
           opens=True, cutoff=_QWEN_CUTOFF, closes_when_sure=True),
    Family("qwen3-thinking", _always(_QWEN), r"qwen3.*thinking",
           ("last_query_index", "<think>", "!enable_thinking"), opens=True, must_open=True,
           cutoff=_QWEN_CUTOFF, closes_when_sure=True,
           template=_chatml("", "\n<think>\n")),
    Family("qwen3", _switch("enable_thinking", _QWEN, _QWEN_OFF), r"qwen3(?!.*(instruct|coder))",
           ("<|im_start|>", "enable_thinking is false", "<think>"),
           cutoff=_QWEN_CUTOFF, closes_when_sure=True),
    Family("qwq", _always(Sampling(top_k=40)), r"qwq",
           ("<|im_start|>assistant\\n<think>", "</think>", "<tools>", "!<function="),
           opens=True, template=_chatml("", "\n<think>\n")),
    HYBRID, EFFORT, ALWAYS, PLAIN, GENERIC,
)
# fmt: on


class ModelCardSampling(Struct, frozen=True):
    """A model card's sampling, where the models of one family differ in it."""

    name_pattern: str
    long: Sampling
    short: Sampling | None = None
    signature: tuple[str, ...] = ()
    replaces: Sampling = _USUAL
    """It applies only to a family with this sampling, since a distill is named for its teacher."""


MODEL_CARD_SAMPLINGS = (
    ModelCardSampling(r"nemotron-?3-nano[-:]30b", Sampling(1.0, 1.0), replaces=_WARM),
    ModelCardSampling(
        r"deepseek-v4", Sampling(1.0, 1.0), signature=("｜DSML｜", "reasoning_effort")
    ),
    ModelCardSampling(r"deepseek-v3\.2", _WARM, signature=("｜DSML｜",)),
    ModelCardSampling(
        r"kimi-k2-thinking", _WARM, signature=("<|im_middle|>", "<think>", "!thinking is")
    ),
    ModelCardSampling(r"kimi-k2\.[5-9]", _WARM, _USUAL, signature=("<|im_middle|>", "<think>")),
    ModelCardSampling(r"minimax-m2", Sampling(1.0, 0.95, 40), signature=("]~b]", "<think>")),
    ModelCardSampling(r"minimax-m3", _WARM),
)

# Templates that only tidy the traces of earlier turns are shared by models that think and models
# that do not. Then these patterns for a model's name decide, in this order.
THINKER_NAMES = r"(?<![a-z])(think(ing|er)?|reason(ing|er)|r1)(?![a-z])|lfm2\.5-8b"
PLAIN_NAMES = r"instruct|coder|lfm2"
SILENT_THINKER_NAMES = r"minimax-m1|mimo-(vl-)?7b-rl"
"""Models that think, though their templates show nothing of it."""


def family_named(name: str) -> Family:
    by_name = {family.name: family for family in FAMILIES}
    if family := by_name.get(name.lower()) or family_of_model(name):
        return with_card_sampling(family, name)
    near = difflib.get_close_matches(name.lower(), by_name, n=1)
    hint = f"did you mean {near[0]}? " if near else ""
    raise ThinkworthError(f"unknown family {name!r}; {hint}The families are {', '.join(by_name)}")


def family_of_model(name: str) -> Family | None:
    return next(
        (f for f in FAMILIES if f.name_pattern and re.search(f.name_pattern, name.lower())), None
    )


def family_of_template(source: str) -> Family | None:
    return next((f for f in FAMILIES if _has_signature(source, f.signature)), None)


def with_card_sampling(family: Family, model: str, source: str = "") -> Family:
    """Give a family the sampling of the model card that fits a name, or else a template."""
    fitting = [card for card in MODEL_CARD_SAMPLINGS if re.search(card.name_pattern, model.lower())]
    fitting += [card for card in MODEL_CARD_SAMPLINGS if _has_signature(source, card.signature)]
    if not (fitting and family.thinks) or family.modes[Mode.LONG].sampling != fitting[0].replaces:
        return family
    long, short = fitting[0].long, fitting[0].short or fitting[0].long
    modes = {
        name: replace(mode, sampling=short if name == Mode.SHORT else long)
        for name, mode in family.modes.items()
    }
    return replace(family, modes=modes)


def _has_signature(source: str, signature: Sequence[str]) -> bool:
    held = ((part.removeprefix("!") in source) != part.startswith("!") for part in signature)
    return bool(signature) and all(held)
