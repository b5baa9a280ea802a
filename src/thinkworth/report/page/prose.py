"""Render a model's text as HTML: its formulas, and the Markdown that cannot change its meaning.

Each paragraph is rendered alone, so a delimiter that a cut left open spoils no other.
"""

import re
from collections.abc import Iterator, Sequence
from html import escape, unescape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

from thinkworth.report.page.formulas import MAX_LENGTH, has_words, typeset
from thinkworth.report.text import printable

Block = str | tuple[str, str]
"""A paragraph as it was written, with its HTML if that differs."""

MAX_PARAGRAPH_LENGTH = 30_000

# Characters of the private use area stand in for what the Markdown parser must not see.
_PLACEHOLDER_START, _PLACEHOLDER_END, _DISPLAY_EDGE = "\ue000", "\ue001", "\ue002"
_PLACEHOLDER = re.compile(f"{_PLACEHOLDER_START}(\\d+){_PLACEHOLDER_END}")
_BREAK_AT_DISPLAY = re.compile(f"(?:<br>\\s*)?{_DISPLAY_EDGE}(?:\\s*<br>)?")

_CODE = re.compile(
    r"(^ *```[^`]{0,20000}?^ *```|\[asy\](?:(?!\[asy\]).){0,20000}?\[/asy\])", re.M | re.S
)
_PARAGRAPH_END = re.compile(r"(?<=\n\n)(?=\S)")
_BRACED = r"\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*\}"
_INSIDE = rf"(?:(?!\n\n|\\\[|\\\()(?:\\.|[^\\])){{1,{MAX_LENGTH}}}?"
_SPAN = re.compile(
    rf"""
      (?P<skipped> `[^`\n]+` | \\[\\$] )
    | \$\$ (?P<dollars> (?:(?!\n\n).){{1,{MAX_LENGTH}}}? ) \$\$
    | \\\[ (?P<brackets> {_INSIDE} ) \\\]
    | \\\( (?P<parentheses> {_INSIDE} ) \\\)
    | (?P<environment> \\begin\{{ (?P<name>[a-z]+\*?) \}}
        (?:(?!\\begin\{{(?P=name)).){{1,{MAX_LENGTH}}}? \\end\{{ (?P=name) \}} )
    | (?P<box> \\boxed {_BRACED} )
    | (?P<unclosed> \$\$ )
    | \$ (?P<dollar> (?:\\.|[^$\\\n]){{1,{MAX_LENGTH}}} ) \$
    """,
    re.VERBOSE | re.DOTALL,
)
_MAY_HOLD_MATHS = re.compile(r"[$\\]")
_MAY_HOLD_MARKDOWN = re.compile(r"\*\*|`|^ *(?:[-*+#|]|\d\d?[.)] )", re.MULTILINE)
_STARTS_AN_ITEM = re.compile(
    rf"{_PLACEHOLDER_START}|\*\*|[A-Z][a-z]|[a-z]{{4}}|[A-Za-z]+ [a-z]{{2}}"
)
# Stars are mostly products and powers, and a line may start with "# of" or be the answer "42."
_NOT_MARKDOWN = re.compile(
    r"""
      (?P<kept> ^\ *\*\ (?=\S) )
    | (?<![\w)\]*]) \*\* (?P<bold> [^\s*] (?:[^*\n]{0,500}[^\s*])? ) \*\* (?![\w(*])
    | [*_]+
    | ^\#+ (?= \ +(?: of\b | [^A-Za-z\n\ue000]*$ ) )
    | (?<!\d) (?: \d{3,}[.)] | \d+[.)] (?=\ *$) )
    """,
    re.VERBOSE | re.MULTILINE,
)


def blocks(text: str) -> list[Block]:
    """Split a text into paragraphs whose sources, when joined, are the whole text again."""
    rendered: list[Block] = []
    for at, part in enumerate(_CODE.split(printable(text.replace("\r\n", "\n")))):
        if at % 2:
            rendered.append((part, f"<pre>{escape(part)}</pre>"))
        elif part:
            rendered += map(_block, _PARAGRAPH_END.split(part))
    return rendered


def answer(text: str) -> Block:
    """An answer is usually LaTeX without delimiters. One without a command needs no typesetting."""
    text = printable(text)
    latex = text.strip().removeprefix("$").removesuffix("$")
    html = typeset(latex) if re.search(r"\\[A-Za-z]|[\^_]", latex) else None
    return (text, html) if html else text


