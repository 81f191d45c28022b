"""The rater page in Chromium, against a real server. All raters are simulated."""

import csv
import itertools
import re
from contextlib import closing

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from db.models import State
from human_eval.admin_auth import admin_token
from human_eval.creation import Source, create_study
from human_eval.export import export_study
from human_eval.preview import preview_link
from human_eval.raters import invite, list_raters
from human_eval.results import load_results
from human_eval.settings import Settings
from human_eval.storage import open_database
from human_eval.studies import problems, progress, rater_link, set_state
from human_eval.tasks import Task
from tests.human_eval.support import SimulatedRater, jpeg, make_study, served, write_lines

# What is left of a 1366x768 screen under the browser's bars and the system's.
LAPTOP = {"viewport": {"width": 1366, "height": 625}}
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True, "color_scheme": "dark"}
MARKUP = "<img src=x onerror=alert(1)></script>&amp;"
_numbers = itertools.count()


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with closing(open_database(home, f"sqlite:///{home}/studies.sqlite3")) as database:
        yield database


@pytest.fixture(scope="module")
def address(browser, database):
    with served(database.home) as (_, address):
        yield address


@pytest.fixture
def new_study(database, tmp_path):
    return lambda *tasks, **options: make_study(database, tmp_path, tasks, name=f"s{next(_numbers)}", **options)


@pytest.fixture
def open_page(browser, address):
    """Open a link in a fresh browser, which must meet no script error, other host or cookie on the way."""
    contexts, faults = [], []

    def open_(link, device=LAPTOP, script=""):
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.add_init_script(script)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.goto(link)
        return page

    yield open_
    for context in contexts:
        faults += context.cookies()
        context.close()
    assert faults == []


def agree(page):
    page.get_by_role("button", name="I agree").press("Enter")


def at(page, count):
    expect(page.locator("#count")).to_have_text(count)
    expect(page.locator("#frame img")).to_be_visible()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def ends(page, title):
    expect(page.get_by_role("heading", name=title)).to_be_visible()


def accessible(page):
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()


def fits(page, height=True):
    root = page.evaluate("(({scrollWidth: w, scrollHeight: h}) => [w, h])(document.documentElement)")
    assert root[0] <= page.viewport_size["width"]
    assert not height or root[1] <= page.viewport_size["height"]


