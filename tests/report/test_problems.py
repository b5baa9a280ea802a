"""The page's problems and replies, in Chromium."""

import json
import random
from pathlib import Path

from playwright.sync_api import expect

from tests.recorded import doubting, make_run, reply
from thinkworth.report.page import document


def listed(page):
    return page.locator("#problem-list .name b")


def test_search_filters_and_links_survive_back(opened):
    rows = [reply(n, mode, True, 9) for n in range(70) for mode in ("short", "long")]
    rows[7] |= {"response": r"<think>A zebra: \boxed{3}, or", "finish_reason": "length"}
    page = opened(make_run("run", rows), at="#problems")
    expect(listed(page)).to_have_count(50)
    page.get_by_text("Next →").click()
    expect(listed(page)).to_have_count(20)

    page.fill("[name=q]", "problem #6")
    expect(listed(page)).to_have_count(11)
    page.fill("[name=q]", "zebra")
    expect(listed(page)).to_have_count(0)
    page.check("[name=deep]")
    expect(listed(page)).to_have_text(["3"])
    page.fill("[name=q]", "3")
    expect(listed(page).first).to_have_text("3")
    page.check("[name=cut]")
    expect(listed(page)).to_have_text(["3"])

    listed(page).click()
    long, short = page.locator("article").nth(0), page.locator("article").nth(1)
    expect(long).to_contain_text("Trace held3 right, but it earns nothing")
    expect(short).to_contain_text("correct")
    assert short.bounding_box()["y"] == long.bounding_box()["y"]
    link = page.url

    page.go_back()
    expect(listed(page)).to_be_visible()
    page.reload()
    expect(listed(page)).to_have_text(["3"])
    expect(page.locator("[name=cut]")).to_be_checked()
    expect(page.locator("[name=q]")).to_have_value("3")
    page.goto("about:blank")
    page.goto(link)
    expect(page.locator(".statement h2")).to_have_text("sums, problem 3")


def test_a_problem_is_found_by_its_task_and_id(opened):
    rows = [
        reply(n, "long", True, 9, benchmark=task, problem=f"A {kind} problem: 5 + 13 + {n}")
        for task, kind in (("gsm8k", "word"), ("math500", "hard"))
        for n in range(20)
    ]
    page = opened(make_run("run", rows), at="#problems")
    first = page.locator("#problem-list .name").first
    for query, found in [
        ("problem 13", "gsm8k 13"),
        ("math500 5", "math500 5"),
        ("MATH-500, Problem #15", "math500 15"),
        ("#7", "gsm8k 7"),
    ]:
        page.fill("[name=q]", query)
        expect(first).to_have_text(found)


def test_a_filtered_problem_opens_on_the_reply_that_matched(opened):
    rows = [
        reply(0, mode, (mode, sample) != ("long", 3), 9, sample=sample)
        for mode in ("short", "long")
        for sample in range(5)
    ]
    page = opened(make_run("run", rows), at="#problems?outcome=wrong", width=390, touch=True)
    listed(page).tap()
    first = page.locator("article").first
    expect(first.locator("h3")).to_have_text("longmatches the filters")
    expect(first.locator("[aria-pressed=true]")).to_have_text("✗ 3")
    expect(page.locator(".match:visible")).to_have_count(1)
    first.get_by_label("Sample 1").tap()
    expect(page.locator(".match:visible")).to_have_count(0)


def test_the_advice_links_to_the_replies_that_it_changes_and_shows_its_stop(opened):
    rows = doubting(range(700))
    for probe in rows[7]["probes"]:
        probe["answer"] = "99"
    page = opened(make_run("run", rows))
    page.get_by_text("See the 1 reply of this run whose answer it changes").click()
    expect(listed(page)).to_have_text(["7"])
    expect(page.locator("[name=changed]")).to_be_checked()
    listed(page).click()
    stop = "stops at 450 tokens, 99% sure, with 99. That changes the answer."
    expect(page.locator("p.stop")).to_contain_text(stop)
    bars = [bar.bounding_box() for bar in page.locator(".timeline i").all()]
    assert bars[0]["height"] < bars[1]["height"] < bars[2]["height"]
    assert abs(page.locator(".timeline b").bounding_box()["x"] - bars[1]["x"]) < 4
    page.click(".thinking summary")
    expect(page.locator(".thinking .stop")).to_have_count(1)


