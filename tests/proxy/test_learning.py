"""The rule of `serve --learn`, on made-up traffic."""

import functools
import random

import pytest

from thinkworth.proxy import learning
from thinkworth.proxy.learning import Learner, Observation, Outcome, Tally, upper_bound

GOAL = 0.1


@pytest.fixture(autouse=True)
def _cached_bounds(monkeypatch):
    monkeypatch.setattr(learning, "upper_bound", functools.cache(upper_bound))


def learner(rungs=4, **settings):
    ladder = [Tally(str(rung)) for rung in range(rungs)]
    return Learner(max_changed=GOAL, confidence=0.9, ladder=ladder, **settings)


def watch(learner, shares, draw, saving=0.1):
    """Each candidate changes its share of the answers, and saves more than the one before."""
    outcomes = {
        tally.strategy: Outcome(draw < share, 100 * (1 - saving * (rung + 1)))
        for rung, (tally, share) in enumerate(zip(learner.candidates, shares, strict=False))
    }
    learner.observe(Observation(outcomes, 100))


def test_it_watches_everything_and_then_grows_bolder_up_to_the_goal():
    subject, rng, used = learner(), random.Random(0), []
    for _ in range(600):
        assert subject.in_use or subject.watch_share(0.03) == 1
        watch(subject, [0, 0.02, 0.05, 0.3], rng.random())
        used.append(subject.in_use)
    assert list(dict.fromkeys(used)) == [None, "0", "2"]
    assert subject.watch_share(0.03) < 0.1
    assert subject.bound(subject.current) <= GOAL


def test_the_promise_holds_although_it_is_tested_after_every_request():
    rng, broken = random.Random(0), 0
    for _ in range(200):
        subject = learner(1)
        for _ in range(500):
            watch(subject, [GOAL * 1.05], rng.random())
            if subject.in_use:
                broken += 1
                break
    assert 0 < broken <= 20


def test_a_candidate_that_costs_more_than_it_saves_is_not_used():
    subject = learner()
    for _ in range(100):
        watch(subject, [0] * 4, 0.5, saving=-0.01)
    assert (subject.next_candidate, subject.in_use) == (None, None)


def test_it_backs_off_when_the_traffic_turns_and_recovers_when_it_turns_back():
    subject = learner()
    for _ in range(2000):
        watch(subject, [0] * 4, 0.5)
    shares = []
    while subject.in_use:
        shares.append(subject.watch_share(0.03))
        watch(subject, [1] * 4, 0.5)
    assert (len(shares), shares[0], shares) == (6, 0.03, sorted(shares))
    for _ in range(2000):
        watch(subject, [1] * 4, 0.5)
    assert (subject.in_use, subject.restarts, subject.watch_share(0.03)) == (None, 1, 0.03)
    for _ in range(50):
        watch(subject, [0] * 4, 0.5)
    assert subject.in_use == "3"


def test_write_ups_that_overrule_their_probes_count_as_changed_answers():
    subject, rng, overruled = learner(), random.Random(0), 0
    for _ in range(3000):
        is_watched = rng.random() < subject.watch_share(0.03)
        if is_watched:
            watch(subject, [0] * 4, 0.5)
        is_overruled = bool(subject.in_use) and not is_watched and rng.random() < 0.5
        subject.note_reply(overruled=is_overruled)
        overruled += is_overruled
    assert 0 < overruled <= GOAL * 3000


def test_a_tuned_strategy_is_used_at_once_until_the_traffic_contradicts_it():
    subject = learner(tuned=Tally("tuned", tokens=50, baseline_tokens=100))
    subject.choose()
    assert (subject.in_use, subject.watch_share(0.03)) == ("tuned", 0.2)
    for _ in range(6):
        watch(subject, [1] * 5, 0.5)
    assert (subject.in_use, subject.tuned) == (None, None)
