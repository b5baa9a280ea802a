"""The files of lm-evaluation-harness's ``--log_samples``."""

import re
from collections.abc import Iterator
from functools import cached_property

from thinkworth.files import cells
from thinkworth.files.row import Row, RowError, dig
from thinkworth.importers.format import Format, RawReply
from thinkworth.records import TraceState
from thinkworth.tasks.columns import GOLD, TEXT
from thinkworth.tasks.conversations import problem_text
from thinkworth.thinking.markers import state_after

_FILE_NAME = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT(?:[\d.-]*\d)?).*")
_CAP_NAMES = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")
# Maths takes about three characters a token, and a final text is a small part of a reply. So a
# text with this many characters for each token of the cap is a trace that the cap cut.
_CHARACTERS_TO_FILL_A_TOKEN = 2


class LmEval(Format):
    """It writes a line for each filter. Their replies have the same numbers, and so count once."""

    @staticmethod
    def matches(row: Row) -> bool:
        return "resps" in row.fields and "doc_id" in row.fields

    def replies(self, row: Row) -> Iterator[RawReply]:
        doc, named = row.inner("doc"), _FILE_NAME.fullmatch(self.path.name)
        request = row.first(("arguments.gen_args_0", "arguments.0"))
        prompt = str(dig(request, "arg_0") or dig(request, 0) or "")
        settings = dig(request, "arg_1") or dig(request, 1)
        if isinstance(settings, str) and len(row.fields["resps"]) > 1:
            raise RowError("it holds the log-likelihoods of choices, and no generated text")
        cap = cells.count(next(filter(None, (dig(settings, n) for n in _CAP_NAMES)), 0), "the cap")
        trace, texts = state_after(prompt), cells.items(row.fields["resps"][0])
        for number, text in enumerate(texts):
            fills_cap = cap and len(cells.text(text) or "") >= _CHARACTERS_TO_FILL_A_TOKEN * cap
            yield RawReply(
                model=named and self.path.parent.name.replace("__", "/"),
                task=named and named[1],
                id=row.get("doc_id"),
                problem=problem_text(doc.first(TEXT)) or prompt,
                gold=row.get("target") or doc.first(GOLD),
                source=doc,
                sample=number,
                response=text,
                verdict=row.fields.get(row.get("metrics.0")) if len(texts) == 1 else None,
                prompt_trace=trace,
                may_be_stripped=trace is TraceState.OPEN and self._may_strip and not fills_cap,
            )

    @cached_property
    def _may_strip(self) -> bool:
        """Only the results file beside the samples says whether think_end_token was set."""
        named = _FILE_NAME.fullmatch(self.path.name)
        results = self.path.resolve().with_name(f"results_{named and named[2]}.json")
        return not results.is_file() or b"think_end_token" in results.read_bytes()
