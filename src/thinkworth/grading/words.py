"""The words of running text that the grader understands, as data.

A word that is in none of these tables is never skipped where it could change a value.
"""

import re
from collections.abc import Iterable

from thinkworth.grading.vocabulary import spellings, word_set

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""The ranges, for a character class, of the scripts that put no spaces round a number."""

ANSWER_NOUNS = word_set("""
    antwort réponse respuesta resposta risposta ответ 答案 最终结果 最后结果 答え 答： 答: 정답
""")
"""The word for "answer" in other languages."""
ANSWER_VERBS = word_set("ist lautet est es é è 应该是 应为 应是 就是 等于 是 为 為 选 は 은")
OR_WORDS = word_set(r"oder ou oppure или eller atau veya 或者 或是 或 还是 または 또는 \lor \vee ∨")
"""Other ways to write "or"."""
NOT_WORDS = word_set("""
    nicht kein keine pas não niet не nie inte ikke değil bukan không 不是 不等于 不为 不可能是 并非
""") | {"no es", "non è"}
"""Other ways to write "not"."""

FILLERS = word_set("""
    so thus hence therefore then giving that exactly precisely just only simply indeed still also
    again clearly finally now actually equal equals answer final result total overall altogether
    namely around approximately maximum minimum max min usd eur gbp rs inr option choice
    box boxed
""")
"""Words that can stand before a value and leave it as it is."""

_REGULAR_VERBS = """
    add arrive average bake borrow buy carry catch charge collect come complete consume contain cost
    count cover cut donate drink drive earn eat end fill find finish gain get give grow harvest hold
    invite keep last leave lose make measure need obtain order owe own pack pay pick plant play
    point land stop meet occur happen return print output evaluate simplify amount sum total
    produce raise reach read receive remain require ride run save score see sell serve sleep spend
    start swim take travel use visit wait walk want watch weigh win work write yield
"""
VERBS = word_set("""
    is are was were be been has have had will would must should can bought caught came drank drove
    ate found got gave grew held kept left lost made paid rode ran saw sold slept spent swam took
    won wrote threw drew flew blew built sent lent met put set hit fed led took brought taught stole
    broke chose fell dug hung sang shot spun tore wore did does
""") | {
    form
    for verb in _REGULAR_VERBS.split()
    for form in (verb, f"{verb}s", f"{verb}es", f"{verb.removesuffix('e')}ed")
}
"""Verbs whose object is the answer, as in "she earns 12"."""

AMOUNTS = word_set("""
    total sum value cost price profit loss amount balance distance length width height area volume
    perimeter speed rate average mean probability maximum minimum age weight time difference score
""")
"""Nouns that only name the value after "of": "a total of 12" is 12, but its successor is not."""

LABELS = AMOUNTS | word_set("""
    day week month year hour page floor row seat room line level round step stage grade term
    position number no chapter house table remainder quotient product radius diameter slope degree
""")
"""Nouns that may stand before a number as its label, as in "page 12"."""

SEQUENCES = word_set("""
    prime composite fibonacci lucas catalan bell triangular pentagonal harmonic perfect square cube
    root power multiple
""")
"""Nouns that change the value of an ordinal: the 9th prime is not 9, though the 9th day is."""

SUBORDINATORS = word_set("""
    since because as if when whenever where which once after before while although though given
    with without for at in on by from over during within out of to even
""")
"""The conjunctions and prepositions that open a premise or a comment, and never the main clause."""

FUNCTION_WORDS = word_set("""
    the of in on at to for from with by per each every all this that these there it its he she they
    we you his her their our them and which after before during
""")
"""These words, like ``VERBS``, show that a text is English."""

CONCLUDING = word_set("""
    thus therefore hence so consequently finally overall 所以 因此 故 综上 よって したがって 따라서
""") | {"in conclusion", "in summary", "in total"}
"""Words that open the last sentence of a solution."""
STEPS = CONCLUDING | word_set("""
    then since because giving gives yields answer final result total sum step part instead
    simplifies simplified simplifying equivalently means now next
    combine combining adding subtracting multiplying dividing substituting solving rounding rounded
    daher somit folglich deshalb donc ainsi entonces portanto quindi итак значит следовательно
    则 得 于是 从而 最终
""")
"""Words that lead from one result to the next."""
TURNS = word_set("""
    but however actually instead rather wait no sorry oops meant correction fails too thought edit
    fix final
