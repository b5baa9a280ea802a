"""The formats of other harnesses. To add one, add an entry to ``FORMATS``.

NeMo-Skills, OpenCompass, Evalchemy and DeepEval need none: they write plain tables.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from thinkworth.files import cells
from thinkworth.files.reader import read_rows, stem
from thinkworth.files.row import Row, RowError, dig
from thinkworth.importers.completions import message
from thinkworth.records import TraceState
from thinkworth.tasks.columns import Cells
from thinkworth.tasks.conversations import problem_text
from thinkworth.tasks.names import GOLD, TEXT
from thinkworth.thinking.markers import state_after

MAX_PLANNED = 1_000_000
_LM_EVAL_PROMPT = ("arguments.gen_args_0.arg_0", "arguments.0.0")


class Format(Struct, frozen=True, eq=False):
    """Where a harness keeps the cell of each role. A list holds a cell for each of a row's replies.

    Besides the roles, the functions may give ``source``, the benchmark's own row; ``error``, why
    the request failed; ``prompt_trace``; and ``may_be_stripped``, if the trace may be left out.
    """

    matches: Callable[[Row], bool]
    paths: Mapping[str, str | tuple[str, ...]] = {}
    """Each role's field, or several in order of preference."""
    is_table: bool = False
    """The other roles have their usual names."""
    of_file: Callable[[Path], Cells] = lambda path: {}
    """Returns what a file's path, or a file beside it, says of the rows that do not say it."""
    derive: Callable[[Row, Cells], Cells] = lambda row, found: {}
    """Returns the cells that have to be worked out, given the row and those found so far."""
    planned: Callable[[Row, set[str]], Iterable[Cells]] | None = None
    """Yields a failure for each sample that should be there, given the first row and the ids."""


def _having(column: str, *paths: str) -> Callable[[Row], bool]:
    return lambda row: column in row.fields and all(map(row.has, paths))


