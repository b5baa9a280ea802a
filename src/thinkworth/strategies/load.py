"""Turn what a user gives as a strategy into one: a spelling, a folder, a name or an object."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from thinkworth.errors import ThinkworthError
from thinkworth.records import Mode, Notice
from thinkworth.strategies import custom, tuned_folder
from thinkworth.strategies.builtin.early_exit import EarlyExit
from thinkworth.strategies.builtin.one_mode import OneMode
from thinkworth.strategies.builtin.switched import Switched
from thinkworth.strategies.protocol import Strategy
from thinkworth.strategies.registry import built_in, is_built_in, parse_strategy
from thinkworth.strategies.tuned_folder import SavedStrategy, TunedRecord
from thinkworth.thinking.modes import is_built_in as is_built_in_mode
from thinkworth.user_code import import_object, is_import_path

LONG = OneMode(Mode.LONG.value)


class LoadedStrategy(NamedTuple):
    """A strategy, with what is known of where it came from."""

    name: str
    """As the user typed it."""
    strategy: Strategy
    row_name: str
    """The name of its rows in a run, which is the same from any working directory."""
    baseline: Strategy = LONG
    model: str | None = None
    """The model that it was tuned or trained on."""
    fingerprints: Sequence[str] = ()
    """These identify the problems that it was tuned or trained on."""
    record: TunedRecord | None = None

    @property
    def identity(self) -> dict[str, Any]:
        if is_built_in(self.strategy):
            return self.strategy.identity
        return self.strategy.identity | {"source": custom.source_digest(self.strategy)}

    @property
    def served(self) -> Strategy:
        """A tuned early exit ends a trace that loops, even if its run could not measure that."""
        if self.record and isinstance(self.strategy, EarlyExit):
            return replace(self.strategy, loop=True)
        return self.strategy

    def notices_for(self, model: str) -> list[Notice]:
        if self.model in (None, model):
            return []
        return [Notice("other_model", f"{self.name} was trained on {self.model}, not {model}")]


def load_strategy(
    given: object, threshold: float | None = None, *, modes: Collection[str] = ()
) -> LoadedStrategy:
    """``threshold`` replaces a switcher's own. A run's own ``modes`` may have any names."""
    if isinstance(given, str) and given in modes:
        loaded = LoadedStrategy(given, OneMode(given), given)
    elif isinstance(given, str | os.PathLike):
        loaded = _from_text(str(os.fspath(given)))
    else:
        loaded = _from_object(given)
    if threshold is None:
        return loaded
    return loaded._replace(strategy=loaded.strategy.with_threshold(threshold))


def _from_text(text: str) -> LoadedStrategy:
    folder = Path(text).expanduser()
    if not is_built_in_mode(text):
        if (folder / tuned_folder.RECORD).is_file():
            return _from_tuned_folder(text, folder)
        if (folder / "switcher.json").is_file():
            from thinkworth.switcher.switcher import Switcher

            loaded = _from_object(Switcher.load(folder))
            return loaded._replace(name=text, row_name=f"switcher:{folder.resolve().name}")
    path, _, tuned = text.partition("@")
    if is_import_path(path):
        strategy = custom.as_strategy(import_object(path))
        if tuned:
            return _from_tuned_folder(text, Path(tuned).expanduser(), strategy)
        return LoadedStrategy(text, strategy, text)
    if "/" in text:
        raise ThinkworthError(
            f"{text} is not a folder from `thinkworth tune` or `thinkworth train`"
        )
    strategy = parse_strategy(text)
    return LoadedStrategy(text, strategy, str(strategy))


def _from_object(given: object) -> LoadedStrategy:
    from thinkworth.switcher.switcher import Switcher

    if not isinstance(given, Switcher):
        strategy = custom.as_strategy(given)
        return LoadedStrategy(str(strategy), strategy, str(strategy))
    return LoadedStrategy(
        Switched.name,
        Switched.of(given),
        Switched.name,
        model=given.record.model,
        fingerprints=given.record.fingerprints,
    )


def _from_tuned_folder(name: str, folder: Path, own: Strategy | None = None) -> LoadedStrategy:
    """``own`` is the user's strategy, for a folder that holds the settings of one."""
    record = tuned_folder.read_record(folder)

    def restore(saved: SavedStrategy) -> Strategy:
        try:
            if kind := built_in().get(saved.name):
                return kind.restore(saved.settings, folder)
            if own and custom.import_path(own) == saved.name:
                return custom.with_saved_settings(own, saved.settings, folder)
        except ValueError as error:
            raise ThinkworthError(f"cannot load the strategy {folder}: {error}") from None
        if not is_import_path(saved.name):
            raise ThinkworthError(f"{folder} needs a newer thinkworth for {saved.name!r}")
        raise ThinkworthError(
            f"{folder} holds settings for {saved.name}, and a folder never makes thinkworth import "
            f"code: if you trust that module, give the strategy as {saved.name}@{folder}"
        )

    return LoadedStrategy(
        name,
        restore(record.strategy),
        f"tuned:{folder.resolve().name}",
        restore(record.against),
        record.measured.model,
        record.fingerprints,
        record,
    )