""")
"""Words by which a reply turns away from the value that it has boxed."""

UNCOUNTED_NOUNS = word_set("""
    people children men women teeth mice geese oxen dice fish sheep deer cattle shrimp salmon trout
    goldfish starfish aircraft offspring staff police poultry livestock cacti fungi radii foci
    bacteria data media larvae alumni loci maxima minima polyhedra tetrahedra
    fruit candy bread corn popcorn rice water milk juice gum chalk wood gold silver money cash
    change food pizza cake chicken cheese paper mail luggage furniture equipment jewelry
    moose bison elk swine shellfish cod tuna squid sushi pasta spaghetti broccoli celery lettuce
    toast bacon soda tea coffee sugar flour butter salt oil gas fuel land fabric yarn ribbon rope
    spacecraft personnel youth kin criteria phenomena nuclei octahedra formulae series species
    pokemon pokémon lego emoji mana health damage experience
    pence rupiah baht won rand naira lira lire rmb cny jpy aud cad chf
    increase decrease discount tax tip gain growth revenue income rent refund commission markup
    chance probability minimum maximum max min average apart cream net
    dozen pair unit piece grade place floor term row century percentage point
    total altogether overall left remaining each apiece old long tall high wide deep away more fewer
    daily weekly monthly yearly annually exactly only profit loss interest off ago later earlier
    north south east west clockwise counterclockwise upward downward up down right am pm
    homework allowance reward back cheaper lower higher correctly square sq cubic
    us canadian australian extra additional whole
    red blue green yellow black white
""")
"""English words that leave the number before them unchanged, and are not plurals in -s."""

ALTERING_WORDS = (
    OR_WORDS
    | NOT_WORDS
    | word_set("""
    excluded rejected eliminated discarded avoided ignored refuted binary octal hexadecimal
    doubled tripled halved exceeded negated inverted reversed tens hundreds thousands
    lakh lakhs crore crores myriad myriads grand bn mn mln mio mrd mil mille mila
    hundert tausend cien cientos centaines milliers milhares duizend tusen tusind ribu juta
    mindestens wenigstens höchstens mehr weniger moins menos mais más fois veces tiers
    douzaines docenas dizaines decenas centenas demis medios fails
    tercios cuartos quintos sextos octavos terços quartos décimos centésimos dezenas dúzias
    cinquièmes sixièmes septièmes huitièmes dixièmes centièmes millares duizendtallen
    negativ negativo
""")
)
"""Words after a number that change it, although they may look like a noun."""
ALTERING_PATTERN = (
    r"(?:m|b|tr|quadr|quint|z)il[lhj]?i?(?:[oóõ]n|[oõ]e|ard)[a-z]{0,2}"
    r"|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|.+teen|.+tie|.+illion)ths?"
)
"""A pattern for "millions" in many languages, and for "sevenths"."""

CHINESE = spellings(r"""
    or 或者 或 ; and 和 与 及 且 ; ≈ 大约 约 ; - 负 ; total 答案是 答案为 一共有 一共 共有 共
    \cdot10^{4} 万 ; \cdot10^{8} 亿 ; none 无解 ; cm^2 平方厘米 ; cm^3 立方厘米 ; meter^2 平方米
    dm^2 平方分米 ; dm^3 立方分米 ; km^2 平方千米 平方公里 ; \sqrt 根号
    meter^3 立方米 ; cm 厘米 ; mm 毫米 ; dm 分米 ; km 千米 公里 ; meter 米 ; kg 千克 公斤 ; gram 克
    ton 吨 ; ml 毫升 ; liter 升 ; hour 小时 个小时 时 ; minute 分钟 ; hectare 公顷 ; second 秒
    day 天 ; week 周 ; month 个月 ; year 年 岁 ; dollar 美元 ; yuan 元 ; degree 度
    units 平方单位 立方单位 个单位 单位 ; times 倍 ; the 第
""")
"""Chinese words in an answer, and what they are in English."""
CHINESE_COUNTERS = (
    "个個种種人名位只本张条件次辆棵颗块支枝盒箱袋瓶杯页道组对场份根朵台头间层步项分点双套"
    "票封篇排列盆包粒片把架艘轮局句字题株枚户级段届亩斤匹幅座扇门节桶篮碗束串堆捆卷册首圈环趟类行格"
)
"""Measure words, which count whatever noun follows them."""
CHINESE_QUALIFIERS = (
    r"[没非或倍]|不(?!同)|半(?!径)|(?<!剩)余|分之|之间"
    r"|[至最][少多]|以[上下内]|[大小多少]于|超过"
    r"|可能|也许|如果|左右|多(?![少了])"
    r"|[平立]方(?![厘米千分])|[百千](?![米克分])|[点个][一二三四五六七八九十万亿]"
)
"""A pattern for the words that deny, bound, hedge or scale a number."""


def any_of(words: Iterable[str]) -> str:
    """Return a pattern for any of the words, as whole words in a script that has spaces."""
    return "|".join(
        _boundary(word[0]) + re.escape(word) + _boundary(word[-1])
        for word in sorted(words, key=lambda word: (-len(word), word))
    )


def _boundary(character: str) -> str:
    return r"\b" if character.isalpha() and character < CJK[0] else ""


def is_english(words: Iterable[str]) -> bool:
    return any(word in FUNCTION_WORDS or is_verb(word) for word in words)


def is_verb(word: str) -> bool:
    return word in VERBS or (len(word) > 4 and word.endswith("ed") and not alters(word))


def alters(word: str) -> bool:
    """Whether a word is known to change the number before it."""
    return word in ALTERING_WORDS or re.fullmatch(ALTERING_PATTERN, word) is not None
