"""Resume learning from a folder, under the present settings and weights."""

import logging
from pathlib import Path

import msgspec

from thinkworth.backends.protocol import checkpoint_change
from thinkworth.errors import ThinkworthError, option
from thinkworth.proxy.deployment import LADDER, Deployment
from thinkworth.proxy.learn_folder import LearnRecord, is_learn_folder, read_record
from thinkworth.proxy.learning import Learner, Tally
from thinkworth.records import Mode
from thinkworth.strategies.goal import DEFAULT_CHANGED, DEFAULT_CONFIDENCE
from thinkworth.strategies.load import LONG

log = logging.getLogger(__name__)


def open_record(folder: Path, deployment: Deployment) -> LearnRecord:
    """Return the folder's record, or a new one."""
    model, tuned = deployment.measured.model, deployment.loaded.record
    if not is_learn_folder(folder):
        goal = min(0.5, (tuned.goal.max_changed if tuned else None) or DEFAULT_CHANGED)
        ladder = [*map(Tally, LADDER)]
        learner = Learner(max_changed=goal, confidence=DEFAULT_CONFIDENCE, ladder=ladder)
        return LearnRecord(model=model, conditions={}, learner=learner)
    record = read_record(folder)
    if record.model != model and not deployment.same_weights:
        raise ThinkworthError(
            f"{folder} has learned about {record.model}, not {model}: name a new folder or, if it "
            f"is the same model, pass {option('same_weights', True)}"
        )
    return record


def apply_settings(record: LearnRecord, deployment: Deployment) -> None:
    learner, measured = record.learner, deployment.measured
    learner.max_changed = deployment.max_changed or learner.max_changed
    learner.confidence = deployment.confidence or learner.confidence
    long = measured.modes.get(Mode.LONG)
    conditions = {
        "confidence": learner.confidence,
        "scorer": measured.scorer,
        "cue": measured.cue,
        "spacing": msgspec.to_builtins(measured.spacing),
        "sampling": msgspec.to_builtins(long.sampling if long else None),
    }
    has_same_ladder = [tally.strategy for tally in learner.ladder] == list(LADDER)
    if record.conditions and not (record.conditions == conditions and has_same_ladder):
        learner.ladder = [*map(Tally, LADDER)]
        learner.restart("the settings have changed")
    record.conditions = conditions
    _start_from_tuned(record, deployment)
    learner.choose()


def note_weights(
    record: LearnRecord, deployment: Deployment, checkpoints: list[dict[str, str]]
) -> None:
    learner, tuned_on = record.learner, deployment.measured.checkpoint
    if checkpoints and record.checkpoints and checkpoints != record.checkpoints:
        learner.restart("the weights have changed")
    record.checkpoints = checkpoints or record.checkpoints
    if learner.tuned and not deployment.same_weights:
        for change in filter(None, (checkpoint_change(tuned_on, one) for one in checkpoints)):
            log.warning("the server holds %s, so the tuned strategy is not used", change)
            learner.tuned = None
            learner.choose()


def _start_from_tuned(record: LearnRecord, deployment: Deployment) -> None:
    """Start from a tuned strategy, if its promise covers the goal and it has not failed here."""
    learner, loaded, tally = record.learner, deployment.loaded, deployment.first_tally()
    if loaded.record and record.started_from == tally.strategy:
        return
    learner.tuned = record.started_from = None
    if not loaded.record:
        return
    stops, changed = loaded.served.requires.stops, loaded.record.figures.get("changed")
    is_early_exit = stops and not stops.close and loaded.baseline == LONG
    if not is_early_exit or changed is None or changed > learner.max_changed:
        log.warning(
            "%s is not an early exit with the usual reply that changed at most %g%% of the "
            "answers, so learning takes only its settings, and starts by watching",
            loaded.name,
            learner.max_changed * 100,
        )
    else:
        learner.tuned, record.started_from = tally, tally.strategy
