"""What a reasoning model really scores, what its thinking costs, and when it is worth it."""

from importlib import import_module
from typing import TYPE_CHECKING

from thinkworth.errors import ThinkworthError
from thinkworth.grading.grade import grade
from thinkworth.records import Gold, Mode, Outcome, Problem, Verdict
from thinkworth.version import __version__

if TYPE_CHECKING:
    from thinkworth.commands.compare import compare
    from thinkworth.commands.curve import curve
    from thinkworth.commands.replay import replay
    from thinkworth.commands.report import report as summarize
    from thinkworth.commands.run import run
    from thinkworth.commands.score import score
    from thinkworth.commands.serve import serve
    from thinkworth.commands.show import samples
    from thinkworth.commands.train import train
    from thinkworth.commands.tune import tune
    from thinkworth.scorers.protocol import Scorer
    from thinkworth.strategies.protocol import Ladder, Requirements, StopConditions, Strategy
    from thinkworth.switcher.switcher import Switcher

__all__ = [
    "Gold",
    "Ladder",
    "Mode",
    "Outcome",
    "Problem",
    "Requirements",
    "Scorer",
    "StopConditions",
    "Strategy",
    "Switcher",
    "ThinkworthError",
    "Verdict",
    "__version__",
    "compare",
    "curve",
    "grade",
    "replay",
    "run",
    "samples",
    "score",
    "serve",
    "summarize",
    "train",
    "tune",
]

# These are imported on first use, so that a reward function does not pay for aiohttp or NumPy.
_LAZY = {
    "Ladder": "strategies.protocol:Ladder",
    "Requirements": "strategies.protocol:Requirements",
    "Scorer": "scorers.protocol:Scorer",
    "StopConditions": "strategies.protocol:StopConditions",
    "Strategy": "strategies.protocol:Strategy",
    "Switcher": "switcher.switcher:Switcher",
    "compare": "commands.compare:compare",
    "curve": "commands.curve:curve",
    "replay": "commands.replay:replay",
    "run": "commands.run:run",
    "samples": "commands.show:samples",
    "score": "commands.score:score",
    "serve": "commands.serve:serve",
    "summarize": "commands.report:report",
    "train": "commands.train:train",
    "tune": "commands.tune:tune",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module 'thinkworth' has no attribute {name!r}")
    module, _, attribute = _LAZY[name].partition(":")
    return getattr(import_module(f"thinkworth.{module}"), attribute)


def __dir__() -> list[str]:
    return __all__
