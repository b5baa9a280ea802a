"""The page's overview, in Chromium."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.recorded import doubting, learnable, make_run, probed, reply

ATTACK = (
    "</p></script><script>window.hit = 1</script><img src=x onerror='window.hit = 1'> "
    r"$\text{<img src=x onerror='window.hit=1'>}$ $\href{javascript:hit=1}{x}$ [a](http://x) "
    r"<a href='x'>b</a> ![c](x) $\text{&#x3C;img src=x&#x3E;}$ {{ 7 * 7 }} %{x} **d**"
)


def chart(page, where="#trade-off .chart"):
    """Wait until a chart is drawn, and return its points by their line."""
    holder = page.locator(where)
    holder.scroll_into_view_if_needed()
    expect(holder.and_(page.locator("[data-drawn]"))).to_be_visible()
    lines = {}
    for point in json.loads(holder.get_attribute("data-spec"))["data"]["values"]:
        lines.setdefault(point.get("line"), []).append(point)
    return lines


def mark(page, name):
    return page.locator(f'#trade-off .mark-symbol path[aria-label="{name}"]').last


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def read_out(page):
    return page.locator("#vg-tooltip-element.visible")


def cells(page, section, label):
    return page.locator(f"{section} tbody tr", has_text=label).first.locator("td:visible")


def test_one_chart_holds_every_run_mode_and_strategy(opened, cli):
    ours = make_run("ours", doubting(range(400)), label="Ours")
    other = [reply(n, "long", n % 2 == 0, 700, model="other") for n in range(400)]
    page = opened(ours, make_run("other", other))
    lines = chart(page)
    assert {"long", "advised", "confidence"} <= lines.keys()
    assert [point["model"] for point in lines["long"]] == ["Ours", "other"]
    mark(page, "other: long").hover()
    expect(read_out(page)).to_contain_text("50.0% (45.1% to 54.9%)")

    chosen = cli("tune", ours, "--out", "tuned", "--json").json["chosen"]
    assert lines["advised"][0]["tokens"] == chosen["mean_tokens"]
    best, advice = page.locator(".answer-card").all()
    expect(best).to_contain_text("Ours scores highest; other is the cheapest")
    expect(advice).to_contain_text(chosen["description"].removesuffix("."))
    expect(advice).to_contain_text(f"{chosen['saved']:.0%} fewer tokens")
    expect(advice).to_contain_text("cross-validated")
    expect(cells(page, "#strategies", "advised").nth(2)).to_have_text(
        f"{chosen['saved'] * 100:.1f}"
    )

    page.locator("#trade-off .role-legend-label", has_text="Ours").click(force=True)
    expect(mark(page, "other: long")).not_to_have_attribute("opacity", "1")
    with page.expect_download() as saved:
        page.get_by_text("Save as SVG").click()
    assert "advised" in Path(saved.value.path()).read_text()


@pytest.mark.parametrize("touch", [False, True], ids=["pointer", "finger"])
def test_a_mark_reads_out_itself_and_the_chart_stays_still(opened, touch):
    """The largest budgets stop almost nothing, so their marks lie right beside long mode's."""
    page = opened(make_run("run", probed(range(40))), width=390, touch=touch)
    lines = chart(page)
    apart = next(point["name"] for point in lines["budget"][::-1] if not point["hidden"])
    places = {name: centre(mark(page, name)) for name in ("long", apart)}
    nearest = centre(mark(page, max(lines["budget"], key=lambda point: point["tokens"])["name"]))
    assert abs(nearest[0] - places["long"][0]) < 10
    for name in ("long", apart, "long", "long"):
        (page.touchscreen.tap if touch else page.mouse.move)(*places[name])
        expect(read_out(page).locator("h2")).to_have_text(name)
    box = read_out(page).bounding_box()
    assert 0 <= box["x"] <= box["x"] + box["width"] <= 390
    assert {name: centre(mark(page, name)) for name in places} == places
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    term = page.locator(".answer-card abbr", has_text="long mode").first
    term.tap() if touch else term.hover()
    expect(page.locator("#tooltip")).to_have_text("The model thinks before it answers.")
    expect(read_out(page)).to_have_count(0)


