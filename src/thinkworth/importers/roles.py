"""The roles that a column can play in a file of replies, and the usual names for each."""

import unicodedata
from functools import lru_cache

from thinkworth.files import cells
from thinkworth.records import Mode
from thinkworth.tasks.names import GOLD, PROBLEM_ROLES, TEXT

ROLES: dict[str, tuple[str, ...]] = PROBLEM_ROLES | {
    "model": ("model", "model_name", "model_id", "llm", "llm_name", "model_path"),
    "task": ("benchmark", "task", "task_name", "dataset", "data_source"),
    "problem": (*TEXT, "full_prompt"),
    "gold": (*GOLD, "gts", "expected_output", "references"),
    "mode": ("mode", "thinking_mode"),
    "sample": (
        *("sample", "sample_index", "sample_idx", "epoch", "generation_index", "generation_idx"),
        *("rollout_index", "rollout_idx"),
    ),
    "response": (
        *("full_generation", "response", "responses", "generation", "generations", "completion"),
        *("completions", "reply", "output", "outputs", "model_output", "model_response"),
        *("generated_text", "origin_prediction", "model_answer", "code", "text", "content"),
        *("prediction", "model_outputs", "model_responses", "generated_responses", "actual_output"),
        *("predictions", "predict"),
    ),
    "reasoning": ("reasoning_content", "reasoning", "thinking"),
    "tokens": (
        *("tokens", "num_generated_tokens", "completion_tokens", "output_tokens", "num_tokens"),
        *("generated_tokens", "n_tokens", "token_count", "eval_count"),
        *("usage.completion_tokens", "usage.output_tokens", "meta_info.completion_tokens"),
    ),
    "reasoning_tokens": ("reasoning_tokens", "num_reasoning_tokens"),
    "prompt_tokens": ("prompt_tokens", "input_tokens", "num_input_tokens"),
    "cached_tokens": ("cached_tokens",),
    "seconds": ("seconds", "generation_time"),
    "extracted_answer": ("extracted_answer",),
    "probes": ("probes",),
    "finish_reason": (
        *("finish_reason", "finish_reasons", "stop_reason", "done_reason", "stop_type"),
        *("meta_info.finish_reason", "metadata.finish_reason"),
    ),
    "truncated": (
        *("truncated", "is_truncated", "was_truncated", "response_truncated", "output_truncated"),
        *("cut_off", "capped", "length_capped", "hit_cap", "hit_limit", "hit_token_limit"),
        *("hit_length_limit", "hit_max_tokens", "hit_max_new_tokens", "hit_max_length"),
        *("max_tokens_reached", "reached_max_tokens", "stopped_limit", "metadata.truncated"),
    ),
    "verdict": ("source_correct", "symbolic_correct", "is_correct", "correct", "score"),
}
RUN_ROLES = ("model", "task", "mode")
REPLY_ROLES = ROLES.keys() - {*RUN_ROLES, *PROBLEM_ROLES}

_MODES = {
    **dict.fromkeys(
        ("short", "nothink", "nothinking", "nonthinking", "sc", "off", "false"), Mode.SHORT
    ),
    **dict.fromkeys(("long", "think", "thinking", "lc", "on", "true"), Mode.LONG),
}


def mode_name(cell: object) -> str | None:
    """Any name is a mode, but the usual words for thinking and not thinking are long and short."""
    spelled = cells.name(cell)
    return spelled and _standard_mode(spelled)


@lru_cache(maxsize=256)
def _standard_mode(spelled: str) -> str:
    letters = filter(str.isalnum, unicodedata.normalize("NFKC", spelled).lower())
    return str(_MODES.get("".join(letters), spelled))
