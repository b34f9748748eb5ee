"""The pages in a real browser. EGOLOG_TEST_PICTURES names a folder to leave screenshots in."""

import os
import random
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import toys
from hubbing import Machine, live, viewed, worn_at

WIDTHS = {"desktop": 1200, "phone": 375}
UNRULY = '<img src=x onerror="document.title=1">&\'; DROP TABLE records; --' + "w" * 30
ROUTINE = {
    "making tea": ["kettle", "mug"],
    "taking pills": ["pill box", "glass"],
    "cooking": ["pan", "knife"],
    "reading": ["book"],
    "washing up": ["plate", "mug"],
}


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(params=WIDTHS)
def page(browser, request):
    """`page.look(name)` checks that the page fits its width, and that nothing has gone wrong."""
    page = browser.new_page(viewport={"width": WIDTHS[request.param], "height": 700})
    faults = []
    page.on(
        "console", lambda message: "Content Security" in message.text and faults.append(message)
    )
    page.on(
        "request",
        lambda sent: "//127.0.0.1:" in sent.url or sent.url[:5] == "data:" or faults.append(sent),
    )

    def look(name):
        if folder := os.environ.get("EGOLOG_TEST_PICTURES"):
            page.screenshot(path=Path(folder, f"{request.param}-{name}.png"), full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= WIDTHS[request.param], name
        assert (faults, page.locator("img").count()) == ([], 0)
        return page.inner_text("main")

    page.look, page.follow = look, lambda text: page.get_by_role("link", name=text).first.click()
    yield page
    page.close()


def synthetic_week():
    draw, spans = random.Random(0), []
    for day in (2, 3, 4, 6, 7):
        time = datetime.fromisoformat(f"2026-03-{day:02}T07:40+10:00")
        for state in [
            "watching",
            "dark",
            "watching",
            "unfamiliar",
            "watching",
            "paused",
            "watching",
        ]:
            seconds = draw.randint(7000, 11_000) if state == "watching" else draw.randint(900, 4000)
            spans.append(("coverage", state, time.isoformat(), seconds))
            for part in range(2 * (state == "watching")):
                start = time + timedelta(seconds=part * seconds // 2 + draw.randint(0, 900))
                activity, objects = draw.choice([*ROUTINE.items()])
                length = draw.randint(120, 2400)
                spans.append(("activity", activity, start.isoformat(), length, *objects))
                for place, name in enumerate(objects):
                    when = start + timedelta(seconds=5 + place * length // 2)
                    spans.append(("object", name, when.isoformat(), draw.randint(8, length // 3)))
            time += timedelta(seconds=seconds)
    return spans


def test_an_empty_hub(hub, page):
    page.goto(hub.address.partition("?")[0])
    assert "Sign in" in page.look("sign-in")
    page.get_by_label("Key").fill(hub("hub", "key", "reader").strip())
    page.keyboard.press("Enter")
    page.wait_for_selector("text=No diary has arrived")
    page.look("empty-home")
    for name in ("Devices", "Search", "Export"):
        page.follow(name)
        assert name in page.look(f"empty-{name.lower()}")
    for name in ("day", "week", "undated"):
        page.goto(page.url.rpartition("/")[0] + f"/{name}?who=nobody")
        assert "nobody" in page.look(f"empty-{name}")
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_selector("text=Sign in")


def test_reading_and_correcting_a_full_hub(hub, page):
    device, other = (
        hub.pair("a", "pi-1", "--wearer", "p01"),
        hub.pair("b", "pi-2", "--wearer", "p&'02"),
    )
    worn_at(device, *synthetic_week())
    live(device, ["mug", "kettle"])
    worn_at(
        other,
        ("object", UNRULY, "2026-03-02T08:00Z", 5),
        ("activity", "x", "2026-03-02T08:00Z", 5, UNRULY),
    )
    for machine in (device, other):
        machine("sync")
    page.goto(hub.address)
    assert "key" not in page.url
    page.look("home")
    page.follow("Devices")
    assert "pi-2" in page.look("devices")
    page.follow("p&'02")
    assert UNRULY in page.look("unruly-day")
    page.follow("DROP TABLE")
    assert UNRULY in page.look("unruly-event")
    page.follow("Week")
    assert UNRULY in page.look("unruly-week")

    page.follow("Wearers")
    page.follow("p01")
    assert "Saturday 7 March 2026" in page.look("day")
    first = page.locator(".events li").first
    first.get_by_role("button", name="Confirm").click()
    page.wait_for_selector("text=✓ checked")
    page.locator(".axis text:visible:not(:empty)").first.click()
    assert "Zoom out" in page.look("zoomed")
    page.locator(".events .object a").first.click()
    page.look("event")
    page.get_by_label("No, it was").fill("teapot")
    page.get_by_role("button", name="Relabel").click()
    page.wait_for_selector(".lane >> text=teapot")
    page.follow("Week")
    assert "–" in page.look("week")
    page.follow("teapot")
    page.look("search")
    page.follow("teapot")
    page.get_by_text("Nothing of the kind").click()
    page.get_by_role("button", name="Delete").click()
    page.wait_for_selector(".chart")
    assert "Deleted “teapot”" in page.look("day-after")
    assert "teapot" not in page.inner_text(".events")
    page.get_by_role("button", name="Undo").click()
    page.wait_for_selector(".lane >> text=teapot")

    page.follow("Undated")
    page.look("undated")
    page.follow("Boot")
    page.look("boot")
    page.get_by_label("Switched on at").fill("2026-03-10T09:00")
    page.get_by_label("Hours ahead").fill("10")
    page.get_by_role("button", name="Set the date").click()
    page.wait_for_selector("text=Tuesday 10 March")
    page.follow("Export")
    page.look("export")
    with page.expect_download() as download:
        page.get_by_role("button", name="Daily summary as CSV").click()
    assert download.value.path().read_text() == hub("hub", "export", "summary", "--wearer", "p01")


def test_view_opens_on_the_one_recording_and_plays_a_clip(toy, egolog_home, page):
    with viewed(Machine(egolog_home)) as address:
        page.goto(address)
        assert "The log is empty" in page.look("view-empty")
        toys.succeed("run", toy.model, toy.video)
        page.reload()
        assert "new.mp4" in page.look("view")
        page.locator(".events a", has_text="green").click()
        page.evaluate("document.querySelector('video').play()")
        assert 5 < page.evaluate("document.querySelector('video').duration") < 7
        page.look("clip")