def test_a_partly_right_reply_has_its_own_mark(opened):
    Path("halves.py").write_text("def score(answer, problem):\n    return int(problem.id) / 2\n")
    run = make_run("run", [reply(n, "long", True, 9) for n in range(3)], scorer="halves:score")
    page = opened(run, "--scorer", "halves:score")
    outcomes = json.loads(page.locator("#breakdowns .chart").first.get_attribute("data-spec"))
    bars = [bar["outcome"] for bar in outcomes["data"]["values"]]
    assert bars == ["correct", "partly right", "wrong"]
    page.click("#problems-tab")
    expect(page.locator("#problem-list .mark")).to_have_text(["✗", "◐", "✓"])
    page.select_option("[name=outcome]", label="partly right")
    expect(listed(page)).to_have_text(["1"])
    listed(page).click()
    expect(page.locator(".verdict")).to_contain_text("partly rightscore 0.5")


def test_a_judged_reply_says_so_and_can_be_found(opened, judged):
    page = opened(judged, at="#problems")
    expect(listed(page)).to_have_count(2)
    page.get_by_label("Decided by the judge").check()
    expect(listed(page)).to_have_count(1)
    listed(page).click()
    expect(page.locator("article")).to_contain_text("Madame Curie")
    expect(page.locator(".verdict")).to_contain_text("decided by the judge")


def test_a_reply_is_whole_and_typeset_when_it_is_opened(opened):
    steps = "".join(f"Step {n} gives $x^{{{n}}}$.\n\n" for n in range(600))
    rows = [reply(0, "long", True, 9, reasoning="Apart.", response=f"{steps}</think>So 0.")]
    run = make_run("run", rows, column=("reasoning=reasoning",))
    page = opened(run, at="#problems?in=sums&open=0", width=390)
    assert page.locator(".thinking math").count() == 0
    page.click(".thinking summary")
    expect(page.locator(".thinking math")).to_have_count(600)
    page.check("[name=source]")
    assert page.locator(".thinking .prose").text_content() == f"Apart.\n{steps}</think>"
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_probes_stand_along_the_trace(opened):
    page = opened(make_run("run", doubting([1])), at="#problems?in=sums&open=1")
    expect(page.locator(".probes summary")).to_have_text("3 probes: first right at 450 tokens")
    page.locator(".timeline i").first.hover()
    expect(page.locator("#tooltip")).to_have_text("At 150 tokens: -1 (wrong, 40% sure)")
    page.click(".thinking summary")
    expect(page.locator(".probe")).to_have_count(3)
    parts = page.locator(".thinking .prose > *").evaluate_all(
        "(all) => all.map((n) => n.localName)"
    )
    assert [at for at, tag in enumerate(parts) if tag == "aside"] == [2, 6, 10]


def test_problems_are_joined_by_their_text(opened):
    first = make_run("a", [reply(0, "long", True, 9)])
    renumbered = [reply(0, "long", True, 9, problem_id=7), reply(5, "long", True, 9, problem_id=0)]
    page = opened(first, make_run("b", renumbered), at="#problems?q=7")
    listed(page).click()
    expect(page.locator("article")).to_have_count(2)
    expect(page.locator("article").last).to_contain_text("Its id7")
    page.goto(page.url.partition("#")[0] + "#problems?in=sums&open=0~2")
    expect(page.locator(".statement")).to_contain_text("Problem #5")


def test_a_large_run_loses_whole_problems_and_says_so(opened, written, monkeypatch):
    def noisy(number, sample):
        noise = random.Random(f"{number} {sample}").randbytes(20_000).hex()
        text = f"<think>{noise}</think>\\boxed{{17}}"
        return reply(number, "long", True, 9, sample=sample, response=text)

    run = make_run("run", [noisy(n, s) for n in range(30) for s in (0, 1)])
    written(run, "--problem", "none")
    most = Path("report.html").stat().st_size + 400_000
    monkeypatch.setattr(document, "MAX_BYTES", most)
    page = opened(run, at="#problems")
    assert Path("report.html").stat().st_size <= most
    held = listed(page).all_inner_texts()
    assert "17" in held  # the only right one
    out = 30 - len(held)
    expect(page.locator("#left-out")).to_contain_text(f"{out} of 30 problems, with their {2 * out}")
    expect(page.locator("#matches")).to_contain_text(f"with {2 * len(held)} replies")

    page = opened(run, "--outcome", "correct", at="#problems")
    expect(listed(page)).to_have_text(["17"])
    expect(page.locator("#left-out")).to_contain_text("match --outcome correct")
