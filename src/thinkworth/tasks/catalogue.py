"""The benchmarks that thinkworth knows by name."""

import re
from functools import lru_cache

from msgspec import Struct


class Task(Struct, frozen=True):
    name: str
    hub: str
    split: str
    file: str
    """Its name in a data folder, without the suffix."""
    rows: tuple[int, ...]
    """The row counts of its known copies; the Hub's comes first."""
    configs: tuple[str, ...] = ()
    subject: str | None = None
    years: tuple[int, int] | None = None
    last_number: bool = False
    training: bool = False
    related: tuple[str, ...] = ()
    """Files that resemble it and must not be taken for it."""
    own_ids: bool = False
    """Its problems keep the ids of its file, and are not numbered by position."""


_MATH = "EleutherAI/hendrycks_math"
_SUBJECTS = {
    "algebra": 1187,
    "counting_and_probability": 474,
    "geometry": 479,
    "intermediate_algebra": 903,
    "number_theory": 540,
    "prealgebra": 871,
    "precalculus": 546,
}

# fmt: off
_TASKS = (
    Task("gsm8k", "openai/gsm8k", "test", "gsm8k_test", (1319,), ("main",), last_number=True),
    Task("math500", "HuggingFaceH4/MATH-500", "test", "math500", (500,)),
    *(Task(f"aime_{year}", "allenai/aime-2022-2025", "train", "aime_2022_2025", (30,),
           years=(year, year)) for year in range(2022, 2026)),
    *(Task(name, f"MathArena/{name}", "train", name, (rows,)) for name, rows in (
        ("aime_2026", 30), ("hmmt_feb_2025", 30), ("hmmt_nov_2025", 30), ("hmmt_feb_2026", 33))),
    *(Task(f"minerva_math_{subject}", _MATH, "test", "math_test", (rows,), (subject,), subject)
      for subject, rows in _SUBJECTS.items()),
    Task("brumo_2025", "MathArena/brumo_2025", "train", "brumo_2025", (30,), own_ids=True),
    Task("amc23", "math-ai/amc23", "test", "amc23", (40,), own_ids=True),
    Task("gpqa_diamond", "Idavidrein/gpqa", "train", "gpqa_diamond", (198,), ("gpqa_diamond",),
         own_ids=True),
    # Its size is as its users report it, and its split is unconfirmed.
    Task("liveaops", "jojo23333/LiveAoPSBench-2024", "test", "liveaops", (5328,),
         related=("liveaops_v1", "liveaops_still")),
    Task("omni_math_500", "reliable-agents/Omni-MATH-500", "test", "omni_math_500", (500,),
         related=("omni_math_500_still",)),
    Task("olympiadbench", "Hothan/OlympiadBench", "train", "olympiadbench", (674, 675),
         ("OE_TO_maths_en_COMP",)),
    Task("gsm8k_train", "openai/gsm8k", "train", "gsm8k_train", (7473,), ("main",),
         last_number=True, training=True),
    Task("math_train", _MATH, "train", "math_train", (7500,), tuple(_SUBJECTS), training=True),
    # From 2022 on, AIME problems are test sets.
    Task("aime_train", "di-zhang-fdu/AIME_1983_2024", "train", "aime_1983_2024", (860,),
         years=(1983, 2021), training=True),
    Task("omni_math", "KbsdJames/Omni-MATH", "test", "omni_math", (4428,), training=True),
    Task("demo", "", "", "demo", (), last_number=True),
)
# fmt: on
CATALOGUE = {task.name: task for task in _TASKS}

SUITES = {
    "thinkswitcher": (
        *("gsm8k", "math500", "aime_2024", "aime_2025"),
        *("liveaops", "omni_math_500", "olympiadbench"),
    ),
    "thinkswitcher_train": tuple(task.name for task in _TASKS if task.training),
    "minerva_math": tuple(f"minerva_math_{subject}" for subject in _SUBJECTS),
    "aime": tuple(f"aime_{year}" for year in range(2022, 2027)),
    "hmmt": ("hmmt_feb_2025", "hmmt_nov_2025", "hmmt_feb_2026"),
}


_SPELLINGS = {
    **{word: word.upper() for word in ("aime", "gpqa", "gsm8k", "hmmt", "math")},
    "amc23": "AMC 2023",
    "brumo": "BrUMO",
    "liveaops": "LiveAoPS",
    "math500": "MATH-500",
    "olympiadbench": "OlympiadBench",
    "and": "and",
    "train": "(train)",
}


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


_ALIASES = {_letters(name): name for name in CATALOGUE}
_ALIASES |= {re.sub(r"20(\d\d)$", r"\1", short): name for short, name in _ALIASES.items()}
_ALIASES |= {
    "amc2023": "amc23",
    "gsm8ktest": "gsm8k",
    "gsm8kcot": "gsm8k",
    "gsm8kcotzeroshot": "gsm8k",
    "hmmt25": "hmmt_feb_2025",
    "hmmt2025": "hmmt_feb_2025",
    "minervamathcountingandprob": "minerva_math_counting_and_probability",
    "minervamathnumtheory": "minerva_math_number_theory",
    "omnimathtrain": "omni_math",
    "hendrycksmath500": "math500",
    "minervamath500": "math500",
    "olympiadbenchoetomathsencomp": "olympiadbench",
    "gpqad": "gpqa_diamond",
}
# Words that harnesses and users add to a benchmark's name, and that do not mean other problems.
_SETTINGS = re.compile(
    r"(?:(?:olmo\w*|olmes|tulu\d*|llama\d*|sky|cot|zeroshot|fewshot|(?:zero|few|n|\d+) ?shots?"
    r"|self consistency|(?:avg|agg|maj|mean|cons|g ?pass|pass)(?: ?at)?(?: ?(?:\d+|k))?|\d+k"
    r"|(?:no)?figures|gen|generative|chat|instruct|boxed|flexible|strict|test|openai|default"
    r"|main|level \d|final answer|(?:no)?think(?:ing)?|reasoning"
    r"|results?|pred(?:iction)?s?|outputs?|responses|replies|generations) )*"
)


def canonical(name: str) -> str:
    """Return the catalogue's name for an alias such as ``aime24``, or else the name as it is."""
    return _ALIASES.get(_letters(name), name)


@lru_cache(maxsize=256)
def recognised(name: str) -> str:
    """Like ``canonical``, but also for another harness's name, such as ``gsm8k_cot_zeroshot``.

    Only the words in ``_SETTINGS`` may follow the name, so ``gsm8k_platinum`` is other data.
    """
    words = re.split(r"[\s_:|@=-]+", name.strip().lower())
    for end in range(len(words), 0, -1):
        spelled = _letters("".join(words[:end]))
        known = _ALIASES.get(spelled)
        if known and _SETTINGS.fullmatch("".join(f"{word} " for word in words[end:] if word)):
            return known
    return name


def title(task: str) -> str:
    """A benchmark's name as papers print it. Any other name comes back as it is."""
    if task not in CATALOGUE:
        return task
    words = task.replace("omni_math", "Omni-MATH").replace("_500", "-500").split("_")
    return " ".join(_SPELLINGS.get(word, word[0].upper() + word[1:]) for word in words)


def part_of_suite(suite: str, tasks: set[str]) -> str | None:
    """Return a warning if these tasks are only a part of a suite."""
    absent = [task for task in SUITES[suite] if task not in tasks]
    covered = len(SUITES[suite]) - len(absent)
    if not (absent and covered):
        return None
    return (
        f"the average covers only {covered} of the {len(SUITES[suite])} tasks of the suite "
        f"{suite}; it lacks {', '.join(absent)}"
    )
