"""The commands, symbols and English words that the tokeniser knows, as data."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def spellings(table: str) -> dict[str, str]:
    """Map each spelling to the first of its group, in a table of groups separated by `` ; ``."""
    groups = [group.split() for group in table.replace("\n", " ; ").split(" ; ")]
    return {spelling: group[0] for group in groups for spelling in group}


SYMBOLS = spellings(r"""
    * \cdot \times \ast × · ⋅ ∙ ∗ ; / \div ÷ ⁄ ∕ ; - − – ‐ ‑ ; ± \pm +/- ; ∓ \mp ; ^ ; % \%
    = \equiv ≡ == := ; ≈ \approx \sim \simeq ≃ ; ≠ \ne \neq ; < \lt ; > \gt ; : \colon ∶
    ≤ \le \leq \leqslant \leqq <= ⩽ ≦ ; ≥ \ge \geq \geqslant \geqq >= ⩾ ≧
    ∈ \in ; ∉ \notin ; ∪ \cup ; ∩ \cap ; ∖ \setminus \backslash \smallsetminus
    ∅ \emptyset \varnothing \empty Ø ; ∀ \forall ; | \mid \vert \lvert \rvert ∣
    ⦃ \{ \lbrace ; ⦄ \} \rbrace ; [ \lbrack ; ] \rbrack ; ⟨ \langle ; ⟩ \rangle
    ⌊ \lfloor ; ⌋ \rfloor ; ⌈ \lceil ; ⌉ \rceil ; ° \degree \textdegree º ˚
    … \ldots \dots \cdots \dotsc \dotsb ... ⋯ ; ' \prime ′ ’ ; \\ \cr \newline
    ⇒ \Rightarrow \implies \Longrightarrow \iff \Leftrightarrow \therefore ⟹ ∴ =>
    frac \frac \dfrac \tfrac \cfrac \nicefrac ; binom \binom \dbinom \tbinom
    choose \choose ; over \over ; √ \sqrt \surd ; mod \mod \bmod ; pmod \pmod
    sum \sum ∑ ; prod \prod ∏ ; ∠ \angle \measuredangle ; △ \triangle
    bar \bar \overline ; vec \vec \overrightarrow ; hat \hat \widehat
    dot \dot ; ddot \ddot ; tilde \tilde \widetilde ; derivative \derivative ; nabla \nabla ∇
    † \dagger \dag
    $ \$ \textdollar ; € \euro ; £ \pounds ; ¥ \yen
""")
"""Every spelling of a sign, mapped to the one that the parser sees."""

LETTERS = spellings(r"""
    π \pi ; ∞ \infty ; α \alpha ; β \beta ; γ \gamma ; δ \delta ; ε \epsilon \varepsilon ϵ
    ζ \zeta ; η \eta ; θ \theta \vartheta ; κ \kappa ; λ \lambda ; μ \mu µ ; ν \nu ; ξ \xi
    ρ \rho \varrho ; σ \sigma ; τ \tau ; φ \phi \varphi ϕ ; χ \chi ; ψ \psi ; ω \omega ; ℓ \ell
    Γ \Gamma ; Δ \Delta ; Θ \Theta ; Λ \Lambda ; Σ \Sigma ; Φ \Phi ; Ψ \Psi ; Ω \Omega
    ħ \hbar \hslash ℏ ; ι \iota ; υ \upsilon ; Ξ \Xi ; Π \Pi ; Υ \Upsilon ; ϖ \varpi
    i \imath ; ℝ ; ℤ ; ℕ ; ℚ ; ℂ
""")

ACCENTS = word_set("bar vec hat dot ddot tilde derivative nabla")
"""Accents make a new variable: x and x with a bar are unrelated."""

FUNCTIONS = spellings("""
    sin ; cos ; tan tg ; cot ctg ; sec ; csc cosec ; sinh ; cosh ; tanh ; exp ; ln ; log lg
    arcsin asin ; arccos acos ; arctan atan arctg ; arccot ; arcsec ; arccsc
    abs ; floor ; ceil ; min ; max ; gcd ; lcm ; cbrt ; det ; factorial ; comb binomial nchoosek
""")

TEXT_STYLES = word_set(r"""
    \text \textbf \textit \textrm \textnormal \textsf \texttt \textup \emph \mbox \hbox \mathrm
    \operatorname
""")
"""Commands whose argument is words."""

MATH_STYLES = word_set(r"""
    \mathbf \mathit \mathsf \mathtt \mathcal \mathscr \boldsymbol \bm \pmb \underline \boxed \fbox
""")

LAYOUT = word_set(r"""
    \left \right \middle \big \Big \bigg \Bigg \bigl \bigr \Bigl \Bigr \biggl \biggr \Biggl \Biggr
    \displaystyle \textstyle \limits \quad \qquad \thinspace \enspace \space \rm \bf \it \hline
    \large \Large \LARGE \huge \Huge \small \checkmark \, \; \: \! \> \( \) \[ \] $ ~ ` ✅ ✓
    " “ ”
""")
"""Commands and characters that change only the look of an answer."""

SPELLED_SYMBOLS = spellings("""
    π pi ; ∞ infinity infinite inf infty oo ; √ sqrt ; mod modulo ; % percent
    ≈ approximately approx about roughly ; - negative minus ; + plus
""")
"""Words that stand for a sign."""

_SMALL_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: n for n, word in enumerate(_SMALL_NUMBERS.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), start=2)
}

SHORT_WORDS = word_set("or is if so no of to in on it we he be as for not any all and per am pm sq")
"""Short words that would otherwise be read as a product of letters."""

QUALIFIERS = word_set("""
    not no never neither nor cannot isn aren doesn don t wrong incorrect false impossible except
    or either maybe perhaps possibly probably might may could if unless otherwise depending
    than least most between above below under over exceeds beyond almost nearly up unknown but
""")
"""Words that deny, bound or hedge a number beside them, so that it is not plainly the answer."""

OPERATIONS = word_set("""
    twice half double triple square cube root reciprocal times multiple multiples power powers
    squared cubed divisor divisors factor factors divisible
""")
"""Words after which a number only helps to describe the answer, as in "a multiple of 5"."""

CONCLUSIONS = word_set("⇒ so thus hence therefore giving")