def _block(source: str) -> Block:
    if len(source) > MAX_PARAGRAPH_LENGTH or re.search(
        f"[{_PLACEHOLDER_START}-{_DISPLAY_EDGE}]", source
    ):
        return source
    protected: list[str] = []

    def protect(html: str) -> str:
        protected.append(html)
        return f"{_PLACEHOLDER_START}{len(protected) - 1}{_PLACEHOLDER_END}"

    def protect_signs(match: re.Match[str]) -> str:
        if match["bold"]:
            return f"**{re.sub('_+', lambda low: protect(low[0]), match['bold'])}**"
        return match["kept"] or protect(match[0])

    pieces = _pieces(source) if _MAY_HOLD_MATHS.search(source) else [(source, False)]
    text = "".join(protect(piece) if is_html else piece for piece, is_html in pieces)
    if _MAY_HOLD_MARKDOWN.search(text):
        markdown = _WITH_TABLES if _has_even_rows(text) else _WITHOUT_TABLES
        marked = _NOT_MARKDOWN.sub(protect_signs, text)
        html = markdown.render(marked)
        html = html if _keeps_every_word(marked, html) else _plain(text)
    elif protected:
        html = _plain(text)
    else:
        return source
    return source, _BREAK_AT_DISPLAY.sub(
        "", _PLACEHOLDER.sub(lambda at: protected[int(at[1])], html)
    )


def _plain(text: str) -> str:
    return "<p>" + escape(text.strip(), quote=False).replace("\n", "<br>") + "</p>"


def _keeps_every_word(text: str, html: str) -> bool:
    """Check the rendering, since the parser drops text that is nested too deeply."""
    shown = unescape(re.sub(r'<li value="(\d+)">|<[^>]*>', r"\1", html))
    return re.sub(r"\W", "", shown) == re.sub(r"\W", "", text)


def _pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Yield the stretches of text and the formulas between them, each with whether it is HTML."""
    done = start = 0
    while match := _SPAN.search(text, start):
        kind, start = match.lastgroup or "", match.end()
        if kind in ("skipped", "unclosed"):
            continue
        if kind == "dollar" and _is_between_prices(match[kind], text[start : start + 1]):
            start -= 1  # The second sign may open a formula.
            continue
        display = kind in ("dollars", "brackets", "environment")
        html = typeset(match[kind], display=display)
        if html and display:
            html = f"{_DISPLAY_EDGE}<div>{html}</div>{_DISPLAY_EDGE}"
        yield text[done : match.start()], False
        yield html or f"<span>{escape(match[0])}</span>", True
        done = start
    yield text[done:], False


def _is_between_prices(inside: str, following: str) -> bool:
    """Say whether two dollar signs belong to prices, and so enclose no formula."""
    if following.isdigit() or has_words(inside) or not inside.strip():
        return True
    if inside[0].isspace() != inside[-1].isspace():
        return inside[0].isdigit() or not re.search(r"[\\^_]", inside)
    # As in "$5-$x", and in "5 $ + 6 $".
    return bool(re.fullmatch(r"\d.*[-+*/=(,]|\s*[-+*/=,]\s[\d\s.,+=-]*", inside))


def _has_even_rows(text: str) -> bool:
    """A Markdown table drops cells beyond its header's, and an absolute value adds cells."""
    rows = [line for line in text.splitlines() if "|" in line]
    return len({row.count("|") for row in rows}) == 1 and "\\|" not in text


def _markdown(*more_rules: str) -> MarkdownIt:
    """Links, quotes, escapes and entities are left out: each would swallow mathematical signs."""

    def list_item(renderer: RendererHTML, tokens: Sequence[Token], at: int, *rest: Any) -> str:
        item = tokens[at]
        if item.info:
            item.attrs = {"value": item.info}
        elif not _STARTS_AN_ITEM.match(tokens[at + 2].content):
            item.attrs = {"data-mark": item.markup}  # It may be a minus, and not a bullet.
        return renderer.renderToken(tokens, at, *rest)

    parser = MarkdownIt("zero", {"breaks": True, "xhtmlOut": False})
    parser.enable(["heading", "hr", "list", "newline", "emphasis", "backticks", *more_rules])
    parser.add_render_rule("list_item_open", list_item)
    return parser


_WITH_TABLES, _WITHOUT_TABLES = _markdown("table"), _markdown()