def test_cards_chart_and_tables_share_one_weighting(opened):
    rows = [reply(n, mode, True, 50) for n in range(30) for mode in ("short", "long")]
    rows += [
        reply(n, mode, mode == "long" and n < 105, 90, benchmark="hard")
        for n in range(100, 110)
        for mode in ("short", "long")
    ]
    page = opened(make_run("run", rows))
    for view, row, score, gain in [
        ("All problems, pooled", "pooled", 87.5, 12.5),
        ("Average of tasks", "average", 75.0, 25.0),
        ("hard", "hard", 50.0, 50.0),
    ]:
        page.select_option("#view-menu", label=view)
        first_card = page.locator(".answer-card").first
        expect(first_card).to_contain_text(f"scores {score}% in long mode")
        expect(first_card).to_contain_text(f"{score}% long (")
        expect(first_card).to_contain_text(f"by +{gain} points")
        assert chart(page)["long"][0]["value"] == score / 100
        expect(cells(page, "#results", f"{row}long").nth(1)).to_have_text(f"{score}")
        expect(cells(page, "#strategies", "long").first).to_have_text(f"{score}")
        expect(page.locator(".answer-card")).to_have_count(2)
    page.reload()
    expect(page.locator(".answer-card").first).to_contain_text("scores 50.0%")


def test_several_models_are_ranked_by_a_paired_test(opened):
    models = {"big": (36, 900), "close": (35, 500), "small": (10, 50)}
    rows = [
        reply(n, "long", n < right, tokens, model=model)
        for model, (right, tokens) in models.items()
        for n in range(40)
    ]
    card = opened(make_run("run", rows)).locator(".answer-card")
    expect(card).to_contain_text("big scores highest; small is the cheapest")
    expect(card).to_contain_text(
        "cannot tell close from the best. Of these, close takes the fewest"
    )


@pytest.mark.parametrize("view", ["pooled", "average"])
def test_a_model_is_not_the_cheapest_for_lacking_the_hard_task(opened, view):
    rows = [reply(n, "long", n < 18, 100, model="thrifty") for n in range(20)]
    rows += [reply(n, "long", False, 9000, model="thrifty", benchmark="hard") for n in (50, 51)]
    rows += [reply(n, "long", n < 17, 300, model="wordy") for n in range(20)]
    card = opened(make_run("run", rows), at=f"#overview?view={view}").locator(".answer-card")
    expect(card.locator("h2")).to_have_text("thrifty scores highest, and is the cheapest")
    expect(card).to_contain_text("90.0% thrifty (69.9% to 97.2%), 100 tokens")
    expect(card).to_contain_text("for the 20 problems that all have, and those below for each")


def test_a_figure_is_rounded_alike_in_the_card_the_chart_and_the_table(opened):
    page = opened(make_run("run", [reply(n, "long", n < 49, 9) for n in range(80)]))  # 61.25%
    in_table = cells(page, "#results", "long").nth(1).inner_text()
    expect(page.locator(".answer-card h2")).to_contain_text(f"scores {in_table}%")
    assert chart(page)["long"][0]["read_out"]["Accuracy"].startswith(f"{in_table}%")


def test_the_chart_says_which_curves_gain_from_the_cap(opened):
    rows = probed(range(40))
    page = opened(make_run("whole", rows))
    expect(page.locator("#trade-off .caution")).to_have_count(0)
    for row in rows[:8]:
        row |= {"response": row["response"].partition("</think>")[0], "finish_reason": "length"}
    page = opened(make_run("cut", rows))
    expect(page.locator("#trade-off .caution")).to_contain_text(re.compile("they are: .*budget"))
    assert any("Points at worst" in point["read_out"] for point in chart(page)["budget"])


def test_a_switcher_is_not_pooled_beside_modes_that_have_a_harder_task(opened):
    hard = [
        reply(n, mode, False, 99, benchmark="hard", problem=None)
        for n in range(9)
        for mode in ("short", "long")
    ]
    page = opened(make_run("run", [*learnable(range(60)), *hard]))
    assert "switcher" not in chart(page)
    expect(page.locator("#trade-off .caution")).to_contain_text("of a single task: switcher")
    page.select_option("#view-menu", label="sums")
    expect(page.locator("#strategies")).to_contain_text("switcher (cross-validated)")
    assert "switcher" in chart(page)
    expect(page.locator("#runs")).to_contain_text("Only the text after the thinking is scored")


def test_the_users_switcher_is_drawn_with_its_area(opened, cli):
    cli(
        "train",
        make_run("train", learnable(range(100, 160))),
        "--out",
        "mine",
        "--think-share",
        0.4,
    )
    page = opened(make_run("run", learnable(range(30))), "--switcher", "mine")
    assert {"mine at its threshold", "random"} <= chart(page).keys()
    page.get_by_role("button", name="nAUC-AC").hover()
    expect(page.locator("#tooltip")).to_contain_text("0 is chance")


