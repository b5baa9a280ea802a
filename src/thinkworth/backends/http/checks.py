"""Servers ignore what they do not know, so what comes back is checked against what was asked."""

import logging
import re
from typing import Any

from thinkworth.backends.http.dialects import BUDGET_FIELDS, Fields
from thinkworth.backends.http.endpoint import Endpoint
from thinkworth.backends.keys import redact
from thinkworth.backends.protocol import Request, TooLongError
from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Reply
from thinkworth.thinking.markers import Markers
from thinkworth.thinking.modes import stated_effort
from thinkworth.thinking.transcript import Transcript, estimate_tokens

log = logging.getLogger(__name__)

# A server ends a trace with a phrase and the closer, and may count them as thinking.
_CLOSING_TOKENS = 32
_TEMPLATE_TOKENS = 32
_ESTIMATE_MARGIN = 0.6
"""An estimate of tokens is scaled down by this, so that it blames no server wrongly."""


def check_cap(request: Request, endpoint: Endpoint, url: str) -> None:
    """Compare the cap with the context that the server states, before any request is sent."""
    cap, context, dialect = request.max_tokens, endpoint.facts.context, endpoint.dialect
    if context and cap >= context:
        if dialect.past_context == "refuses":
            raise _cap_error(request, endpoint, context)
        log.warning(
            "%s has a context of %d tokens, which cuts replies before the cap of %d",
            redact(url),
            context,
            cap,
        )
    elif not context and dialect.past_context == "drops":
        log.warning(
            "%s silently drops old tokens: set %s above %d",
            dialect.name,
            dialect.context_setting,
            cap,
        )


def blame_cap(request: Request, endpoint: Endpoint, error: TooLongError) -> None:
    """Stop the run if no prompt could fit beside this cap."""
    cap, context = request.max_tokens, endpoint.facts.context
    if endpoint.dialect.slots or endpoint.facts.slots or request.prefix:
        return  # Such servers take any cap, and a continuation has a lower one.
    numbers = [int(number) for number in re.findall(r"\b\d{3,9}\b", str(error))]
    if not context and cap in numbers and re.search("max_(completion_)?tokens", str(error)):
        context = max((number for number in numbers if number < cap), default=None)
    if context and cap + _TEMPLATE_TOKENS >= context:
        raise ThinkworthError(f"{_cap_error(request, endpoint, context)} ({error})")


def check_effort(request: Request, sent: Fields, wanted: Fields) -> None:
    if request.mode.switch.effort and stated_effort(wanted) and not stated_effort(sent):
        raise ThinkworthError(
            f"the server refuses reasoning_effort, so it cannot do the mode {request.key.mode}"
        )


def check_budget(request: Request, body: Fields, reply: Reply) -> None:
    """Check that the server kept a thinking budget that the request stated in its own field."""
    for path in BUDGET_FIELDS:
        budget: Any = body
        for name in path:
            budget = budget.get(name) if isinstance(budget, dict) else None
        if not isinstance(budget, int) or budget < 0:
            continue
        thought = reply.reasoning_tokens
        if thought is None:
            transcript = Transcript.of(reply)
            thought = int(_ESTIMATE_MARGIN * transcript.tokens_before(transcript.end))
        if thought > budget + _CLOSING_TOKENS:
            fault = f"the server ignores {'.'.join(path)}: a trace ran past {budget} tokens"
            if request.mode.budget:
                raise ThinkworthError(f"{fault}, so it cannot do the mode {request.key.mode}")
            mode = option("mode", f"budget_{budget}")
            log.warning("%s; %s does not rely on that field", fault, mode)


def check_continued(request: Request, reply: Reply, markers: Markers) -> None:
    """A server that takes a last assistant turn for a finished one starts a new trace."""
    began_anew = (reply.text or "").lstrip().startswith(markers.opener) or (
        markers.closer in request.prefix and (reply.reasoning or "").strip() and reply.text
    )
    if began_anew:
        raise ThinkworthError(
            "the server began a new reply where it was to continue one: pass "
            f"{option('tokenizer')} with the model's chat template, so that its completions route "
            "can be used"
        )


def _cap_error(request: Request, endpoint: Endpoint, context: int) -> ThinkworthError:
    steering, tokenizer = endpoint.steering, endpoint.tokenizer
    if tokenizer and steering.template:
        prompt = len(tokenizer.encode(steering.prompt(request.messages, request.mode)))
    else:
        characters = sum(len(str(turn.get("content"))) for turn in request.messages)
        prompt = _TEMPLATE_TOKENS + 2 * estimate_tokens(characters)  # Maths has short tokens.
    fits = f"lower {option('max_tokens')}"
    if prompt < context:
        fits += f" to {context - prompt}"
    return ThinkworthError(
        f"a cap of {request.max_tokens} tokens does not fit the server's context of {context}: "
        f"{fits}, or give the server a larger context"
    )
