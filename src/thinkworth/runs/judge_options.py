"""The options that name a judge."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from thinkworth.errors import ThinkworthError, option
from thinkworth.scorers.judge import PROMPT, Judge, JudgeSettings
from thinkworth.scorers.load import GivenScorer


@dataclass(frozen=True, kw_only=True)
class JudgeOptions:
    """The judge, for the scorer "judge". Its key is read from THINKWORTH_JUDGE_API_KEY.

    Args:
        judge_model: The model that judges.
        judge_base_url: Its OpenAI-compatible server, such as http://localhost:8000/v1.
        judge_all: Ask the judge also where the maths rules can decide.
        judge_prompt: A file with a prompt of your own, which holds {reply} and {gold}.
        judge_max_tokens: The cap on each of the judge's replies.
        judge_concurrency: How many requests the judge is sent at once.
    """

    judge_model: str | None = None
    judge_base_url: str | None = None
    judge_all: bool = False
    judge_prompt: Path | None = None
    judge_max_tokens: Annotated[int, Meta(ge=1)] = 2048
    judge_concurrency: Annotated[int, Meta(ge=1, le=1024)] = 16

    def check(self, scorer: GivenScorer | None) -> None:
        """Refuse a mistake in these options before anything is generated or imported."""
        if scorer != Judge.name:
            if self != JudgeOptions():
                raise ThinkworthError(f"the judge's options need {option('scorer', Judge.name)}")
            return
        if not (self.judge_model and self.judge_base_url):
            raise ThinkworthError(
                f"{option('scorer', Judge.name)} needs {option('judge_model')} and "
                f"{option('judge_base_url')}"
            )
        from thinkworth.backends.http.session import checked_url

        checked_url(self.judge_base_url)
        self.settings()

    def settings(self) -> JudgeSettings:
        try:
            prompt = self.judge_prompt.read_text("utf-8-sig") if self.judge_prompt else PROMPT
        except (OSError, UnicodeError) as error:
            raise ThinkworthError(f"cannot read {option('judge_prompt')}: {error}") from None
        if "{reply}" not in prompt or "{gold}" not in prompt:
            raise ThinkworthError(f"{self.judge_prompt} must hold {{reply}} and {{gold}}")
        return JudgeSettings(self.judge_model or "", prompt, self.judge_all)
