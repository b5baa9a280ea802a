"""Remove the markup round an unboxed answer: special tokens, code fences and ``\\text``."""

import re

from thinkworth.grading.limits import MAX_LENGTH

_TOKEN_BOX = r"<\|begin_of_box\|>([^\n]{1,400}?)<\|end_of_box\|>"
_SPECIAL_TOKEN = (
    r"(?:<start_of_turn>model|<\|im_start\|>assistant)\n"
    r"|<[|｜][^<>\s]{1,40}>|</?(?:s|eos|bos|pad|eot|\w{1,20}_of_\w{1,20}|\w{1,20}:eos)>"
    r"|<(?:turn|channel)\|>|\[(?:/INST|EOS|END|\|\w{1,20}\|)\]|\[e~\["
    r"|</?(?:extra_id_|SPECIAL_|unused)\d{1,4}>"
)
# Any other tag is dropped only after an answer, at the end of its sentence.
_END_TAG = (
    r"[<\[](?<![:'\"`].)(?<![^\d.] .)(?<!^.)(?!(?i:(?:final.)?answer))"
    r"(?:(?<=<)[A-Za-z][A-Za-z_ -]{1,20}/?>|[A-Z_]{3,20}\])(?=\.?(?:\n|\s*$|<| [A-Z]))"
)
_SIGN_OFF = r"\n(?:(?:I h|H)ope th|Let me know)[^\d\n]*\s*\Z"
_TAG = r"(?i)</?(?:b|strong|em|code|p|u)>"
_ANSWER_TAG = r"(?i)<(solution|result)>\s{0,4}([^<\n]{1,60})\s{0,4}</\1>"
# A stop sequence may have taken the closing fence.
_FENCE = r"`{3,5}+(?:([A-Za-z]{0,12})[ \r]*\n)?([^`]{1,2000}+(?=```)|[^`\n]{1,60}$)`{0,5}"
_VALUE_LANGUAGES = ("", "text", "txt", "plaintext", "plain", "latex", "tex", "math", "markdown")
_MAX_STYLES = 2
_REACH = 3_000
"""Only this many characters at the end are cleaned."""
_STYLED_PHRASE = (
    r"\\(?:text(?:bf|it|rm|sf|tt)?|math(?:rm|bf)|mbox)\s?"
    r"\{([^{}]{0,60}?(?:nswer|NSWER|Ans[.:]|答案)[^{}]{0,200})\}"
)


def without_markup(text: str) -> str:
    """Return the end of a reply, cleaned so that an answer phrase leads straight to its value."""
    head, ending = text[-MAX_LENGTH:-_REACH], text[-_REACH:]
    if "<" in ending:
        ending = re.sub(_TAG, "", re.sub(_TOKEN_BOX, r"\\boxed{\1}", ending))
        ending = re.sub(_ANSWER_TAG, r"<answer>\2</answer>", ending)
    if "<" in ending or "[" in ending.replace("\\[", ""):
        ending = re.sub(_END_TAG, "\n", re.sub(_SPECIAL_TOKEN, "\n", ending))
    ending = re.sub(_SIGN_OFF, "", ending)
    if "`" in ending or "~" in ending:
        ending = re.sub(_FENCE, _remove_fence, ending.replace("~~~", "```"))
    if any(cue in ending for cue in ("nswer", "NSWER", "{Ans", "答案")):
        for _ in range(_MAX_STYLES):
            ending = re.sub(_STYLED_PHRASE, lambda match: match[1].replace("\\ ", " "), ending)
    return head + ending


def _remove_fence(fence: re.Match[str]) -> str:
    """Remove a fence. Several lines become one formula, so that the first is not read alone."""
    language, content = (fence[1] or "").lower(), fence[2].strip()
    whole = "\n" not in content or "answer" in content.lower() or "$" in content
    if whole:
        return f"\n{content}\n"
    return f"\n$${content}$$\n" if language in _VALUE_LANGUAGES else fence[0]
