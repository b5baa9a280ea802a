"""Fit a plan into a run folder. A run may grow; what its replies depend on may not change."""

from msgspec.structs import replace

from thinkworth.errors import ThinkworthError, option
from thinkworth.files.cells import with_backslashes
from thinkworth.records import Problem
from thinkworth.runs.manifest import Entry, Generation, TaskRecord
from thinkworth.runs.plan import Plan
from thinkworth.runs.writer import Writer
from thinkworth.tasks.problems import Dataset
from thinkworth.tasks.spec import Spec, with_cap_of


def add_tasks(writer: Writer, plan: Plan) -> None:
    manifest = writer.manifest
    if manifest.sources:
        raise ThinkworthError(f"{writer.path} holds imported replies: use another {option('out')}")
    manifest.set_name(plan.label, plan.step)
    if plan.mode_rows and any(entry.switched for entry in manifest.entries):
        raise _refusal(writer, "each of its problems has only the mode that a switcher picked")
    if plan.probes:
        if manifest.probe_cue not in (None, writer.scorer.probe_cue):
            raise _refusal(writer, f"its probes have the cue {manifest.probe_cue!r}")
        manifest.probe_cue = writer.scorer.probe_cue
    for spec, dataset in plan.tasks:
        record = TaskRecord(dataset.checksum, spec.max_tokens, dataset.screened)
        record.shuffle_seed = dataset.shuffle_seed
        if old := manifest.tasks.get(spec.task):
            record.first_max_tokens = old.first_max_tokens
            record.repaired_backslashes = old.repaired_backslashes
            if old.max_tokens != spec.max_tokens:
                _raise_cap(writer, plan, spec, old.max_tokens or 0)
                record.first_max_tokens = old.first_max_tokens or old.max_tokens
        stored = writer.problems.setdefault(spec.task, {})
        if change := _data_change(stored, dataset, record):
            raise _refusal(writer, f"the data of {spec.task} has changed ({change})")
        wanted = {problem.id: problem for problem in dataset.problems[: plan.limit]}
        for problem in dataset.problems:
            if known := stored.get(problem.id):
                # A gold that was added to the run survives a resume from a file without it.
                stored[problem.id] = replace(problem, gold=problem.gold or known.gold)
        stored |= {name: problem for name, problem in wanted.items() if name not in stored}
        manifest.tasks[spec.task] = record
        for mode in plan.rows:
            _add_row(writer, plan.model, spec, mode, set(wanted))


def add_generation(writer: Writer, new: Generation, *, same_weights: bool) -> None:
    if old := writer.manifest.generation:
        if differences := old.differences(new, same_weights=same_weights):
            raise _refusal(writer, "; ".join(differences))
        # A switched row counts every short and long reply, so only its own switcher may add any.
        for entry in (entry for entry in writer.manifest.entries if entry.switched):
            if old.strategies[entry.mode] not in new.strategies.values():
                raise _refusal(writer, "its replies were picked by another switcher")
        new.modes, new.checkpoint = old.modes | new.modes, old.checkpoint | new.checkpoint
        new.strategies = old.strategies | new.strategies
        new.refused_fields, new.sent = old.refused_fields, old.sent
    writer.manifest.generation = new


def _raise_cap(writer: Writer, plan: Plan, spec: Spec, old: int) -> None:
    """The rows of a task share their replies, so all of them take the new cap and its name."""
    difference = f"{spec.task}'s max_tokens is {spec.max_tokens}, not {old}"
    caps = {other.max_tokens for other, _ in plan.tasks if other.task == spec.task}
    if spec.max_tokens < old or len(caps) > 1:
        raise _refusal(writer, difference)
    if writer.manifest.generation and writer.manifest.generation.strategies:
        raise _refusal(writer, f"{difference}, and a strategy's replies cannot be continued")
    if not spec.sets_cap:
        raise _refusal(
            writer, f"{difference} (pass {option('max_tokens')}, to keep the cap or to raise it)"
        )
    rows: dict[tuple[str, str], Entry] = {}
    for entry in writer.manifest.entries:
        if entry.task == spec.task:
            entry.spec = with_cap_of(spec, entry.spec)
            renamed = replace(spec, samples=entry.samples or 1, policy=entry.policy)
            entry.hash = renamed.hash(writer.manifest.tasks[spec.task].checksum)
        rows.setdefault((entry.spec, entry.mode), entry)
    writer.manifest.entries[:] = rows.values()


def _add_row(writer: Writer, model: str, spec: Spec, mode: str, wanted: set[str]) -> None:
    """A row covers what is wanted now and what it holds, but no more of a plan that was dropped."""
    entries = writer.manifest.entries
    entry = next((e for e in entries if (e.spec, e.mode) == (str(spec), mode)), None)
    if entry is None:
        entry = Entry(model, spec.task, str(spec), "", mode, spec.policy, 0, samples=0)
        entries.append(entry)
    stored = [graded.key for graded in writer.verdicts.graded if entry.covers(graded.key)]
    names = wanted | {key.problem for key in stored}
    entry.samples = max([spec.samples, *(key.sample + 1 for key in stored)])
    numbered = enumerate(writer.problems[spec.task], 1)
    entry.problems = max(number for number, name in numbered if name in names)
    entry.expected = entry.samples * entry.problems
    checksum = writer.manifest.tasks[spec.task].checksum
    entry.hash = replace(spec, samples=entry.samples).hash(checksum)
    entry.suite = spec.suite or entry.suite


def _data_change(stored: dict[str, Problem], dataset: Dataset, record: TaskRecord) -> str | None:
    """New problems may follow the stored ones, which may gain a gold but must not change."""
    now = {problem.id: problem for problem in dataset.problems}
    for name, old in stored.items():
        if not (new := now.get(name)):
            return f"problem {name} is gone"
        is_repaired = record.repaired_backslashes and old.text == with_backslashes(new.text)
        if (old.text != new.text and not is_repaired) or old.messages != new.messages:
            return f"problem {name} has another text"
        # The options are in the text, which has just been compared.
        if old.gold and new.gold and replace(old.gold, options=new.gold.options) != new.gold:
            return f"problem {name} has another answer"
    return None


def _refusal(writer: Writer, difference: str) -> ThinkworthError:
    return ThinkworthError(
        f"this differs from the run in {writer.path}: {difference}. Use another {option('out')}"
    )