def exported(database, study, folder):
    export_study(load_results(database, study.name), folder / "export", None)
    with (folder / "export/judgements.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_rater_who_always_prefers_one_system_is_recorded_so(database, address, new_study, open_page, tmp_path):
    study = new_study(*Task, images=4, settings={"codes": {"completed": "PAID"}})
    page = open_page(f"{rater_link(study, address)}?PROLIFIC_PID=p1&STUDY_ID=st&SESSION_ID=se")
    agree(page)
    first_on_screen, checked = {}, set()
    for number in range(1, 13):
        at(page, f"Item {number} of 12")
        captions = page.locator(".caption p").all_inner_texts()
        beta_first = "moving" in captions[0]
        if len(captions) == 2:
            first_on_screen[f"photo{captions[0][-2]}.jpg"] = "sys-beta" if beta_first else "sys-alpha"
            expect(page.locator("#word")).to_have_text(f"Word: thing{captions[0][-2]} (a sort of thing)")
            press(page, *("1a" if beta_first else "2b"))
        else:
            press(page, "1" if beta_first else "4")
        if len(captions) not in checked:
            checked.add(len(captions))
            fits(page)
            accessible(page)
        press(page, "Enter")
    ends(page, "All done")
    accessible(page)
    expect(page.get_by_role("link")).to_have_attribute("href", "https://app.prolific.com/submissions/complete?cc=PAID")
    page.reload()
    expect(page.locator("#code")).to_have_text("PAID")

    rows = exported(database, study, tmp_path)
    pairs = [row for row in rows if row["task"] != "quality"]
    assert [row["winner"] for row in pairs] == ["sys-beta"] * 8
    assert {row["image"]: row["system"] for row in pairs} == first_on_screen
    assert sorted(first_on_screen.values()) == ["sys-alpha"] * 2 + ["sys-beta"] * 2
    ratings = sorted((row["system"], row["answer"]) for row in rows if row["task"] == "quality")
    assert ratings == [("sys-alpha", "embarrassing")] * 4 + [("sys-beta", "excellent")] * 4
    assert [rater.external_id for rater in list_raters(database, study.name)] == ["p1"]


def test_the_page_is_light_and_preloads_the_next_image(address, new_study, open_page):
    page = open_page(rater_link(new_study("image-description"), address))
    expect(page.locator("#consent")).to_be_visible()
    accessible(page)
    images = itertools.count(1)
    with page.expect_response(lambda reply: reply.url.endswith(".jpg") and next(images) == 2) as preloaded:
        agree(page)
    entries = page.evaluate("performance.getEntries().map((one) => [one.name, one.decodedBodySize ?? 0])")
    assert 10_000 < sum(size for name, size in entries if not name.endswith(".jpg")) < 60_000
    at(page, "Item 1 of 4")
    press(page, "a", "Enter")
    at(page, "Item 2 of 4")
    assert page.locator("#frame img").evaluate("image => image.src") == preloaded.value.url


def test_an_answer_outlasts_a_dropped_network_a_lost_reply_and_a_reload(database, address, new_study, open_page):
    study = new_study("image-description")
    page = open_page(rater_link(study, address))
    agree(page)
    at(page, "Item 1 of 4")
    press(page, "Enter")
    expect(page.locator("#hint")).to_contain_text("Choose an answer")
    page.context.set_offline(True)
    press(page, "b", "Enter")
    expect(page.get_by_role("alert")).to_contain_text("Your answer is kept")
    expect(page.get_by_label("Caption B")).to_be_checked()
    accessible(page)
    page.context.set_offline(False)
    at(page, "Item 2 of 4")
    expect(page.get_by_role("alert")).to_be_hidden()

    page.route("**/answer", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "a", "Enter")
    at(page, "Item 3 of 4")
    press(page, "b")
    page.reload()
    at(page, "Item 3 of 4")
    expect(page.get_by_label("Caption B")).to_be_checked()
    assert (progress(database, study.name).judgements, progress(database, study.name).raters) == (2, 1)


def test_an_image_that_does_not_load_cannot_be_judged_but_can_be_reported(database, address, new_study, open_page):
    study = new_study("quality")
    page = open_page(rater_link(study, address))
    page.route("**/*.jpg", lambda route: route.abort(), times=1)
    agree(page)
    expect(page.locator("#frame")).to_contain_text("did not load")
    press(page, "1", "Enter")
    expect(page.locator("#hint")).to_contain_text("Wait for the image")
    press(page, "p", "Space", "Tab")
    page.keyboard.type("a grey 1 pixel box")
    accessible(page)
    press(page, "Enter")
    at(page, "Item 1 of 8")
    assert [problem.report for problem in problems(database, study.name)] == ["Does not load: a grey 1 pixel box"]
    assert progress(database, study.name).judgements == 0


def test_on_a_phone_with_practice_and_markup_in_every_text(database, address, open_page, tmp_path):
    (tmp_path / "a.jpg").write_bytes(jpeg(1, (300, 900)))
    described = {"object": MARKUP, "meaning": MARKUP}
    lines = [{"image": "a.jpg", "system": name, "caption": MARKUP + name * 90, **described} for name in "ab"]
    practice = {"image": str(tmp_path / "a.jpg"), "captions": ["a", "b"], "feedback": MARKUP, **described}
    settings = Settings(
        **dict.fromkeys(["title", "instructions", "consent"], MARKUP),
        codes={"completed": MARKUP},
        practice=[practice | {"answers": {"word-incorporation": ["both", "neither"]}}],
    )
    source = Source(write_lines(tmp_path / "c.jsonl", lines))
    study = create_study(database, "markup", source, ["word-incorporation"], None, settings).study
    page = open_page(rater_link(study, address), PHONE)
    expect(page.locator("#consent")).to_have_text(MARKUP)
    page.get_by_role("button", name="I agree").tap()
    at(page, "Practice 1 of 1")
    page.get_by_text("Caption A").tap()
    page.get_by_role("button", name="Check").tap()
    expect(page.locator("#feedback")).to_have_text(f"Not quite: see the ticks above. {MARKUP}")
    expect(page.locator(".option.right")).to_contain_text(["Both equally well", "Neither does well"])
    accessible(page)
    page.get_by_role("button", name="Continue").tap()
    at(page, "Item 1 of 1")
    expect(page.locator(".caption p").first).to_contain_text(MARKUP)
    fits(page, height=False)
    page.get_by_role("button", name="Instructions").tap()
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 1
    page.get_by_role("button", name="Back").tap()
    page.get_by_text("Neither does well").tap()
    page.get_by_role("button", name="Next").tap()
    expect(page.locator("#code")).to_have_text(MARKUP)


def test_waiting_goes_on_by_itself_and_the_other_endings_are_told(database, address, new_study, open_page):
    study = new_study("quality", images=1, systems=1, raters_per_item=1, settings={"codes": {"no_consent": "NO"}})
    link, holder = rater_link(study, address), SimulatedRater(database, study, "holder")
    held = holder.next()
    page = open_page(link)
    page.clock.install()
    agree(page)
    ends(page, "Please wait")
    set_state(database, study.name, State.PAUSED)
    page.clock.fast_forward(15_000)
    ends(page, "paused")
    set_state(database, study.name, State.OPEN)
    holder.do("report", held.assignment, "Other")
    page.clock.fast_forward(15_000)
    at(page, "Item 1 of 1")
    press(page, "2", "Enter")
    ends(page, "All done")

    page.goto(f"{link}?rater=late")
    page.get_by_role("button", name="No, thanks").click()
    expect(page.locator("#code")).to_have_text("NO")
    page.reload()
    agree(page)
    ends(page, "full")
    page.goto(link[:-1])
    expect(page.locator("#end-text")).to_contain_text("no study at this link")


def test_invitations_and_a_preview(database, address, new_study, open_page):
    study = new_study("image-description", images=1, settings={"invitation_only": True})
    page = open_page(rater_link(study, address))
    ends(page, "incomplete")
    for link, ending in [
        (preview_link(study, address), "End of the preview"),
        (invite(database, study.name, ["Ada"], address)["Ada"], "All done"),
    ]:
        assert progress(database, study.name).raters == 0
        page.goto(link)
        agree(page)
        at(page, "Item 1 of 1")
        press(page, "a", "Enter")
        ends(page, ending)
    assert [(rater.invited_as, rater.answered) for rater in list_raters(database, study.name)] == [("Ada", 1)]


def test_without_storage_and_with_an_unfilled_placeholder_a_reload_resumes(database, address, new_study, open_page):
    study = new_study("image-description")
    forbid = "Object.defineProperty(window, 'localStorage', {get() { throw new Error('denied') }})"
    page = open_page(rater_link(study, address) + "?PROLIFIC_PID={{%PROLIFIC_PID%}}", script=forbid)
    agree(page)
    at(page, "Item 1 of 4")
    press(page, "a", "Enter")
    at(page, "Item 2 of 4")
    page.reload()
    agree(page)
    at(page, "Item 2 of 4")
    (rater,) = list_raters(database, study.name)
    assert re.fullmatch("[0-9a-f]{32}", rater.external_id)


def test_signing_in(database, address, open_page):
    page = open_page(f"{address}/admin")
    page.get_by_label("Admin token").fill("wrong")
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    accessible(page)
    page.get_by_label("Admin token").fill(admin_token(database.home))
    press(page, "Enter")
    expect(page).to_have_url(f"{address}/admin")
    page.context.clear_cookies()
