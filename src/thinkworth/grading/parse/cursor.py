"""A position in a list of tokens, which enforces the limits on work and nesting."""

from collections.abc import Iterator, Sequence

from thinkworth.grading.limits import MAX_DEPTH, Budget, UnreadableError
from thinkworth.grading.parse.tokens import CLOSERS, OPENERS, Kind, Token

_END = Token(Kind.END, "")


class Cursor:
    def __init__(self, tokens: Sequence[Token], budget: Budget) -> None:
        self.tokens = tokens
        self.budget = budget
        self.position = 0
        self.token = tokens[0] if tokens else _END
        self._depth = 0

    def peek(self, ahead: int) -> Token:
        index = self.position + ahead
        return self.tokens[index] if index < len(self.tokens) else _END

    def seek(self, position: int) -> None:
        self.position = position
        self.token = self.peek(0)

    def take(self) -> Token:
        # A plus-minus sign has its item read again, so length alone does not bound the work.
        self.budget.spend(6)
        token = self.token
        self.position = at = self.position + 1
        self.token = self.tokens[at] if at < len(self.tokens) else _END
        return token

    def accept(self, text: str) -> bool:
        present = self.token.text == text
        if present:
            self.take()
        return present

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.unexpected()

    def unexpected(self) -> UnreadableError:
        if self.token.kind is Kind.END:
            return UnreadableError("it stops short")
        return UnreadableError(f"'{self.token.text[:20]}' is unexpected")

    def nest(self) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise UnreadableError("it is nested too deeply")

    def ascend(self) -> None:
        self._depth -= 1


def outermost(tokens: Sequence[Token], start: int = 0) -> Iterator[tuple[int, Token]]:
    """Yield the tokens from ``start`` that no bracket encloses, with their indices.

    The outermost brackets are included. One that was opened before ``start`` ends the scan.
    """
    depth = 0
    for index in range(start, len(tokens)):
        token = tokens[index]
        depth -= token.text in CLOSERS
        if depth <= 0:
            yield index, token
        if depth < 0:
            return
        depth += token.text in OPENERS
