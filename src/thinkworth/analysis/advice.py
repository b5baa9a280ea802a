"""One sentence on what to do, with each problem weighed equally, as in a threshold's goal."""

import numpy as np

from thinkworth.analysis.curves import Curves
from thinkworth.analysis.pairs import Pairs
from thinkworth.analysis.stats import Z

ONE_POINT = 0.01


def advise(pairs: Pairs, router: Curves) -> str:
    points = router.pooled.points
    short, long = points[0], points[-1]
    gain = long.accuracy - short.accuracy
    change = f"{gain * 100:+.1f} points for {long.tokens - short.tokens:+,.0f} tokens a problem"
    if long.tokens <= short.tokens:
        verdict = "Always think" if gain >= 0 else "Do not think, unless only tokens matter"
        return f"{verdict}: long mode costs no more than short on this run ({change})."
    if gain <= ONE_POINT + 1e-9:
        return f"Do not think: thinking does not pay on this run ({change})."
    error = pairs.gain.std() / np.sqrt(len(pairs))
    if gain < Z * error:
        return f"Run more problems or samples: what thinking gains ({change}) is within noise."

    chosen = router.pooled.chosen
    if chosen and chosen.tokens < long.tokens:
        lost = (long.accuracy - chosen.accuracy) * 100
        return (
            f"Thinking pays ({change}); at its threshold, {router.name} saves "
            f"{1 - chosen.tokens / long.tokens:.0%} of the tokens of always thinking and "
            f"{'loses' if lost > 0 else 'gains'} {abs(lost):.1f} points."
        )
    cheapest = min(p.tokens for p in points if p.accuracy >= long.accuracy - ONE_POINT - 1e-9)
    return (
        f"Thinking pays ({change}); with a threshold picked in hindsight, {router.name} saves "
        f"{1 - cheapest / long.tokens:.0%} of the tokens within one point of always thinking."
    )
