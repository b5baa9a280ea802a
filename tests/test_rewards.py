import pickle

import numpy as np
import pytest

from thinkworth import ThinkworthError
from thinkworth.rewards import accuracy_reward, compute_score, trl_reward, verl_reward

FINISHED = r"Half of 1 is 0.5.</think>It is \boxed{\frac12}."
CUT = r"Half of 1 is \boxed{\frac12}. But wait, let me"
MISTAKEN = r"It is \boxed{0.5}.</think>It is \boxed{2}."


def chat(content, **fields):
    return [{"role": "assistant", "content": content, **fields}]


def test_trl_is_called_by_keyword_with_extras():
    rewards = accuracy_reward(
        prompts=["?"] * 3,
        completions=[FINISHED, CUT, MISTAKEN],
        completion_ids=[[1], [2], [3]],
        solution=["0.5"] * 3,
        level=[1, 2, 3],
        trainer_state=None,
    )
    assert rewards == [1.0, 0.0, 0.0]


@pytest.mark.parametrize(
    ("completion", "reward"),
    [
        (chat(FINISHED), 1.0),
        (chat(r"\boxed{0.5}", reasoning_content="Halve it."), 1.0),
        (chat([{"type": "text", "text": FINISHED}]), 1.0),
        (chat(CUT), 0.0),
        (chat(CUT, reasoning_content=""), 0.0),
        (chat(None, reasoning_content=CUT), 0.0),
        ([*chat(MISTAKEN), {"role": "tool", "content": FINISHED}], 0.0),
        ([], 0.0),
    ],
)
def test_trl_reads_chat_messages(completion, reward):
    assert accuracy_reward([completion], ["0.5"]) == [reward]


def test_verl_is_called_by_keyword_with_extras():
    def score(text, **extra):
        return compute_score(
            data_source="math", solution_str=text, ground_truth="1/2", extra_info={}, **extra
        )

    assert [score(text, reward_router_address=None) for text in (FINISHED, CUT)] == [1.0, 0.0]
    assert score(CUT, thinking="auto") == 1.0


@pytest.mark.parametrize(
    "gold",
    [0.5, ["3", "1/2"], np.array(["1/2"]), r"So $2x + 3 = \boxed{0.5}$.", "1 / 2 = 0.5\n#### 0.5"],
)
def test_golds_as_datasets_hold_them(gold):
    assert compute_score("math", FINISHED, gold) == 1.0


@pytest.mark.parametrize("gold", ["", None, float("nan"), [], r"\oint", "Bob wins the whole game"])
def test_an_unreadable_gold_earns_nothing_even_if_echoed(gold):
    echo = rf"</think>\boxed{{{gold}}}"
    assert compute_score("math", echo, gold) == 0.0
    assert accuracy_reward([echo], [gold]) == [None]


def test_factories_choose_the_policy_and_can_be_sent_to_a_worker():
    trl = pickle.loads(pickle.dumps(trl_reward("auto", column="target", last_number=True)))
    assert trl(completions=[CUT, "She has 0.5 left."], target=["0.5", "0.5"]) == [1.0, 1.0]
    assert trl.__name__ == "accuracy_reward"
    verl = pickle.loads(pickle.dumps(verl_reward("auto")))
    assert verl(data_source="math", solution_str=CUT, ground_truth="0.5", extra_info=None) == 1.0


def test_mistakes_are_named():
    with pytest.raises(ThinkworthError, match="thinking must be one of"):
        trl_reward("prefiled")
    with pytest.raises(ThinkworthError, match="column of golds"):
        accuracy_reward(completions=[FINISHED], target=["0.5"])
    with pytest.raises(ThinkworthError, match="as many golds"):
        accuracy_reward([FINISHED], ["0.5", "1"])
