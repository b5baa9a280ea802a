"""Bring what an earlier release saved up to the current format, as it is opened.

Only this module reads the older formats. Stored replies are never rewritten, so where they differ
from today's, it sets a flag such as ``Entry.switched`` for the rest of the package to read. A
folder's files stay as they are until a command next writes to it.
"""

import re
from typing import Any

from msgspec.structs import replace

from thinkworth.errors import ThinkworthError
from thinkworth.grading.golds import gold_answers
from thinkworth.records import Problem

RUN_FORMAT = 3
TUNED_FORMAT = 2

Json = dict[str, Any]

_CUE_BEFORE_SCORERS = "\n**Final Answer**\n\\boxed"


def run_manifest(manifest: Json, place: object) -> Json:
    """Return a run's manifest in the current format, but with its stored version numbers."""
    version = _version(manifest, RUN_FORMAT, place)
    if version == RUN_FORMAT:
        return manifest
    if manifest.get("spacing"):
        manifest["spacing"] = _spacing(manifest["spacing"])
        manifest["probe_cue"] = _CUE_BEFORE_SCORERS
    for task in manifest.get("tasks", {}).values():
        task["repaired_backslashes"] = _is_from_first_release(manifest["thinkworth_version"])
    for source in manifest.get("sources", []):
        if any(cause.endswith("the rest is unread") for cause in source["broken"]):
            message = (
                f"{source['name']} is damaged, and an unknown number of its rows were never read"
            )
            source["notices"] = [{"code": "damaged_file", "message": message}]
    if generation := manifest.get("generation"):
        if "short" in generation["modes"]:
            generation["modes"]["short"]["thinks"] = False  # Format 1 did not say.
        for identity in generation.setdefault("strategies", {}).values():
            if "spacing" in identity:
                identity["spacing"] = _spacing(identity["spacing"])
                del identity["spacing"]["every"]
        _mark_bare_stops(manifest, generation["strategies"])
        if switcher := generation.get("switcher"):
            generation["strategies"]["switched"] = switcher
            for entry in manifest["entries"]:
                entry["switched"] = True
    return manifest


def run_problem(problem: Problem, release: str, *, imported: bool) -> Problem:
    """Return a problem that was stored in format 1 or 2, as it would be stored today."""
    if imported and not problem.text and re.fullmatch(r"[0-9a-f]{12}", problem.id):
        problem = replace(problem, anonymous=True)
    if imported and problem.answers == ("",):
        return replace(problem, gold=None)
    if problem.gold and not imported and _is_from_first_release(release):
        # That release left some golds in their box.
        unboxed = replace(problem.gold, answers=gold_answers(problem.gold.answers))
        return replace(problem, gold=unboxed)
    return problem


def tuned_record(record: Json, place: object) -> Json:
    """Return the ``strategy.json`` of a tuned folder in the current format."""
    if _version(record, TUNED_FORMAT, place) == TUNED_FORMAT:
        return record
    spacing = _spacing(record["spacing"])
    return record | {
        "strategy": _saved_strategy(record["strategy"]),
        "against": _saved_strategy(record["against"]),
        "measured": {"model": record["model"], "spacing": spacing, "cue": _CUE_BEFORE_SCORERS},
    }


def _version(saved: Json, newest: int, place: object) -> int:
    version = saved.get("format_version")
    if not isinstance(version, int) or not 1 <= version <= newest:
        raise ThinkworthError(f"{place} has format version {version}: upgrade thinkworth")
    return version


def _is_from_first_release(release: str) -> bool:
    return release.startswith("0.1.")


def _spacing(stored: Json) -> Json:
    """Probes used to stand only at a "wait", with a fixed gap, and to run to their token limit."""
    return {
        "gap": stored.get("gap", 200),
        "every": stored.get("every", 512),
        "max_probes": stored.get("most", 40),
        "growth": 0,
        "paragraph_gap": None,
        "short_probes": False,
    }


def _mark_bare_stops(manifest: Json, strategies: dict[str, Json]) -> None:
    """An early exit used to give the bare answer, where the model now writes its usual reply.

    The mark makes such a row differ from today's strategy of the same name, so neither a resumed
    run nor a comparison can take one for the other.
    """
    for name, identity in strategies.items():
        parts = _early_exit_parts(identity.get("strategy", ""))
        if parts and "skip_write_up" not in parts:
            identity["bare_stop"] = True
            message = (
                f"the rows of {name} were run when a stop gave only the boxed answer; today that "
                "strategy lets the model write its usual reply, which takes more tokens"
            )
            notice = {"code": "bare_stop", "message": message, "mode": name}
            manifest.setdefault("notices", []).append(notice)


def _early_exit_parts(spelling: str) -> dict[str, str] | None:
    parts = dict(part.partition("=")[::2] for part in spelling.replace(" ", "").split("+"))
    is_early_exit = all(
        name == "skip_write_up" or (name in ("confidence", "budget") and value)
        for name, value in parts.items()
    )
    return parts if is_early_exit else None


def _saved_strategy(spelling: str) -> Json:
    """Format 1 saved a strategy as it was typed. Its early exits all gave the bare answer."""
    if spelling == "switcher":
        return {"name": "switcher", "settings": {}}
    if parts := _early_exit_parts(spelling):
        settings: Json = {"skip_write_up": True}
        if "confidence" in parts:
            settings["confidence"] = float(parts["confidence"])
        if "budget" in parts:
            settings["budget"] = int(parts["budget"])
        return {"name": "early_exit", "settings": settings}
    name, _, value = spelling.partition("=")
    if name not in ("drafts", "vote", "sure_vote"):
        return {"name": "mode", "settings": {"mode": spelling}}
    count, _, probability = value.partition(":")
    return {"name": name, "settings": {"count": int(count), "probability": float(probability or 0)}}