def test_warnings_name_unlike_runs_and_link_to_their_replies(opened, cli):
    cut = {"response": "<think>Hm", "finish_reason": "length"}
    first = [reply(n, "long", True, 9, **cut if n < 2 else {}) for n in range(6)]
    first += [reply(0, "long", True, 9, benchmark="extra")]
    runs = make_run("a", first), make_run("b", first[1:5], thinking="whole")
    with Path("b/replies.jsonl").open("a") as file:
        file.write("damaged\n")
    page = opened(*runs)
    warnings = page.locator(".warnings li")
    assert warnings.count() == len(cli("report", *runs, "--json").json["warnings"])
    for words in (
        "averages cover different tasks",
        "they have 4 to 6 each, and 4 in common",
        "policy auto for fake (a); policy whole for fake (b)",
        "is damaged",
    ):
        expect(warnings.filter(has_text=words)).to_have_count(1)
    warnings.filter(has_text="fake (a), sums").get_by_role("link").first.click()
    expect(page.locator("#problem-list li")).to_have_count(2)
    expect(page.locator("#matches")).to_contain_text("run fake (a); task sums; mode long; Cut")
    for name in ("run", "task", "mode", "cut"):
        expect(page.locator(f"#filters [name={name}]")).to_be_visible()
    page.locator("#problem-list a").last.click()
    expect(page.locator(".origin")).to_contain_text(["Run a. Only the text", "Run b. All of a"])
    expect(page.locator(".pager .active")).to_contain_text("mode long; Cut")


def test_tables_sort_keep_their_labels_and_explain_their_gaps(opened):
    rows = [
        reply(n, "long", n < right, None, model=f"maker/a-long-model-name-{right}", level=n % 2)
        for right in (2, 10, 9)
        for n in range(10)
    ]
    page = opened(make_run("run", rows), "--by", "level", width=390)
    table = page.locator("#results")
    expect(table.get_by_role("button", name="tokens")).to_have_count(0)
    assert [point["value"] for point in chart(page)["long"]] == [0.2, 1, 0.9]

    table.get_by_role("button", name="accuracy").click()
    accuracies = [float(cell) for cell in table.locator("td:nth-of-type(2)").all_inner_texts()]
    assert accuracies == [100, 100, 100, 100, 90, 80, 20, 20, 20]
    expect(table.get_by_role("button", name="unfinished")).to_have_count(0)
    table.get_by_label("Show every column").check()
    expect(table.get_by_role("button", name="unfinished")).to_have_count(1)
    expect(table.get_by_text("“tokens” means that the replies came without token")).to_be_visible()
    table.locator(".scroll").evaluate("(node) => (node.scrollLeft = 9999)")
    label, last = table.locator("tbody th").first, table.locator("tbody tr > :last-child").first
    expect(label).to_contain_text("name-10sums, long, 0")
    label, last = label.bounding_box(), last.bounding_box()
    assert 0 <= label["x"] < label["x"] + label["width"] <= last["x"] < 390
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_every_checkpoint_is_charted_in_order(opened):
    runs = [
        make_run(f"s{step}", [reply(n, "long", n < 4 * step, step) for n in range(40)], step=step)
        for step in sorted(range(1, 11), key=str)
    ]
    page = opened(*runs)
    for number in range(3):
        (points,) = chart(page, f"#steps .chart >> nth={number}").values()
    assert [(point["step"], point["tokens"]) for point in points] == [(n, n) for n in range(1, 11)]
    assert [point["standing"][:5] for point in points] == [*["worse"] * 8, "canno", "the b"]
    assert len(chart(page)["long"]) == 10
    expect(page.locator(".answer-card")).to_contain_text("is step 10, with 100.0%")
    page.click("#problems-tab")
    page.locator(".result").nth(9).hover()
    expect(page.locator("#tooltip")).to_have_text("fake, step 10, long")


