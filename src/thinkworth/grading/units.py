"""Recognise the units and nouns after a number, and tell when two of them conflict."""

import re
from collections.abc import Sequence
from fractions import Fraction

from thinkworth.grading.limits import UnreadableError
from thinkworth.grading.values import Quantity
from thinkworth.grading.vocabulary import OPERATIONS, QUALIFIERS, spellings, word_set
from thinkworth.grading.words import FUNCTION_WORDS, UNCOUNTED_NOUNS, VERBS, alters

_LENGTHS = spellings("""
    mm millimeter millimetre ; cm centimeter centimetre ; dm decimeter ; m meter metre
    km kilometer kilometre ; inch inches ; ft foot feet ; yd yard ; mi mile
""")
_MEASURES = _LENGTHS | spellings("""
    ms millisecond ; s sec second ; min minute ; h hr hour ; day ; week wk ; month ; year yr
    mg milligram ; g gm gram ; kg kilogram ; lb pound ; oz ounce ; ton tonne
    ml milliliter millilitre ; l liter litre ; gal gallon ; quart qt ; pint ; cup ; acre ; hectare
    $ dollar usd ; € euro eur ; £ gbp ; ¥ yen yuan ; ¢ cent ; ₹ rupee ; %
    ° degree deg ; rad radian ; c celsius ; f fahrenheit
    n newton ; j joule ; w watt ; kw kilowatt ; kwh ; v volt ; hz hertz
""")
_PREFIXES = {
    "p": "pico", "n": "nano", "u": "micro", "m": "milli", "c": "centi", "": "",
    "k": "kilo", "M": "mega", "G": "giga", "T": "tera",
}  # fmt: skip
_SI_UNITS = spellings("""
    m meter metre ; g gram ; s second ; L liter litre ; N newton ; J joule ; W watt ; V volt
    A ampere amp ; C coulomb ; F farad ; H henry ; T tesla ; K kelvin ; M molar ; Pa pascal
    Hz hertz ; mol mole ; eV electronvolt ; cal calorie ; Wh ; Wb weber ; bar ; pc parsec
    Bq becquerel ; Gy ; Sv ; Da dalton ; ohm
""")
_SCIENTIFIC = {
    (name if spelling != symbol else prefix) + spelling: _MEASURES.get(
        (prefix + symbol).lower() if prefix != "M" and prefix + symbol != "M" else "",
        prefix + symbol,
    )
    for prefix, name in _PREFIXES.items()
    for spelling, symbol in _SI_UNITS.items()
} | spellings("""
    angstrom ; atm atmosphere ; torr ; mmHg ; psi ; dB decibel ; rpm ; ppm ; amu ; AU ; ly ; sr
    erg ; gauss ; lux ; hp ; Myr ; Gyr ; hPa ; dL ; um micron micrometer micrometre ; K kelvin
    fm ; fs ; Nm ; Ah ; mAh ; dyn dyne ; arcsec arcsecond ; arcmin arcminute ; Jy ; mJy ; ppb ; Ci
    BTU btu ; lbf ; ksi ; kip ; lm ; cd ; lx ; dBm ; VA ; kVA ; mbar ; bpm ; mpg ; fps ; gpm ; wpm
    KB kB kb kilobyte ; MB Mb mb megabyte ; GB Gb gb gigabyte ; TB tb terabyte
    bps ; kbps Kbps ; Mbps mbps ; Gbps gbps ; tbsp tablespoon ; tsp teaspoon
""")
SI_SYMBOLS = frozenset(_SCIENTIFIC.values()) | {
    prefix + symbol for prefix in _PREFIXES for symbol in _SI_UNITS.values()
}
SPELLED_UNITS = {
    "A": "ampere",
    "H": "henry",
    "T": "tesla",
    "K": "kelvin",
    "M": "molar",
    "Å": "angstrom",
    **{f"{prefix}Ω": f"{prefix}ohm" for prefix in _PREFIXES},
}
"""Symbols that the tokeniser would take for variables."""
_RATES = {"mph": ("mi", "h"), "kph": ("km", "h"), "kmh": ("km", "h"), "cc": ("cm^3",)}
_POWERS_BEFORE = {"square": "^2", "sq": "^2", "cubic": "^3", "cu": "^3"}
_POWERS_AFTER = {"squared": "^2", "cubed": "^3", "^2": "^2", "^3": "^3"}
# These change or deny the number before them, so they cannot be dropped as a noun can.
_NOT_NOUNS = QUALIFIERS | word_set("is factorial root power third fourth fifth tenth onwards")
# "3 times a day" is 3, but "3 times the radius" is not.
_FACTOR_OF = word_set("times multiplied divided")
_NO_OPERAND = word_set("""
    per each every in during daily weekly total altogether as
    more larger bigger greater older longer taller higher heavier faster smaller slower
""")
_VAGUE_NOUNS = word_set("unit units way ways item items people times total values numbers")

_PLURAL_ENDINGS = ("s", "men", "children", "people", "fish")
_IRREGULAR = {"children": "child", "men": "man", "women": "woman", "teeth": "tooth"}

