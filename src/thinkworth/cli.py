"""The ``thinkworth`` program. It imports only the command that is asked for."""

import contextlib
import gc
import inspect
import logging
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Annotated, Any, NoReturn, get_origin

import cyclopts

from thinkworth.commands.command import Command, Option, docstring_for, options_of
from thinkworth.commands.conversion import Parser, metadata
from thinkworth.errors import IncompleteError, ThinkworthError
from thinkworth.version import __version__

log = logging.getLogger("thinkworth")

COMMANDS = {
    "Measure a model": {
        "demo": "See what thinkworth does, on a recorded run. It needs no model.",
        "tasks": "List the benchmarks.",
        "run": "Evaluate a model, and store its replies as a run.",
        "score": "Grade replies that were made elsewhere, and store them as a run.",
    },
    "Read a run": {
        "report": "Show accuracy and tokens, as a table or a page.",
        "show": "Print samples, with the grader's reasons.",
        "compare": "Test whether the gap between two runs or modes is beyond noise.",
    },
    "Spend fewer tokens": {
        "replay": "Start here: see what each strategy would have saved on a stored run.",
        "tune": "Choose and save the cheapest strategy that keeps a promise on the loss.",
        "train": "Fit a switcher, which picks short or long mode from the problem alone. Use it "
        "where a trace cannot be probed, or to reproduce ThinkSwitcher.",
        "curve": "Judge a switcher or any other router at every threshold, as papers do.",
        "serve": "Put an OpenAI-compatible proxy in front of a server, with a strategy or "
        "learning its own.",
    },
}
"""By the headings of ``--help``. The command NAME is the function NAME of ``commands/NAME.py``."""


def main() -> NoReturn:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    _allow_many_connections()
    # Records pile up and hold no cycles, so frequent collections, and one at exit, find nothing.
    gc.set_threshold(20_000)
    status = invoke(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def invoke(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status: 1 if incomplete, 2 for a user's mistake."""
    handler = _OneLineHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        return _app(arguments)(list(arguments), exit_on_error=False, print_error=False) or 0
    except (ThinkworthError, cyclopts.CycloptsError) as error:
        log.error("%s", error)
        return 1 if isinstance(error, IncompleteError) else 2
    except KeyboardInterrupt:
        log.error("interrupted")
        return 1
    except BrokenPipeError:  # The reader has gone, as in `thinkworth show RUN | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        log.error("%s", error.strerror or error)
        return 2
    finally:
        log.removeHandler(handler)


def _app(arguments: Sequence[str]) -> cyclopts.App:
    app = cyclopts.App(
        name="thinkworth",
        help="What a reasoning model really scores, what its thinking costs, and when it is worth "
        "it.",
        version=__version__,
        help_format="plaintext",
        default_parameter=cyclopts.Parameter(negative=(), show_default=False),
        suppress_keyboard_interrupt=False,
        result_action="return_value",
        group_commands=cyclopts.Group("About", sort_key=len(COMMANDS)),
    )
    chosen = next((word for word in arguments if not word.startswith("-")), None)
    for position, (heading, summaries) in enumerate(COMMANDS.items()):
        group = cyclopts.Group(heading, sort_key=position)
        for order, (name, summary) in enumerate(summaries.items()):
            if name == chosen:
                command = getattr(import_module(f"thinkworth.commands.{name}"), name)
                app.command(_with_flags(command), name=name, group=group, sort_key=order)
            else:
                app.command(cyclopts.App(name=name, help=summary, group=group, sort_key=order))
    return app


def _with_flags(command: Command[Any]) -> Callable[..., int | None]:
    """Return the function that cyclopts calls: the command, followed by its printer."""
    printer = command.printer or (lambda result: None)
    _, *printer_options = options_of(printer)
    printer_names = [one.parameter.name for one in printer_options]
    options = [
        *command.options.values(),
        *(one for one in printer_options if one.parameter.name not in command.options),
    ]

    def run(*arguments: Any, **flags: Any) -> int | None:
        values = command.bind(arguments, {k: v for k, v in flags.items() if k in command.options})
        result, given = command.execute(values), flags | values
        return printer(result, **{name: given[name] for name in printer_names if name in given})

    titles = dict.fromkeys(map(_heading, options))
    groups = {title: cyclopts.Group(title, sort_key=order) for order, title in enumerate(titles)}
    parameters = [_flag(one, groups[_heading(one)]) for one in options]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__doc__ = docstring_for(options, command, printer)
    return run


def _heading(option: Option) -> str:
    if option.group:
        return option.group.title
    return "Input" if _is_positional(option.parameter) else "Options"


def _is_positional(parameter: inspect.Parameter) -> bool:
    """A parameter that Python takes by position or by keyword is a flag on the command line."""
    return parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL)


def _flag(option: Option, group: cyclopts.Group) -> inspect.Parameter:
    parameter, kind = option.parameter, option.parameter.annotation
    parser = metadata(kind, Parser)
    if parser or get_origin(kind) is dict:
        # The command reads these from their text, and supplies their defaults.
        kind = tuple[str, ...] if parser and parser.repeats else str
        if parameter.default is not parameter.empty:
            parameter, kind = parameter.replace(default=None), kind | None
    if _is_positional(parameter):
        return parameter.replace(annotation=Annotated[kind, cyclopts.Parameter(group=group)])
    names = ["--" + name.replace("_", "-") for name in option.names]
    annotation = Annotated[kind, cyclopts.Parameter(name=names, group=group)]  # type: ignore[valid-type]
    return parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=annotation)


class _OneLineHandler(logging.Handler):
    """Prints each message as one plain line on standard error, and each warning only once."""

    MAX_REMEMBERED = 1000

    def __init__(self) -> None:
        super().__init__()
        self._printed: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        from thinkworth.report.text import printable

        line = printable(record.getMessage().replace("\n", " ").strip())
        if record.levelno >= logging.WARNING:
            line = f"{record.levelname.lower()}: {line}"
            if line in self._printed:
                return
            if len(self._printed) < self.MAX_REMEMBERED:
                self._printed.add(line)
        print(line, file=sys.stderr, flush=True)


def _allow_many_connections() -> None:
    """The usual limit of 256 or 1,024 open files is too few for hundreds of streams."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10_240 if hard == resource.RLIM_INFINITY else min(hard, 65_536)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
