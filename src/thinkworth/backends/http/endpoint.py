"""One server and its model: the modes that it offers, and the body that asks for each."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import asdict

from thinkworth.backends.http import dialects
from thinkworth.backends.http.dialects import Fields
from thinkworth.backends.http.discovery import Routes, Stated
from thinkworth.backends.protocol import Request
from thinkworth.records import Mode, ThinkworthError, TraceState
from thinkworth.thinking.families import GENERIC
from thinkworth.thinking.markers import THINK
from thinkworth.thinking.modes import BUDGET, EFFORTS, ModeSettings, merged
from thinkworth.thinking.steering import ANY_QUESTION, Opening, Steering, hinted
from thinkworth.thinking.template import Message, Tokenizer

CHAT, COMPLETIONS, GENERATE = "/chat/completions", "/completions", "/api/generate"
_PROMPTS_KEPT = 256


class Asking(NamedTuple):
    route: str
    body: Fields
    opening: Opening


class Endpoint:
    def __init__(
        self, model: str, stated: Stated, steering: Steering, tokenizer: Tokenizer | None
    ) -> None:
        self.model, self.stated, self.dialect = model, stated, stated.dialect
        self.steering, self.tokenizer = steering, tokenizer
        self._server_renders = False
        self._rendered: dict[bytes, str] = {}
        family = steering.family
        special = re.findall(
            r"<[^<>]+>|\[/?[A-Z]+\]", family.markers.opener + family.markers.closer
        )
        keeps = self.dialect.keeps_markers
        # An unknown family's markers may be special tokens too.
        unusual = family.markers != THINK or (
            family.name == GENERIC.name and self.dialect is not dialects.LLAMA
        )
        self._keep_markers = keeps(special) if keeps and unusual else {}

    async def modes(self, routes: Routes) -> dict[str, ModeSettings]:
        """Call this first: it also finds out whether the server renders prompts for us."""
        family, dialect = self.steering.family, self.dialect
        modes, long = family.all_modes(), family.modes[Mode.LONG]
        if dialect.renders and (dialect.own_template or not self.steering.template):
            self._server_renders = bool(await self._ask_to_render(routes, ANY_QUESTION, long))
        if dialect.raw is None and family.thinks:  # a hosted service has levels of its own
            modes = {level: long.with_effort(level, in_template=False) for level in EFFORTS} | modes
        levels = set(dialect.efforts)
        if self._server_renders and modes.keys() >= {"low", "high"}:
            low, high = [
                await self.rendered(routes, ANY_QUESTION, modes[n]) for n in ("low", "high")
            ]
            levels = set() if low == high else levels
        for level in set(EFFORTS) - levels:
            modes.pop(level, None)
        short = modes[Mode.SHORT]
        if (self.stated.must_think and not short.switch.effort) or (
            short.switch.prefill and dialect.raw is None
        ):
            del modes[Mode.SHORT]
        return modes | (
            {BUDGET: long} if family.thinks and (dialect.budget or self.continues) else {}
        )

    @property
    def continues(self) -> bool:
        return self.dialect.raw == "completions" or (
            self.dialect.raw == "generate" and self.renders
        )

    @property
    def renders(self) -> bool:
        """Whether the prompt that the model sees can be known."""
        return self._server_renders or bool(self.steering.template and self.dialect.raw)

    async def rendered(
        self, routes: Routes, messages: Sequence[Message], mode: ModeSettings
    ) -> str:
        if not self._server_renders:
            return self.steering.render(messages, mode)
        key = msgspec.json.encode((messages, mode.switch, mode.thinks))
        if key not in self._rendered:
            if not (prompt := await self._ask_to_render(routes, messages, mode)):
                raise ThinkworthError("the server no longer renders prompts: pass --tokenizer")
            if len(self._rendered) >= _PROMPTS_KEPT:
                del self._rendered[next(iter(self._rendered))]
            self._rendered[key] = prompt
        return self._rendered[key]

    async def opening(self, routes: Routes, mode: ModeSettings) -> Opening:
        if self._server_renders:
            return self.steering.opening_after(
                await self.rendered(routes, ANY_QUESTION, mode), mode
            )
        if self.dialect.own_template and not (mode.switch.prefill and self.continues):
            closed = mode.thinks is False and mode.switch.effort in (None, "none")
            return Opening("", TraceState.CLOSED if closed else TraceState.UNKNOWN)
        return self.steering.opening(mode)

    async def asking(self, routes: Routes, request: Request) -> Asking:
        """The route and the whole body of a request."""
        mode, opening = request.mode, await self.opening(routes, request.mode)
        if opening.suffix or (request.prefix and self.renders):
            rendered = await self.rendered(routes, request.messages, mode)
            prompt = self.steering.continued(rendered, mode, request.prefix)
            if self.dialect.raw == "generate":
                return Asking(GENERATE, self._generate_body(prompt, request), opening)
            route, body = COMPLETIONS, self.raw_fields(prompt)
            body |= {"logprobs": 1} if request.logprobs else {}
        else:
            route, body = CHAT, self.chat_fields(request.messages, mode)
            if request.prefix:
                body["messages"] += [{"role": "assistant", "content": request.prefix}]
                body |= {"continue_final_message": True, "add_generation_prompt": False}
            body |= {"logprobs": True} if request.logprobs else {}
        body |= self._sampling(request) | self.dialect.always
        body |= {"model": self.model, "stream": True, "stream_options": {"include_usage": True}}
        lacks = self.dialect.lacks
        if mode.thinks is not False:
            lacks += self.dialect.lacks_while_thinking
        for name in lacks:
            body.pop(name, None)
        return Asking(route, _with_extra(body, mode), opening)

    def chat_fields(self, messages: Sequence[Message], mode: ModeSettings) -> Fields:
        """What puts a request to the chat route in a mode."""
        dialect, switch = self.dialect, mode.switch
        fields = self._keep_markers | {"messages": hinted(messages, mode)}
        if switch.kwargs and "chat_template_kwargs" not in dialect.lacks:
            fields["chat_template_kwargs"] = switch.kwargs
        if mode.budget and dialect.budget:
            return fields | dialect.budget(mode.budget)
        if switch.effort:
            return fields | dialect.effort(switch.effort)
        if self.steering.family.thinks and mode.thinks is not None:
            return fields | (dialect.think if mode.thinks else dialect.skip)
        return fields

    def raw_fields(self, prompt: str) -> Fields:
        """Servers put a start token before a text, and the template may have written one too."""
        bos = self.steering.template.bos if self.steering.template else ""
        # Mistral's own tokenizer takes no control token from a text.
        needs_ids = "[INST]" in prompt and self.dialect is dialects.VLLM
        has_bos = bool(bos) and prompt.startswith(bos) and self.dialect is not dialects.VLLM
        if (needs_ids or has_bos) and self.tokenizer and self.dialect.takes_token_ids:
            return self._keep_markers | {"prompt": self.tokenizer.encode(prompt)}
        if needs_ids:
            raise ThinkworthError(
                "a Mistral model on vLLM takes a raw prompt only as token ids: pass --tokenizer "
                "with a folder or Hugging Face id that has its tokenizer.json"
            )
        if has_bos:
            return self._keep_markers | {"prompt": prompt.removeprefix(bos)}
        return self._keep_markers | {"prompt": prompt, "add_special_tokens": False}

    def _sampling(self, request: Request) -> Fields:
        fields = asdict(request.mode.sampling) | {"max_tokens": request.max_tokens}
        fields["top_k"] = fields["top_k"] or self.dialect.no_top_k
        if not fields["presence_penalty"]:
            del fields["presence_penalty"]
        if request.seed is not None:
            fields["seed"] = request.seed
        if self.dialect.generation_config:
            # A top-k that is left unset becomes 50.
            config = {"top_k": fields.pop("top_k"), "min_p": fields.pop("min_p") or None}
            fields["generation_config"] = json.dumps(
                config | {"do_sample": fields["temperature"] > 0}
            )
        return fields

    def _generate_body(self, prompt: str, request: Request) -> Fields:
        """With the sampling that Ollama's chat route takes, so that a reply goes on as it began."""
        options = self._sampling(request) | request.mode.extra_body
        options["num_predict"] = options.pop("max_tokens")
        options = {name: value for name, value in options.items() if name not in self.dialect.lacks}
        options.pop("reasoning_effort", None)
        body = {"model": self.model, "prompt": prompt, "raw": True, "options": options}
        return body | ({"logprobs": True} if request.logprobs else {})

    async def _ask_to_render(
        self, routes: Routes, messages: Sequence[Message], mode: ModeSettings
    ) -> str | None:
        body: Fields = {"model": self.model, "messages": hinted(messages, mode)}
        if self.dialect.renders == "debug":
            body |= {"_debug_render_only": True, "stream": False}
            if self.stated.can_think and self.steering.family.thinks and mode.thinks is not None:
                body["think"] = mode.switch.effort or mode.thinks
            said = await routes.ask(f"{routes.root}/api/chat", body, seconds=600)
            return said.get("_debug_info", {}).get("rendered_template")  # type: ignore[no-any-return]
        effort = {"reasoning_effort": mode.switch.effort} if mode.switch.effort else {}
        body["chat_template_kwargs"] = mode.switch.kwargs | effort
        if tokens := (await routes.ask(f"{routes.root}/tokenize", body)).get("tokens"):
            said = await routes.ask(
                f"{routes.root}/detokenize", {"model": self.model, "tokens": tokens}
            )
            return said.get("prompt")
        return None


def _with_extra(body: Fields, mode: ModeSettings) -> Fields:
    if not mode.extra_body:
        return body
    body = merged(body, mode.extra_body)
    if (
        isinstance(reasoning := mode.extra_body.get("reasoning"), dict)
        and "max_tokens" in reasoning
    ):
        body["reasoning"].pop("effort", None)  # OpenRouter takes only one of the two
    return body
