"""Make one typed function both a Python function and a command.

Each parameter is an option: a keyword in Python and a flag on the command line. Its annotation
says which values it takes, and the ``Args:`` section of the docstring is its help.

A parameter may also be a config: a frozen struct or dataclass, annotated with a ``Group``. The
caller then gives the config's fields as flat options, and the function receives the whole config.
"""

import functools
import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, is_dataclass
from inspect import Parameter
from typing import Any, Generic, TypeVar, get_args

from msgspec import Struct

from thinkworth.commands.conversion import ArgumentError, convert, metadata
from thinkworth.errors import ThinkworthError, called_from_python, option

Result = TypeVar("Result")

Printer = Callable[..., int | None]
"""Prints a command's result, and returns the exit status unless that is 0.

Its keyword-only parameters are flags. Those that the command itself lacks, such as ``json``, exist
only on the command line.
"""


@dataclass(frozen=True)
class Group:
    """The heading under which ``--help`` lists an option, or all the fields of a config."""

    title: str


@dataclass(frozen=True)
class Help:
    """The help of an option that several commands share, in place of a line in each docstring."""

    text: str


@dataclass(frozen=True)
class Alias:
    """Another name for an option."""

    name: str


@dataclass(frozen=True)
class Option:
    parameter: Parameter
    group: Group | None = None

    @property
    def names(self) -> list[str]:
        alias = metadata(self.parameter.annotation, Alias)
        return [self.parameter.name, alias.name] if alias else [self.parameter.name]


class Command(Generic[Result]):
    """A function that takes its options flat, and checks and converts them."""

    def __init__(self, function: Callable[..., Result], printer: Printer | None) -> None:
        functools.update_wrapper(self, function)
        self.printer = printer
        self.options = {one.parameter.name: one for one in options_of(function)}
        self._function = function
        configs = filter(None, map(_config_class, inspect.signature(function).parameters.values()))
        # Python's help and a notebook's completion show the flat options.
        self.__signature__ = inspect.Signature([one.parameter for one in self.options.values()])
        self.__doc__ = docstring_for(self.options.values(), function, *configs)

    def __call__(self, *arguments: Any, **keywords: Any) -> Result:
        """Run the command for a Python caller, whose messages name keywords and not flags."""
        token = called_from_python.set(True)
        try:
            return self.execute(self.bind(arguments, keywords))
        finally:
            called_from_python.reset(token)

    def __reduce__(self) -> str:
        """Pickle it by name, as a plain function is."""
        return self._function.__name__

    def bind(self, arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> dict[str, Any]:
        """Return the options that were given, by name, each converted to its type."""
        try:
            given = self.__signature__.bind_partial(*arguments).arguments
        except TypeError as error:
            raise ArgumentError(str(error)) from None
        known = {spelling: one.parameter for one in self.options.values() for spelling in one.names}
        for spelling, value in keywords.items():
            if not (parameter := known.get(spelling)):
                raise ArgumentError(f"unexpected keyword argument {spelling!r}")
            if value is None:  # None leaves an option at its default.
                continue
            if given.get(parameter.name) is not None:
                raise ArgumentError(f"{option(parameter.name)} was given twice")
            given[parameter.name] = (
                (value,) if parameter.kind is Parameter.VAR_POSITIONAL else value
            )
        values = {}
        for name, parameter in self.__signature__.parameters.items():
            if given.get(name) is not None:
                values[name] = convert(parameter, given[name])
            elif parameter.kind is Parameter.VAR_POSITIONAL:
                values[name] = ()
            elif parameter.default is Parameter.empty:
                raise ArgumentError(f"{name} is required")
        return values

    def execute(self, values: Mapping[str, Any]) -> Result:
        """Gather the options into their configs, and call the function."""
        arguments, keywords = [], {}
        for name, parameter in inspect.signature(self._function).parameters.items():
            if config := _config_class(parameter):
                fields = inspect.signature(config).parameters.keys() & values.keys()
                keywords[name] = config(**{field: values[field] for field in fields})
            elif parameter.kind is Parameter.VAR_POSITIONAL:
                arguments += values[name]
            elif parameter.kind is Parameter.POSITIONAL_ONLY:
                arguments.append(values.get(name, parameter.default))
            elif name in values:
                keywords[name] = values[name]
        try:
            return self._function(*arguments, **keywords)
        except OSError as error:
            if not error.filename:
                raise
            # A path that cannot be read or written is bad input like any other.
            raise ThinkworthError(f"{error.filename}: {error.strerror}") from error


def command(printer: Printer | None = None) -> Callable[[Callable[..., Result]], Command[Result]]:
    return lambda function: Command(function, printer)


def options_of(function: Callable[..., object]) -> Iterator[Option]:
    """Yield a function's parameters, with each config replaced by its fields."""
    for parameter in inspect.signature(function).parameters.values():
        group = metadata(parameter.annotation, Group)
        if config := _config_class(parameter):
            for field in inspect.signature(config).parameters.values():
                own_group = metadata(field.annotation, Group) or group
                yield Option(field.replace(kind=Parameter.KEYWORD_ONLY), own_group)
        else:
            yield Option(parameter, group)


def docstring_for(options: Iterable[Option], *sources: object) -> str:
    """Return the first source's docstring, with a line for each option from any of the sources."""
    parts = [(inspect.getdoc(source) or "").partition("Args:\n") for source in sources]
    # An entry that runs over several lines is joined, so that it can be wrapped to any width.
    lines = [re.sub(r"\n {8}", " ", entries) for _, _, entries in parts if entries]
    for one in options:
        name, shared = one.parameter.name, metadata(one.parameter.annotation, Help)
        if shared and not any(f"    {name}: " in line for line in lines):
            lines.append(f"    {name}: {shared.text}")
    return "\n".join([parts[0][0].rstrip(), "", "Args:", *lines])


def _config_class(parameter: Parameter) -> type | None:
    if not metadata(parameter.annotation, Group):
        return None
    kind = get_args(parameter.annotation)[0]
    is_config = isinstance(kind, type) and (issubclass(kind, Struct) or is_dataclass(kind))
    return kind if is_config else None