def test_model_text_stays_text(opened):
    names = ("model", "benchmark", "problem", "gold", "problem_id", "subject")
    text = f"<think>{ATTACK}</think>{ATTACK} \\boxed{{{ATTACK}}}"
    fields = dict.fromkeys(names, ATTACK) | {"response": text}
    probes = [{"kind": "budget", "at": 1, "answer": ATTACK}]
    rows = [reply(0, "long", True, 9, probes=probes, **fields), reply(0, "=<b>", True, 5, **fields)]
    page = opened(make_run("run", rows), make_run("b", rows, label=ATTACK))
    chart(page)
    page.locator("#trade-off .mark-symbol path[aria-label]").last.hover(force=True)
    expect(read_out(page)).to_contain_text("<script>window.hit = 1</script><img")
    chart(page, "#breakdowns .chart >> nth=0")
    expect(page.locator("#breakdowns .role-axis-label").nth(1)).to_contain_text("</p></script>")
    page.click("#problems-tab")
    page.click("#problem-list a")
    page.locator(".thinking summary").first.click()
    expect(page.locator(".thinking").first).to_contain_text("<script>window.hit = 1</script><img")
    page.check("[name=source]")
    expect(page.locator(".final").first).to_contain_text(ATTACK)
    assert page.evaluate("window.hit") is None
    assert page.locator("img, a:not([href^='#']), main script").count() == 0


def test_missing_samples_show_what_they_allow(opened):
    make_run("run", learnable(range(20)))
    lines = Path("run/replies.jsonl").read_text().splitlines(keepends=True)
    Path("run/replies.jsonl").write_text("".join([line for line in lines if '"long"' in line][:15]))
    page = opened("run")
    assert "short" not in chart(page)  # It has no reply.
    mark(page, "long").hover()
    expect(read_out(page)).to_contain_text("With what is missing")
    expect(page.locator(".warnings")).to_contain_text("could be anything from 0.0% to 100.0%")
    expect(page.locator("#results")).to_contain_text("means that no reply arrived")


def test_without_golds_the_page_shows_tokens_and_changed_answers(opened):
    rows = [{k: v for k, v in row.items() if k != "gold"} for row in doubting(range(300))]
    page = opened(make_run("run", rows))
    spending, advice = page.locator(".answer-card").all()
    expect(spending).to_contain_text("There are no golds, so there is no score")
    expect(spending).to_contain_text("1,100 tokens")
    expect(advice).to_contain_text("0.0% of answers change")
    expect(advice).not_to_contain_text("accuracy")
    expect(page.locator("#trade-off h2")).to_have_text("Changed answers against tokens")
    assert {"long", "advised"} <= chart(page).keys()
    for name in ("accuracy", "loss", "Acc."):
        expect(page.get_by_role("button", name=name)).to_have_count(0)
    page.goto(page.url + "#problems?in=sums&open=1")
    expect(page.locator(".badge")).to_contain_text("not scored")
    expect(page.locator(".probes summary")).to_have_text("3 probes")


def test_a_run_with_no_text_does_not_claim_that_its_text_was_scored(opened):
    rows = [reply(n, "long", True, 9, response=None, extracted_answer=str(n)) for n in range(3)]
    overview = opened(make_run("run", rows)).locator("#overview")
    expect(overview).to_contain_text("The replies have no text, so the answers that their source")
    expect(overview).not_to_contain_text("Only the text after the thinking is scored")

    rows = [reply(n, "long", True, 9, response=None, passed=True) for n in range(3)]
    overview = opened(make_run("trusted", rows, verdict_column="passed")).locator("#overview")
    expect(overview).to_contain_text("the verdicts that came with them are taken on trust")
    expect(overview).not_to_contain_text("The scorer is")


def test_runs_that_cannot_be_ranked_get_no_winner(opened):
    def without_gold(row):
        return {name: value for name, value in row.items() if name != "gold"}

    first, second = (make_run(f"only_{n}", [reply(n, "long", True, 9)]) for n in range(2))
    expect(opened(first, second).locator(".answer-card")).to_contain_text("share no problem")
    runs = [
        make_run(name, [without_gold(reply(0, "long", True, tokens, model=name))])
        for name, tokens in (("wordy", 900), ("brief", 90))
    ]
    card = opened(*runs).locator(".answer-card")
    expect(card).to_contain_text("brief is the cheapest")
    expect(card).to_contain_text("A ranking needs golds")


def test_a_run_that_cannot_be_tuned_still_gets_its_page(opened):
    rows = [
        {name: row[name] for name in ("gold", "mode", "response", "tokens")}
        for row in learnable(range(6))
    ]
    page = opened(make_run("run", rows))
    expect(page.locator("body")).to_contain_text("There is no advice")