CURRENCIES = word_set("$ € £ ¥ ₹")
UNIT_LETTERS = word_set("m g s h l L N J W V C F")
"""Single letters that are a unit when set upright after a number."""
SCALES = {
    "hundred": Fraction(100),
    "thousand": Fraction(10**3),
    "million": Fraction(10**6),
    "billion": Fraction(10**9),
    "trillion": Fraction(10**12),
    "half": Fraction(1, 2),
    "halves": Fraction(1, 2),
    "thirds": Fraction(1, 3),
    "fourths": Fraction(1, 4),
    "fifths": Fraction(1, 5),
    "tenths": Fraction(1, 10),
    "hundredths": Fraction(1, 100),
    "thousandths": Fraction(1, 1000),
}


def measure(word: str) -> str | None:
    """Return the standard spelling of a unit of measure, or ``None`` for any other word."""
    for spelling in (word, word.removesuffix("s")) if word[2:] else (word,):
        if name := _MEASURES.get(spelling) or _SCIENTIFIC.get(spelling):
            return name
    return None


def is_unit(word: str) -> bool:
    return word in _RATES or measure(word) is not None


def is_only_scientific(word: str) -> bool:
    """Whether a unit is a symbol that, as with nm, is as likely to be a product of variables."""
    return len(word) < 3 and word not in _MEASURES


def is_unit_symbol(symbol: str) -> bool:
    known = symbol in SI_SYMBOLS or symbol in SPELLED_UNITS or symbol in ("h", "min", "yr")
    return known and (len(symbol) > 1 or symbol in UNIT_LETTERS or symbol in SPELLED_UNITS)


def read_unit(words: Sequence[str]) -> tuple[str, ...]:
    """Return the units among the words after a number. Nouns such as "apples" are left out."""
    unit: list[str] = []
    exponent = ""
    for position, word in enumerate(words):
        qualifies = word in _NOT_NOUNS and not _is_idiom(words, position)
        if qualifies or alters(word) or (word in _POWERS_AFTER and position == 0):
            raise UnreadableError(f"{word!r} is not a unit")
        following = words[position + 1] if position + 1 < len(words) else "total"
        if word in _FACTOR_OF and not (following in _NO_OPERAND or is_unit(following)):
            raise UnreadableError("the number is only one part of a product or a quotient")
        if word in _POWERS_BEFORE:
            exponent = _POWERS_BEFORE[word]
        elif word in _POWERS_AFTER and unit:
            unit[-1] += _POWERS_AFTER[word]
        elif word in _RATES:
            unit += _RATES[word]
        elif name := measure(word):
            unit.append(name + exponent)
            exponent = ""
        elif word == "in" and all(later in _POWERS_AFTER for later in words[position + 1 :]):
            unit.append("inch" + exponent)
    return tuple(dict.fromkeys(unit))


def _is_idiom(words: Sequence[str], position: int) -> bool:
    """Whether a qualifier is harmless here, as in "5 pens left over" or "5 more books than Ann"."""
    earlier, later = words[:position], words[position + 1 :]
    if words[position] == "than":
        named = later and OPERATIONS.isdisjoint(later)
        return bool(named) and any(_is_plural(word) or is_unit(word) for word in earlier)
    return words[position] == "over" and "left" in earlier[-1:]


def read_nouns(words: Sequence[str]) -> frozenset[str]:
    """Return the stems of the words after a count, unless one is as vague as "items"."""
    return frozenset(map(_stem, words)) if _VAGUE_NOUNS.isdisjoint(words) else frozenset()


def unknown_word(words: Sequence[str]) -> str | None:
    """Return the word after a number if it is not understood, and so might change the number.

    No list can hold every noun. So any English plural is taken for one, and the words before it
    for its adjectives.
    """
    for position, word in enumerate(words):
        if position and measure(word) in CURRENCIES:
            break  # A word between a number and its currency may be a scale, such as "million".
        if _is_plural(word) or word in UNCOUNTED_NOUNS or is_unit(word):
            return None
        if word in FUNCTION_WORDS or word in VERBS:
            return None if position == 0 or position + 1 < len(words) else words[0]
    return words[0] if words else None


def _is_plural(word: str) -> bool:
    return (
        len(word) > 2 and word.endswith(_PLURAL_ENDINGS) and not word.endswith(("ss", "us", "is"))
    )


def _stem(noun: str) -> str:
    """Return the stem that a singular and its plural share."""
    stem = re.sub(r"(?<=..)(?:ves|fe?|ies|ie|y|e?s|e)$", "", noun)
    return _IRREGULAR.get(noun) or stem.rstrip("s")


def conflict(a: Quantity, b: Quantity) -> bool:
    """Whether two units disagree. "Dollars a day" agrees with dollars, but km/h not with km."""
    if a.nouns and b.nouns:
        return a.nouns.isdisjoint(b.nouns)
    short, long = sorted((a.unit, b.unit), key=len)
    if not short or short == long:
        return False
    return long[: len(short)] != short or short[-1] in _LENGTHS
