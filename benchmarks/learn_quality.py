"""What `serve --learn` saves on recorded traces, whether its goal holds, and how fast it backs off.

    python -m benchmarks.learn_quality [RUNS]

Requests are drawn from a probes file with replacement, and served by the proxy's own rule. A
watched request costs its whole reply and all its probes. Write-ups were not recorded, so each is
charged as the sample's own, and taken to keep the probe's answer.
"""

import asyncio
import copy
import functools
import logging
import random
import statistics
import sys
import tempfile
from pathlib import Path

from scipy.stats import beta

import thinkworth
from tests.conftest import SHARED
from thinkworth.proxy import learning
from thinkworth.proxy.deployment import LADDER, RUN_TO_END
from thinkworth.proxy.learning import Learner, Outcome, Tally
from thinkworth.proxy.policy import MIN_WATCH_SHARE
from thinkworth.proxy.watching import replay
from thinkworth.runs.folder import Run
from thinkworth.tuning.recordings import gather

FILES = ("probes_qwen3-8b", "probes_r1-distill-7b")
GOAL, CONFIDENCE, REQUESTS, EARLY = 0.02, 0.9, 10_000, 2_000
STRATEGIES = LADDER | {str(RUN_TO_END): RUN_TO_END}
TESTED_AT = [round(200 * 1.5**test) for test in range(12)]


@functools.cache
def clopper_pearson(changed, watched):
    test = TESTED_AT.index(watched) + 1
    return beta.ppf(1 - (1 - CONFIDENCE) / (test * (test + 1)), changed + 1, watched - changed)


class Scheduled(Learner):
    """For comparison: it tests at 200 watched requests, and whenever they have grown by half."""

    def bound(self, tally):
        if tally.watched in TESTED_AT:
            tally.bound = min(tally.bound, clopper_pearson(tally.changed, tally.watched))
        return tally.bound


async def traffic(folder, name):
    """Return each trace's observation, with the tokens that probing all of it takes."""
    thinkworth.score(SHARED / f"strategies/{name}.jsonl.gz", out=folder / name)
    run, requests = Run(folder / name), []
    for case in gather([run], run.models[0]).cases:
        for sample in case.long:
            seen = await replay(STRATEGIES, "", sample, case.scorer, case.usual_write_up)
            # A trace that loops is ended while it is watched, and earns the rule no credit.
            seen = seen._replace(baseline_tokens=seen.outcomes[str(RUN_TO_END)].tokens)
            requests.append((seen, sum(place.probe.tokens for place in sample.transitions)))
    return requests


def serve(learner, request, rng):
    """Return the tokens that a request costs."""
    seen, probe_tokens = request
    if rng.random() < learner.watch_share(MIN_WATCH_SHARE):
        learner.observe(seen)
        return seen.baseline_tokens + probe_tokens
    return seen.outcomes[learner.in_use or str(RUN_TO_END)].tokens


def turned(request):
    """The same request, were every probe that stops it wrong."""
    seen, probe_tokens = request
    outcomes = {
        name: Outcome(outcome.tokens < seen.baseline_tokens, outcome.tokens)
        for name, outcome in seen.outcomes.items()
    }
    return seen._replace(outcomes=outcomes), probe_tokens


def simulate(rule, requests, true_shares, seed):
    rng, ladder = random.Random(seed), [*map(Tally, LADDER)]
    learner = rule(max_changed=GOAL, confidence=CONFIDENCE, ladder=ladder)
    spent, baseline, holds, saved = 0, 0, True, {}
    for count in range(1, REQUESTS + 1):
        request = rng.choice(requests)
        spent += serve(learner, request, rng)
        baseline += request[0].baseline_tokens
        holds = holds and true_shares.get(learner.in_use, 0) <= GOAL
        if count in (EARLY, REQUESTS):
            saved[count] = 1 - spent / baseline
    return learner, saved, holds


def back_off(learner, requests, wrong, share, true_shares, rng):
    """Count the requests until the strategy in use is within the goal again, or there is none."""
    count = 0
    while learner.in_use and count < 20 * REQUESTS:
        usual, bad = (shares[learner.in_use] for shares in true_shares)
        if (1 - share) * usual + share * bad <= GOAL:
            break
        serve(learner, rng.choice(wrong if rng.random() < share else requests), rng)
        count += 1
    return count


def shares_changed(requests):
    return {
        name: statistics.fmean(seen.outcomes[name].changed for seen, _ in requests)
        for name in STRATEGIES
    }


def measure(name, requests, runs):
    wrong = list(map(turned, requests))
    true_shares = shares_changed(requests), shares_changed(wrong)
    for rule in (Scheduled, Learner):
        results = [simulate(rule, requests, true_shares[0], seed) for seed in range(runs)]
        learners, saved, holds = zip(*results, strict=True)
        early, late = (statistics.fmean(one[at] for one in saved) for at in (EARLY, REQUESTS))
        print(
            f"{name}, {rule.__name__}: saves {early:.1%} of {EARLY:,} requests and {late:.1%} of "
            f"{REQUESTS:,}; holds throughout in {statistics.fmean(holds):.1%} of {runs} runs; "
            f"{sum(learner.restarts for learner in learners)} false alarms"
        )
    for share in (1, 0.2, 0.05):
        rng = random.Random(0)
        counts = [
            back_off(copy.deepcopy(learner), requests, wrong, share, true_shares, rng)
            for learner in learners
        ]
        print(
            f"  with {share:.0%} of the traffic turned, it backs off after a median of "
            f"{statistics.median(counts):,.0f} requests, and "
            f"{statistics.quantiles(counts, n=20)[-1]:,.0f} at the 95th percentile"
        )


if __name__ == "__main__":
    logging.disable()
    learning.upper_bound = functools.cache(learning.upper_bound)
    with tempfile.TemporaryDirectory() as scratch:
        for name in FILES:
            measure(name, asyncio.run(traffic(Path(scratch), name)), int(*sys.argv[1:] or [200]))
