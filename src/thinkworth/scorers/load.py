"""Turn what a user gives as a scorer into one."""

import copy
from collections.abc import Callable

from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Problem
from thinkworth.scorers.judge import Judge
from thinkworth.scorers.maths import MATHS
from thinkworth.scorers.protocol import Scorer
from thinkworth.user_code import import_object, is_import_path

ScoreFunction = Callable[[str, Problem], float | None]
GivenScorer = str | Scorer | type[Scorer] | ScoreFunction

BUILT_IN: dict[str, Scorer] = {scorer.name: scorer for scorer in (MATHS, Judge())}


class FunctionScorer(Scorer):
    """A bare ``score`` function, with the defaults for everything else."""

    def __init__(self, function: ScoreFunction) -> None:
        self._function = function
        named = function if hasattr(function, "__qualname__") else type(function)
        self.name = f"{named.__module__}:{named.__qualname__}"

    def score(self, answer: str, problem: Problem) -> float | None:
        return self._function(answer, problem)


def load_scorer(given: GivenScorer) -> Scorer:
    """Accept a built-in name, ``module:name``, a scorer, a scorer's class or a function."""
    if not isinstance(given, str):
        return _as_scorer(given)
    if given in BUILT_IN:
        return BUILT_IN[given]
    if not is_import_path(given):
        raise ThinkworthError(
            f"{option('scorer')} must be {', '.join(BUILT_IN)} or module:name, not {given!r}"
        )
    scorer = copy.copy(_as_scorer(import_object(given)))
    vars(scorer)["name"] = given  # A run records what the user has to type to open it again.
    return scorer


def recorded_scorer(name: str, given: GivenScorer | None, folder: object) -> Scorer:
    """Return the scorer for a folder that records ``name``, unless the user gives another.

    The name in a folder is never imported, since the folder may come from someone else.
    """
    if given is not None:
        return load_scorer(given)
    if name not in BUILT_IN:
        raise ThinkworthError(
            f"{folder} was scored by {name!r}, and a folder cannot make thinkworth import code: "
            f"pass {option('scorer', name)} if you trust it"
        )
    return BUILT_IN[name]


def _as_scorer(given: object) -> Scorer:
    if isinstance(given, type) and issubclass(given, Scorer):
        try:
            given = given()
        except TypeError as error:
            raise ThinkworthError(f"cannot make the scorer: {error}") from error
    if not isinstance(given, Scorer):
        if callable(given) and not isinstance(given, type):
            return FunctionScorer(given)
        raise ThinkworthError(
            "a scorer must be a function of (answer, problem) or a subclass of "
            f"thinkworth.Scorer, not {given!r}"
        )
    for attribute, field in (("prompt", "{problem}"), ("answer_format", "{answer}")):
        if field not in getattr(given, attribute):
            raise ThinkworthError(f"the {attribute} of the scorer {given.name} must hold {field}")
    if given.name in BUILT_IN and type(given) is not type(BUILT_IN[given.name]):
        raise ThinkworthError(
            f"a scorer of your own must subclass thinkworth.Scorer, and not be named {given.name}"
        )
    return given
