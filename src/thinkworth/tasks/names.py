"""The usual names of a problem's columns, in order of preference, and how far a name is trusted."""

import re

TEXT = (
    *("problem", "question", "problem_text", "question_text", "query", "prompt", "input"),
    *("origin_prompt", "problem_statement", "messages", "conversation", "conversations"),
    *("body.messages", "request.messages", "request.body.messages", "body.input", "request.input"),
)
GOLD = (
    *("gold", "gold_answer", "answers", "final_answer", "expected_answer", "ground_truth"),
    *("correct_answer", "reference_answer", "answer", "gt", "target", "expected", "reference"),
    *("label", "solution", "reward_model.ground_truth", "standard_answer", "answer_key"),
    *("true_answer", "golden_answer", "metadata.answer", "metadata.solution"),
)
ID = (
    *("problem_id", "id", "question_id", "unique_id", "problem_idx", "doc_id", "idx", "uid"),
    "index",
)
PROBLEM_ROLES: dict[str, tuple[str, ...]] = {
    "id": ID,
    "problem": TEXT,
    "gold": GOLD,
    "choices": ("choices", "options", "answer_choices"),
    "gold_index": ("gold_index", "answer_index", "answer_idx", "correct_index"),
    "subject": ("subject", "type", "problem_type", "subfield", "domain", "category", "topic"),
    "level": ("level", "difficulty"),
}

CERTAIN_GOLDS = {
    *("gold", "gold_answer", "golden_answer", "ground_truth", "reward_model.ground_truth", "gt"),
    *("gts", "expected", "expected_answer", "correct_answer", "reference_answer", "true_answer"),
    "standard_answer",
}
"""Nobody stores a model's answer under these names, as some do under ``answer``."""
WEAK_GOLD = re.compile(r".*(?:solution|response)s?|(?:\w+\.)?(?:correct|true|actual|right|key)")
"""Such a column does not contradict the gold. A worked solution's box often differs from the
answer that was made from it, and the bare words also name verdicts and counts."""
VAGUE_TEXTS = {
    *("output", "outputs", "model_answer", "code", "text", "content", "prediction", "predictions"),
    *("predict", "reasoning", "thinking"),
}
"""Names of replies and traces that are also given to solutions, problems and extracted answers."""

VARIATIONS = {
    "gold": re.compile(
        r"(?:\w+\.)?(?:(?:gold|golden|g?truth|ground_?truth|gt)(?:_answers?|_ans|_label)?"
        r"|(?:expected|reference|ref|target|true|correct|official)_(?:final_)?(?:answers?|ans))"
    ),
    "response": re.compile(
        r"(?:raw|full|llm|model|assistant|generated|sampled)_"
        r"(?:response|generation|completion|reply|output)s?|(?:response|completion|output)_texts?"
        r"|(?:generated|sampled)_texts?"
    ),
}
"""A column with such a name plays the role, unless another has a usual name that is not vague."""

_GOLD_WORDS = r"gold|golden|ground_?truth|g?truth|gt|expected|reference|ref|target|true|correct"
LOOKALIKES = {
    "gold": re.compile(
        rf"(?:\w+\.)?(?:{_GOLD_WORDS}|ideal|oracle|standard|actual|right|official|real)s?"
        r"(?:_(?:final|answer|ans|label|output|result|value|solution|response)s?)*"
        rf"|(?:answer|solution|label|y)_(?:{_GOLD_WORDS}|key)|key"
        r"|(?:doc|data|item|example|instance|meta|metadata|problem|question)\.answers?"
    ),
    "response": re.compile(
        r"(?!.*(?:gold|ref|expected|target|judge|grader))(?:\w+[._])?(?:response|generation|reply"
        r"|generated|completion|output|pred|predict|predicted|prediction|gen)s?(?:_text|_?\d+)?"
    ),
}
"""A column with such a name is never read unasked, but it can contradict the one that is."""
MAYBE_GOLD = re.compile(
    r"(?!.*(?:pred|model|llm|extract|parsed|judge|token|type|format))"
    rf"(?:(?:.*[._])?(?:answer|ans|solution|result|label|output)s?(?:[._].*)?"
    rf"|{LOOKALIKES['gold'].pattern})"
)
"""A file with such a column is not taken for one without golds until the user says so."""