def _within(field: str, names: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{field}.{name}" for name in names)


def _in_path(pattern: str, path: Path) -> Cells:
    """Return the named groups of a pattern that matches the end of a path."""
    match = re.search(f"{pattern}$", (path.parent.resolve() / path.name).as_posix())
    return match.groupdict() if match else {}


def _lm_eval_file(path: Path) -> Cells:
    named = _in_path(r"/samples_(?P<task>[^/]+)_(?P<date>\d{4}-\d\d-\d\dT[\d.-]*\d)[^/]*", path)
    # Only the results file beside the samples says whether think_end_token was set.
    results = path.resolve().with_name(f"results_{named.get('date')}.json")
    may_strip = not results.is_file() or b"think_end_token" in results.read_bytes()
    model = path.parent.name.replace("__", "/") if named else None
    return {"model": model, "task": named.get("task"), "may_be_stripped": may_strip}


def _lm_eval(row: Row, found: Cells) -> Cells:
    settings = row.first(("arguments.gen_args_0.arg_1", "arguments.0.1"))
    if isinstance(settings, str) and len(row.fields["resps"]) > 1:
        raise RowError("it holds the log-likelihoods of choices, and no generated text")
    names = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")
    cap = cells.count(next(filter(None, (dig(settings, name) for name in names)), 0), "the cap")
    trace, texts = state_after(str(row.first(_LM_EVAL_PROMPT))), cells.items(row.get("resps.0"))
    may_strip = found["may_be_stripped"] and trace is TraceState.OPEN
    # Maths takes about three characters a token, and a final text is a small part of a reply. So a
    # text with two characters for each token of the cap is a trace that the cap cut.
    full_length = 2 * cap if cap else math.inf
    return {
        "source": row.get("doc"),
        "response": texts,
        # It writes a line for each filter. Their replies have the same numbers, and so count once.
        "sample": [*range(len(texts))],
        "verdict": row.fields.get(row.get("metrics.0")),
        "prompt_trace": trace,
        "may_be_stripped": [may_strip and len(str(text)) < full_length for text in texts],
    }


def _lighteval_file(path: Path) -> Cells:
    model = _in_path(r"/details/(?P<model>[^/]+(?:/[^/]+)?)/[^/]+/[^/]+", path)
    return model | _in_path(r"/details_(?P<task>[^/]+)_\d{4}-\d\d-\d\dT[^/]*", path)


def _lighteval(row: Row, found: Cells) -> Cells:
    doc, count = row.get("doc"), len(row.get("model_response.text"))
    # OlympiadBench's choice is itself a list.
    golds = [g for at in cells.items(doc["gold_index"]) for g in cells.items(doc["choices"][at])]
    # Without ids, two rows with one text would give two replies the same number.
    numbers = [*range(count)] if "id" in found else None
    return _any_lighteval(row, found, golds) | {"sample": numbers}


def _flat_lighteval(row: Row, found: Cells) -> Cells:
    def by_sample(name: str) -> list[Any]:
        items = cells.as_list(row.get(name)) or []  # some releases save lists as text
        return items[0] if isinstance(dig(items, 0), list) else items

    tokens = by_sample("cont_tokens")
    return _any_lighteval(row, found, cells.as_list(row.get("gold")) or []) | {
        "response": by_sample("predictions"),
        "tokens": tokens if isinstance(dig(tokens, 0), list) else [tokens],
    }


def _any_lighteval(row: Row, found: Cells, golds: list[Any]) -> Cells:
    task = [part for part in str(found.get("task") or "").split("|") if not part.isdigit()]
    asks_for_several = "multiple answers connected with commas|用英文逗号连接"
    is_multiple = re.search(asks_for_several, str(found.get("problem")))
    metrics = row.first(("metric", "metrics"))
    return {
        "task": task[-1] if task else None,
        # It writes "ANSWER: " before MATH-500's worked solutions, and its translations do the like.
        "gold": [re.sub(r"\A[A-Z]{4,}: ", "", g) if isinstance(g, str) else g for g in golds],
        "source": {"is_multiple_answer": True} if is_multiple else {},
        "verdict": next(iter(metrics.values()), None) if isinstance(metrics, dict) else None,
        "prompt_trace": state_after(str(row.first(("model_response.input", "full_prompt")))),
    }


def _is_inspect(row: Row) -> bool:
    is_sample = "epoch" in row.fields and "target" in row.fields
    return is_sample and ("messages" in row.fields or (row.outer or row).has("eval"))


def _inspect(row: Row, found: Cells) -> Cells:
    def attached(text: str | None) -> str | None:
        """Inspect moves a long text to the attachments, and leaves a link in its place."""
        if text and text.startswith("attachment://"):
            return dig(row.get("attachments"), text.removeprefix("attachment://")) or text
        return text

    text, reasoning = message(row.first(("output.choices.0.message", "output.completion")))
    limit = row.get("limit.type")
    stopped = limit and f"Inspect stopped the sample at its {limit} limit"
    score = dig([*(row.get("scores") or {}).values()], 0, "value")
    # Its input tokens leave out the cached ones under some providers, and its total never does.
    total, tokens = row.get("output.usage.total_tokens") or 0, found.get("tokens")
    return _inspect_run(row) | {
        "source": row.get("metadata"),
        "problem": attached(problem_text(row.get("input"))),
        "sample": max(0, row.fields["epoch"] - 1),
        "response": attached(text),
        "reasoning": attached(reasoning),
        "prompt_tokens": total - tokens if tokens is not None and total > tokens else None,
        "verdict": None if score == "P" else score,  # partial credit is no verdict
        "error": row.first(("error.message", "output.error")) or stopped,
    }


def _inspect_run(row: Row) -> Cells:
    log = row.outer or row
    task = str(log.get("eval.task") or "").rpartition("/")[2]
    return {"model": log.get("eval.model") or row.get("output.model"), "task": task}


def _inspect_plan(row: Row, seen: set[str]) -> Iterator[Cells]:
    """Yield the samples that a log's header planned, of which a cancelled log lacks some."""
    log = row.outer or row
    ids, epochs = log.get("eval.dataset.sample_ids"), log.get("eval.config.epochs") or 1
    status = log.get("status") or "unfinished"
    if ids is None and row.outer and status != "success" and not log.get("eval.config.sample_id"):
        # Older logs give only the number of problems, so those that were not reached get new ids.
        planned = range(log.get("eval.dataset.samples") or 0)
        if limit := log.get("eval.config.limit"):
            planned = planned[slice(*limit) if isinstance(limit, list) else slice(limit)]
        unseen = range(len(planned[: MAX_PLANNED + 1]) - len(seen))
        ids = [*sorted(seen), *(f"unlogged-{number}" for number in unseen)]
    if len(ids or ()) * epochs > MAX_PLANNED:
        raise RowError(f"the log plans more than the limit of {MAX_PLANNED:,} samples")
    error = f"Inspect's log ({status}) lacks samples that it planned"
    failure = _inspect_run(row) | {"error": error}
    for name in ids or ():
        yield from (failure | {"id": name, "sample": sample} for sample in range(epochs))


def _olmo_eval_file(path: Path) -> Cells:
    """The questions are in a requests file, which is beside this one or in a parallel tree."""
    variants = r"(?::|_pass_at_|_final_answer|_\d+k)[^/]*|_[0-9a-f]{6}"
    found = _in_path(rf"/(?P<task>[^/]+?)(?:{variants})?-predictions\.[^/]*", path)
    folder, name = path.absolute().parent, path.name.replace("-predictions", "-requests")
    for requests in (folder.parent.parent / "requests" / folder.name / name, folder / name):
        if found and requests.is_file():
            rows = (row for row in read_rows(requests, ("doc_id",)) if isinstance(row, Row))
            found["queries"] = {row.get("doc_id"): row.get("doc.query") for row in rows}
    return found | _in_path(r"/predictions/(?P<model>[^/]+)/[^/]+", path)


def _olmo_eval(row: Row, found: Cells) -> Cells:
    def first_value(score: object) -> object:
        return first_value(next(iter(score.values()), None)) if isinstance(score, dict) else score

    outputs = row.fields["model_output"]
    of_row = row.get("instance_metrics") if len(outputs) == 1 else None
    return {
        "problem": found.get("problem") or found.get("queries", {}).get(row.get("doc_id")),
        "sample": [*range(len(outputs))],
        "tokens": [output.get("num_tokens") or None for output in outputs],
        "verdict": [first_value(output.get("sample_metrics") or of_row) for output in outputs],
    }


def _evalscope_file(path: Path) -> Cells:
    return _in_path(r"/(?:reviews|predictions)/(?P<model>[^/]+)/[^/]+", path) | {"stem": stem(path)}


def _early_evalscope(row: Row, found: Cells) -> Cells:
    # A review's gold has been stripped, which damages LaTeX. But where it is a letter, it is the
    # only record of which option the model saw under it.
    reviewed = row.get("choices.0.review.gold")
    is_letter = isinstance(reviewed, str) and len(reviewed) == 1 and reviewed.isupper()
    benchmark = found["stem"].removesuffix(f"_{row.get('subset_name')}")
    return {
        "task": None if benchmark == found["stem"] else benchmark,
        "gold": reviewed if is_letter else found.get("gold", reviewed),
        "source": row.get("raw_input"),
        "response": row.fields,
    }


def _skythought(row: Row, found: Cells) -> Cells:
    """A problem's replies are listed by temperature. Older files have one reply, and no list."""
    groups, usages = row.get("responses"), row.get("token_usages")
    if isinstance(groups, list):
        groups, usages = {"": groups}, {"": usages}
    modes, replies, counts = [], [], []
    for temperature, group in groups.items():
        for number, reply in enumerate(cells.items(group)):
            modes.append(f"temperature_{temperature}")
            replies.append(reply)
            counts.append(dig(cells.items(dig(usages, temperature)), number))
    return {
        "mode": modes if len(groups) > 1 else None,
        "response": dig(replies, "*", "content"),
        "verdict": dig(replies, "*", "correctness"),
        "tokens": dig(counts, "*", "completion_tokens"),
        "prompt_tokens": dig(counts, "*", "prompt_tokens"),
    }


def _is_batch(row: Row) -> bool:
    has_result = "custom_id" in row.fields and ("response" in row.fields or "error" in row.fields)
    return has_result and not isinstance(row.get("response"), str | list)


def _batch(row: Row, found: Cells) -> Cells:
    body = row.get("response.body") or row.get("response")
    if dig(body, "choices") or dig(body, "output"):
        return {"response": body}
    return {"error": row.get("error") or dig(body, "error") or "the batch holds no reply"}


FORMATS = {
    "lm-evaluation-harness": Format(
        _having("resps", "doc_id"),
        {
            "id": "doc_id",
            "problem": (*_within("doc", TEXT), *_LM_EVAL_PROMPT),
            "gold": ("target", *_within("doc", GOLD)),
        },
        of_file=_lm_eval_file,
        derive=_lm_eval,
    ),
    "lighteval": Format(
        _having("doc", "model_response.text"),
        {
            "task": "doc.task_name",
            "id": "doc.id",
            "problem": "doc.query",
            # Its post-processed text loses only complete pairs of tags, so the raw text is read.
            "response": "model_response.text",
            "reasoning": "model_response.reasonings",
            "tokens": "model_response.output_tokens",
        },
        of_file=_lighteval_file,
        derive=_lighteval,
    ),
    # Its column named truncated counts tokens cut from the prompt, and is not read.
    "lighteval, older": Format(
        _having("cont_tokens", "full_prompt", "predictions"),
        {"problem": ("example", "full_prompt")},
        of_file=_lighteval_file,
        derive=_flat_lighteval,
    ),
    "Inspect": Format(
        _is_inspect,
        {
            "id": "id",
            "gold": "target",
            "choices": "choices",
            "finish_reason": "output.choices.0.stop_reason",
            "tokens": "output.usage.output_tokens",
            "reasoning_tokens": "output.usage.reasoning_tokens",
            "cached_tokens": "output.usage.input_tokens_cache_read",
        },
        derive=_inspect,
        planned=_inspect_plan,
    ),
    "olmo-eval": Format(
        _having("doc_id", "model_output.0.text"),
        {
            "id": "doc_id",
            "problem": "doc.query",
            "gold": "label",
            "response": "model_output.*.text",
        },
        of_file=_olmo_eval_file,
        derive=_olmo_eval,
    ),
    "NeMo Gym": Format(
        _having("responses_create_params"),
        {
            "problem": "responses_create_params.input",
            "gold": "expected_answer",
            "response": "response",
            "verdict": "reward",
        },
    ),
    # The harness makes gt from the benchmark's own answer, and loses a part of some.
    "Qwen2.5-Math": Format(
        _having("gt_cot", "gt"),
        {"gold": ("answers", "final_answer", "answer", "gt")},
        is_table=True,
    ),
    "EvalScope": Format(
        _having("sample_score", "sample_score.score"),
        {
            "id": ("sample_score.group_id", "index"),
            "response": "sample_score.score.prediction",
            "verdict": "sample_score.score.value.acc",
        },
        is_table=True,
        of_file=_evalscope_file,
    ),
    "EvalScope, before release 1": Format(
        lambda row: type(row.get("raw_input")) is dict and type(row.get("choices")) is list,
        {
            "model": "model",
            "id": "index",
            "problem": _within("raw_input", TEXT),
            "gold": _within("raw_input", GOLD),
            "verdict": "choices.*.review.result",
        },
        of_file=_evalscope_file,
        derive=_early_evalscope,
    ),
    "SkyThought": Format(
        _having("token_usages", "responses"),
        {"gold": GOLD, "response": "responses"},
        is_table=True,
        derive=_skythought,
    ),
    # Its rows have a problem only where the requests have been merged in.
    "OpenAI batch": Format(_is_batch, {"id": "custom_id", "problem": TEXT}, derive=_batch),
}
TABLE = Format(lambda row: True, is_table=True)


def format_of(row: Row) -> Format:
    return next((each for each in FORMATS.values() if each.matches(row)), TABLE)
