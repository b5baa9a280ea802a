"""``thinkworth score``."""

from pathlib import Path
from typing import Annotated

from thinkworth.commands.arguments import Columns, Label, ScorerOption, Step, Thinking
from thinkworth.commands.command import Group, command
from thinkworth.commands.report import print_report, report_of_run
from thinkworth.errors import ThinkworthError
from thinkworth.importers.importer import ImportConfig, import_files
from thinkworth.report.summary import Report
from thinkworth.runs.judge_options import JudgeOptions

READING, SCORING = Group("Reading the files"), Group("Scoring")


@command(print_report)
def score(
    *files: Path,
    out: Path,
    label: Label | None = None,
    step: Step | None = None,
    column: Annotated[Columns, READING] = {},
    model: Annotated[str | None, READING] = None,
    mode: Annotated[str | None, READING] = None,
    tokenizer: Annotated[str | None, READING] = None,
    task: Annotated[str | None, SCORING] = None,
    data_dir: Annotated[Path | None, SCORING] = None,
    thinking: Annotated[Thinking | None, SCORING] = None,
    verdict_column: Annotated[str | None, SCORING] = None,
    scorer: Annotated[ScorerOption, SCORING] = None,
    judge: Annotated[JudgeOptions, Group("Judge")],
) -> Report:
    """Grade replies that were made elsewhere, and store them as a run.

    Args:
        files: Tables of replies, or the output of lm-evaluation-harness, lighteval, Inspect,
            NeMo-Skills, olmo-eval, Qwen2.5-Math, EvalScope, OpenCompass, SkyThought or
            an OpenAI batch. A file of problems adds its golds to a run that lacks them.
        out: The run folder to make or add to.
        label: What reports call this run, such as the name of a method or of a training.
        step: The training step of this checkpoint. Reports order runs by it, and name the best.
        column: ROLE=NAME, where a table's column has an unusual name; a nested field is
            NAME.FIELD. The roles are model, task, id, problem, gold, mode, sample, response,
            reasoning, extracted_answer, tokens, prompt_tokens, seconds, finish_reason, truncated,
            choices and probes. ROLE=none says that no column plays the role.
        model: The model's name, in place of what the files say.
        mode: The mode of all replies, in place of what the files say; else long.
        tokenizer: Count missing tokens with this folder's or Hugging Face model's tokenizer.
        task: The spec that names the replies and supplies missing golds.
        data_dir: Read benchmarks from this folder (or THINKWORTH_DATA), not from the Hub.
        thinking: What is scored; auto unless the spec says otherwise.
        verdict_column: Take this column's verdicts for rows that have no text.
    """
    if not (files or task or scorer):
        raise ThinkworthError("name a file of replies")
    judge.check(scorer)
    columns = {"verdict": verdict_column, **column} if verdict_column else dict(column)
    config = ImportConfig(
        columns=columns,
        model=model,
        mode=mode,
        tokenizer=tokenizer,
        task=task,
        thinking=thinking,
        data_dir=data_dir,
        scorer=scorer,
        label=label,
        step=step,
    )
    complete = import_files(files, out, config)
    if judge.judge_model:
        from thinkworth.runs.judging import judge_run

        complete &= judge_run(out, judge)
    return report_of_run(out, complete=complete, scorer=scorer)
