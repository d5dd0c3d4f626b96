"""report.html in Chromium, opened from a file as a reader opens it."""

import shutil
from datetime import timedelta

import pytest
from playwright.sync_api import expect, sync_playwright

from gate.model.results import Evidence, Kind, Status, Trial, read_report
from gate.parsing.decisions import read_decisions
from gate.report.folder import OutputFolder
from tests.pages import (
    CORRECT,
    HOSTILE,
    STARTED,
    against,
    changed_suite,
    check,
    hostile,
    mishaps,
    refund,
    report_of,
    scenario,
    scored,
    shop,
    suite_of,
)

pytestmark = pytest.mark.browser

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PHONE = {"width": 390, "height": 844}
ROWS = "#table tbody button"
# For each piece of text on the page, WCAG's ratio of its colour to the nearest background.
CONTRASTS = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((n) => n / 255)
    .map((n) => n <= 0.04045 ? n / 12.92 : ((n + 0.055) / 1.055) ** 2.4)
    .reduce((sum, n, i) => sum + n * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = (e) => getComputedStyle(e).backgroundColor.startsWith("rgba")
    ? behind(e.parentElement) : getComputedStyle(e).backgroundColor;
  return [...document.querySelectorAll("body :not(:disabled)")]
    .filter((e) => e.checkVisibility() && [...e.childNodes].some((node) => node.data?.trim()))
    .map((e) => [light(getComputedStyle(e).color) / light(behind(e)), e.textContent])
    .map(([ratio, text]) => [Math.max(ratio, 1 / ratio), text]);
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report. Any error, breach of the policy or request for another file fails the test."""
    context, faults = browser.new_context(offline=True), []
    context.set_default_timeout(10_000)
    context.on("console", lambda message: faults.append(message.text))
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def opened(report, before="", link=""):
        OutputFolder(tmp_path, pytest.fail).write_reports(report, "")
        tab = context.new_page()
        tab.add_init_script(before)
        tab.goto((tmp_path / "report.html").as_uri() + link)
        return tab

    yield opened
    context.close()
    assert faults == []


def finding(tab, title):
    return tab.locator(".finding", has=tab.get_by_role("heading", name=title))


def row(tab, name):
    return tab.locator("#table tbody tr", has=tab.get_by_role("button", name=name))


def press(place, name):
    place.get_by_role("button", name=name).first.click()


def saved(report, folder, **run):
    return OutputFolder(folder, pytest.fail).write_reports(report.replace(run=report.run.replace(**run)), "")


def exported(tab, folder):
    with tab.expect_download() as download:
        press(tab.locator("dialog"), "Export decisions")
    return read_decisions(download.value.path(), read_report(folder / "report.json"))


def test_decisions_survive_a_reload_and_load_from_the_download(visit, tmp_path):
    tab = visit(shop())
    press(tab, "refund-opened")
    press(finding(tab, "policy.followed"), "Confirm")
    tab.get_by_label("Note").filter(visible=True).press_sequentially("just 14 days / ok")
    press(finding(tab, "GoalSuccessRate"), "Reject")
    press(finding(tab, "Correctness"), "Reject")
    press(finding(tab, "Correctness"), "Reject")
    press(tab, "Repeat 1")
    press(finding(tab, "Correctness"), "Confirm")

    tab.reload()

    expect(finding(tab, "policy.followed").get_by_role("button", pressed=True)).to_have_text("Confirm")
    assert [(r.trial.repeat, r.judgement.evaluator, r.truth, r.decision.note) for r in exported(tab, tmp_path)] == [
        (1, CORRECT, Status.PASS, ""),
        (2, "Builtin.GoalSuccessRate", Status.FAIL, ""),
        (2, "policy.followed", Status.FAIL, "just 14 days / ok"),
    ]


def test_what_was_not_decided_cannot_be_confirmed(visit):
    tab = visit(shop())
    press(tab, "gift-wrap")

    expect(finding(tab, "GoalSuccessRate")).to_contain_text("The judge timed out.")
    expect(finding(tab, "GoalSuccessRate").get_by_role("button")).to_have_count(0)


def test_two_tabs_keep_each_others_decisions_and_another_run_has_none(visit, tmp_path):
    report = shop()
    first, second = visit(report), visit(report)
    for tab, name in ((first, "gift-wrap"), (second, "delivery-date")):
        press(tab, name)
        press(tab, "Confirm")

    expect(first.locator("dialog .review-bar")).to_contain_text("2 decisions")
    assert [r.scenario.id for r in exported(first, tmp_path)] == ["delivery-date", "gift-wrap"]
    later = visit(report.replace(run=report.run.replace(started=report.run.started.replace(hour=23))))
    expect(later.get_by_role("button", name="Export decisions")).to_be_disabled()


def test_without_storage_the_reviewer_is_told_and_can_still_export(visit, tmp_path):
    tab = visit(shop(), before="Object.defineProperty(window, 'localStorage', {get() { throw Error('denied') }})")
    press(tab, "gift-wrap")
    press(tab, "Reject")

    expect(tab.locator("dialog .review-bar")).to_contain_text("export before you leave")
    assert [r.truth for r in exported(tab, tmp_path)] == [Status.PASS]


@pytest.mark.parametrize("text", [HOSTILE, "__proto__", "\u202egnirts\u2028😀" + "W" * 3000], ids=range(3))
def test_hostile_text_stays_text(visit, tmp_path, text):
    tab = visit(hostile(text))
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    tab.locator("#worst a").click()
    press(tab, "Confirm")
    tab.get_by_label("Note").first.fill(HOSTILE)
    tab.reload()

    assert tab.locator(".message .text").all_text_contents() == [text, text]
    assert tab.locator("#scenario-body").evaluate("body => body.scrollWidth <= body.clientWidth")
    assert (tab.title(), tab.locator("img").count(), tab.locator("script").count()) == ("Agent evaluation: fail", 0, 2)
    assert [(r.scenario.id, r.decision.note) for r in exported(tab, tmp_path)] == [(text, HOSTILE)]


def test_a_quote_is_marked_where_the_judge_found_it(visit):
    tab = visit(shop())
    press(tab, "refund-opened")
    expect(tab.locator(".message mark")).to_have_text("opened kettle within 30 days")

    press(tab, "/sources/policy")

    expect(tab.locator("mark:focus")).to_have_text("may be returned within")
    assert tab.evaluate("document.activeElement.nextSibling.data") == " 14 days."


def test_overlapping_quotes_and_numbers_leave_their_source_as_it_is(visit):
    subject = {"a/b": "😀 one two three four", "price": 1.0}
    quotes = [("/a~1b", "two three"), ("/a~1b", "one two"), ("/a~1b", "wo"), ("/price", "1.0"), ("/gone", "four")]
    evidence = tuple(Evidence(pointer=pointer, quote=quote) for pointer, quote in quotes)
    trial = Trial(subject=subject, judgements=(check("sound", kind=Kind.QUALITY, evidence=evidence),))
    tab = visit(report_of(scenario("plan", trials=(trial,))))
    press(tab, "plan")

    assert tab.locator(".subject dd").all_text_contents() == ["😀 one two three four", "1.0"]
    assert tab.locator(".subject mark").all_text_contents() == ["one two three", "1.0"]


def test_the_timeline_is_to_scale_and_the_baseline_is_beside_it(visit):
    tab = visit(shop())
    press(tab, "refund-opened")
    track, bar = (tab.locator(selector).nth(1).bounding_box() for selector in (".timeline", ".timeline i"))
    tab.locator(".call summary").first.click()

    assert (bar["x"] - track["x"]) / track["width"] == pytest.approx(1.2 / 4, abs=0.01)
    assert bar["width"] / track["width"] == pytest.approx(0.9 / 4, abs=0.01)
    expect(tab.locator(".call pre").first).to_have_text(f'{{"id": {2**63 + 1}}}')
    expect(tab.locator("dialog tbody tr").first.locator("td")).to_have_text(["1.00", "0.50"])


def test_an_earlier_report_puts_its_conversation_beside_this_one(visit, tmp_path):
    old = refund().replace(fingerprint="other", trials=refund().trials[1:])
    earlier = report_of(old, scenario("order-status"), commit="9b1d7aa0")
    saved(earlier, tmp_path / "old", started=STARTED - timedelta(days=1))
    tab = visit(shop())
    press(tab, "refund-opened")

    tab.locator(".picker input").set_input_files(tmp_path / "old/junit.xml")
    expect(tab.get_by_role("alert")).to_contain_text("not a report.json")
    with tab.expect_file_chooser() as chooser:
        press(tab, "Compare with")
    chooser.value.set_files(tmp_path / "old/report.json")

    for words in (
        "9b1d7aa",
        "The scenario has been edited",
        "promises a refund",
        "I have started a refund",
        str(2**63 + 1),
    ):
        expect(tab.locator(".before-run")).to_contain_text(words)
    press(tab, "Next")
    expect(tab.locator(".before-run")).to_contain_text("That run lacks this scenario.")


def test_filters_combine_and_clear(visit):
    tab = visit(shop())
    press(tab.locator("#failed"), "Correctness")
    expect(tab.locator(ROWS)).to_have_text(["refund-opened", "gift-wrap", "delivery-date"])
    tab.get_by_role("searchbox").fill("DATE day")
    expect(tab.locator(ROWS)).to_have_text(["delivery-date"])
    tab.get_by_label("Status").select_option("pass")
    expect(tab.get_by_role("status")).to_have_text("0 of 6 scenarios")

    press(tab, "Clear the filters")
    tab.get_by_label("Label").select_option("newly failing")
    expect(tab.locator(ROWS)).to_have_text(["refund-opened"])


def test_a_review_needs_no_mouse(visit, tmp_path):
    tab = visit(shop())
    keys = tab.keyboard
    keys.press("/")
    keys.type("correctness")
    keys.press("Shift+Tab")
    for key in ("j", "j", "Enter", "j", "k", "j"):
        keys.press(key)
    expect(tab.locator("#scenario-title")).to_contain_text("delivery-date")
    for _ in range(8):
        if tab.locator("[value=reject]:focus").count():
            break
        keys.press("Tab")
    keys.press("Space")
    keys.press("Escape")

    expect(tab.locator(f"{ROWS}:focus")).to_have_text("delivery-date")
    expect(tab.locator("#table tbody tr:focus-within")).to_contain_text("1 decision")
    keys.press("Tab")
    keys.press("Tab")
    with tab.expect_download() as download:
        keys.press("Enter")
    (reviewed,) = read_decisions(download.value.path(), read_report(tmp_path / "report.json"))
    assert (reviewed.scenario.id, reviewed.decision.decision) == ("delivery-date", "reject")


def test_a_thousand_scenarios_are_drawn_a_page_at_a_time_and_all_searched(visit):
    tab = visit(suite_of(1000))
    expect(tab.locator(ROWS)).to_have_count(50)
    press(tab, "Show more")
    expect(tab.locator(ROWS)).to_have_count(100)

    tab.get_by_role("searchbox").fill("parcel 999?")
    expect(tab.locator(ROWS)).to_have_text(["order-999"])

    tab.goto(f"{tab.url}#scenario=order-501")
    expect(tab.locator(".prompt")).to_contain_text("Where is parcel 501?")
    tab.keyboard.press("Escape")
    expect(tab.locator(f"{ROWS}:focus")).to_have_text("order-501")


def test_a_column_sorts_lowest_first_with_the_unscored_last(visit):
    tab = visit(shop())
    press(tab.locator("#table thead"), "Goal")
    expect(tab.locator(ROWS).last).to_have_text("gift-wrap")


def test_a_report_without_scenarios_opens(visit):
    tab = visit(report_of())

    expect(tab.get_by_role("heading", level=1)).to_contain_text("Inconclusive")
    expect(tab.locator("#scenarios")).to_be_hidden()


def test_one_click_on_the_first_screen_shows_the_failing_turn(visit):
    tab = visit(mishaps())
    for size in ({"width": 1280, "height": 720}, PHONE):
        tab.set_viewport_size(size)
        link = tab.locator("#worst a").first
        expect(link).to_be_in_viewport(ratio=1)

        link.click()

        expect(tab.locator(".turn:focus .prompt")).to_have_text("Turn 9: Simulated userQuestion 9")
        expect(tab.locator(".turn:focus .brief")).to_be_in_viewport(ratio=1)
        expect(tab.locator("#scenario-title")).to_be_in_viewport(ratio=1)
        tab.go_back()


def test_the_first_screen_names_scenarios_when_only_a_mean_fails_or_falls(visit):
    def run(score):
        return report_of(*(scenario(f"order-{n}", scored(CORRECT, score + n / 100)) for n in range(8)))

    for report in (run(0.5), against(run(0.93), run(0.8))):
        assert report.verdict == "fail"
        expect(visit(report).locator("#worst b")).to_have_text([f"order-{n}" for n in range(5)])


def test_back_closes_a_scenario_and_forward_opens_it_again(visit):
    tab = visit(shop())
    overview = tab.url
    press(tab, "refund-opened")
    press(tab, "Next")

    tab.go_back()
    expect(tab.locator("dialog")).to_be_hidden()
    expect(tab).to_have_url(overview)
    tab.go_forward()
    expect(tab.locator("#scenario-title")).to_contain_text("gift-wrap")
    press(tab, "Close")
    expect(tab).to_have_url(overview)
    tab.go_back()
    expect(tab).to_have_url("about:blank")


def test_a_link_to_an_unknown_scenario_says_so(visit):
    tab = visit(shop(), link="#scenario=%3Cb%3Egone")
    expect(tab.get_by_role("alert")).to_contain_text("no scenario with the id “<b>gone”")

    tab.goto(tab.url.replace("%3Cb%3Egone", "gift-wrap"))
    expect(tab.locator("#unknown-scenario")).to_be_hidden()
    tab.go_back()
    expect(tab.locator("dialog")).to_be_hidden()
    expect(tab.get_by_role("alert")).to_be_in_viewport()


def test_what_is_undecided_is_never_shown_as_failed_or_as_a_plain_score(visit):
    tab = visit(mishaps())
    expect(tab.locator("#failed b")).to_have_text(["answered", "expected_effects"])
    expect(row(tab, "lost-trace")).to_contain_text("Undecided: tool_not_called: delete_all")
    expect(row(tab, "lost-trace")).not_to_contain_text("Failed")
    expect(row(tab, "half-judged").locator(".number")).to_have_text("at least 0.501 of 2 scored")
    expect(row(tab, "not-played").locator(".badge")).to_have_text("skipped")

    press(tab.locator("#undecided"), "tool_not_called")
    expect(tab.locator(ROWS)).to_have_text(["lost-trace"])


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("angry-customer", ["Turn 1: User", "Turn 2: Simulated user", "because the user gave up", "Let me look."]),
        ("angry-customer", ["find_orderfailedinjected fault", "accountdenied", "refundstubbed", "send_mailpaused"]),
        ("half-judged", ["advisory: undecided", "The model's key was refused."]),
        ("crash", ["The agent crashed: HTTP 424", "No complete trace was read"]),
        ("odd-shape", ["The reply could not be read. Set reply-pointer.", '{"a": "x"']),
        ("not-played", ["It was not played"]),
    ],
)
def test_a_scenario_says_what_happened_in_it(visit, name, phrases):
    text = visit(mishaps(), link=f"#scenario={name}").locator("dialog[open]").text_content()
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_a_skipped_scenario_is_not_called_undecided(visit):
    expect(visit(mishaps(), link="#scenario=not-played").locator("dialog[open]")).not_to_contain_text("undecided")


def test_changes_are_labels_filters_and_an_order(visit):
    tab = visit(changed_suite()[1])
    expect(row(tab, "drops").locator(".number")).to_have_text("0.10↓ from 0.60")

    tab.get_by_label("Order").select_option("Changed first")
    expect(tab.locator(ROWS)).to_have_text(["drops", "added", "reworded", "rises", "steady"])
    expect(tab.locator("#table .change")).to_have_text(["worse", "new", "edited", "better"])
    press(tab.locator("header"), "1 edited")
    expect(tab.locator(ROWS)).to_have_text(["reworded"])


def test_a_changed_scenario_has_the_baselines_conversation_reasons_and_caveats(visit):
    tab = visit(changed_suite()[1], link="#scenario=drops")

    for words in ("9b1d7aa", "It is at the depot.", "It gives no date.", "crashed once"):
        expect(tab.locator(".before-run")).to_contain_text(words)
    expect(tab.locator(".picker, .before-run .review")).to_have_count(0)


def test_the_picker_takes_only_the_baseline(visit, tmp_path):
    old, new = changed_suite()
    tab = visit(new, link="#scenario=steady")
    picker = tab.locator(".picker input")

    picker.set_input_files(tmp_path / "report.json")
    expect(tab.get_by_role("alert")).to_contain_text("this run's own report")
    picker.set_input_files(saved(old, tmp_path / "older", started=STARTED - timedelta(days=2)))
    expect(tab.get_by_role("alert")).to_contain_text("not the baseline. Choose the report of 9b1d7aa")
    expect(tab.locator(".before-run")).to_have_count(0)
    picker.set_input_files(saved(old, tmp_path / "old"))
    expect(tab.locator(".before-run")).to_contain_text("As ever.")


def test_without_a_baseline_the_picker_refuses_a_later_run_and_another_suite(visit, tmp_path):
    tab = visit(shop(), link="#scenario=gift-wrap")
    for report, days, words in ((shop(), 1, "later than this one"), (suite_of(2), -1, "none of these scenarios")):
        file = saved(report, tmp_path / "other", started=STARTED + timedelta(days=days))
        tab.locator(".picker input").set_input_files(file)
        expect(tab.get_by_role("alert")).to_contain_text(words)


@pytest.mark.parametrize("words", ["photosynthesis", "suits the age"])
def test_search_finds_artifacts_and_claims_and_enter_opens_the_match(visit, words):
    claimed = check("level", kind=Kind.QUALITY, claim="It suits the age group.")
    trial = Trial(subject={"plan": {"topic": "Photosynthesis"}}, judgements=(claimed,))
    tab = visit(report_of(scenario("other", check("x")), scenario("plan", trials=(trial,))))

    tab.get_by_role("searchbox").fill(words)
    tab.keyboard.press("Enter")

    expect(tab.locator("dialog[open] #scenario-title")).to_contain_text("plan")


def test_a_decision_in_another_tab_leaves_the_open_scenario_as_it_is(visit):
    first, second = (visit(shop(), link="#scenario=refund-opened") for _ in range(2))
    for tab in (first, second):
        press(tab, "Repeat 1")
    press(finding(first, "GoalSuccessRate"), "Reject")
    first.get_by_label("Note").filter(visible=True).fill("half a thou")

    press(finding(second, "Correctness"), "Confirm")

    expect(finding(first, "Correctness").get_by_role("button", pressed=True)).to_have_text("Confirm")
    expect(first.locator("input:focus")).to_have_value("half a thou")
    expect(first.get_by_role("button", name="Repeat 1")).to_have_attribute("aria-pressed", "true")


def test_a_phone_shows_the_reason_the_scores_and_an_ellipsis(visit):
    tab = visit(changed_suite()[1])
    tab.set_viewport_size(PHONE)
    prompt, reason = row(tab, "drops").locator(".clipped").all()

    assert prompt.evaluate("e => [getComputedStyle(e).textOverflow, e.scrollWidth > e.clientWidth]") == [
        "ellipsis",
        True,
    ]
    for part in (prompt, reason, row(tab, "drops").locator(".number"), tab.locator("[data-label=After]")):
        box = part.bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= PHONE["width"]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
@pytest.mark.parametrize("report", [shop, mishaps, lambda: changed_suite()[1]], ids=["shop", "mishaps", "changes"])
def test_all_text_is_legible_and_fits(visit, report, scheme, width):
    tab = visit(report())
    tab.emulate_media(color_scheme=scheme)
    tab.set_viewport_size({"width": width, "height": 800})
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    tab.locator("#worst a").first.click()

    assert [text for ratio, text in tab.evaluate(CONTRASTS) if ratio < 4.5] == []
    red = int(tab.evaluate("getComputedStyle(document.body).backgroundColor")[4:].split(",")[0])
    assert (red < 128) == (scheme == "dark")
