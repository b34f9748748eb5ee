"""The three guides, on tiny synthetic footage. Each test ends with no command left unrun."""

import html
import json
import re
import time
from itertools import islice

import httpx
import pytest

import toys
from egolog import load_model
from egolog.sources.files import duration
from hubbing import signed_in
from wearing import wait_for

SMALL = {"--preset standard": "--preset small.toml"}
TOY_LABELS = {"red", "green", "sliding", "lifting"}
LAP_S = 0.5


def status(machine):
    return json.loads(machine("status", "--json"))


def test_a_study(follow, toy):
    guide = follow("guide-study.md", SMALL | {"--host 0.0.0.0": "--host 127.0.0.1 --port 0"})
    hub, wearable = guide.machine("workstation"), guide.machine("wearable")
    assert "2 files in 2 groups" in guide.run("labels")
    assert "object_map" in guide.run("evaluate")
    assert "sliding" in (guide.folder / "report.html").read_text("utf-8")
    guide.run("train")

    server = guide.start("hub serve")
    assert "listens" in server.stdout.readline()
    address = server.stdout.readline().split()[-1]
    guide.changes["egolog pair CODE"] = guide.run("hub invite").strip()
    assert "Paired as pi-1" in guide.run("pair")
    guide.run("hub deploy")

    guide.write_settings(wearable, f'camera = "loop:{toy.video}"')
    assert "no model" in guide.start("daemon").stderr.readline()
    assert "installed" in guide.run("sync")
    wait_for(lambda: any(e["duration_s"] > 2 for e in wearable.rows("events", "--kind", "object")))
    guide.run("pause")
    guide.run("sync")
    first = load_model(guide.folder / "study.safetensors")
    assert re.search(f"pi-1 +p01 .* paused +{first.digest[:12]}", guide.run("hub devices"))

    with signed_in(address) as browser:
        seen = hub.rows("hub", "events", "--kind", "object")
        page = browser.get("/day", params={"who": "p01"}).text
        for event in seen:
            link = html.unescape(re.search(f'href="(/event[^"]+{event["id"]})"', page)[1])
            assert "<video" in browser.get(link).text
            fields = dict(httpx.URL(link).params)
            browser.submit("/event", **fields, action="relabel", label="tin").raise_for_status()
    guide.run("hub export corrections")
    guide.run("train")
    second = load_model(guide.folder / "study-2.safetensors")
    assert {figures.label for figures in second.figures} == TOY_LABELS | {"tin"}
    guide.run("hub deploy")

    guide.run("hub export summary")
    days = [row for row in guide.table("days.csv") if row["label"] == "tin"]
    assert {row["wearer"] for row in days} == {"p01"}
    assert sum(int(row["count"] or 0) for row in days) == len(seen)
    guide.run("hub events")
    assert ("tin", "1") in [(row["label"], row["corrected"]) for row in guide.table("events.csv")]
    guide.run("hub backup")
    assert b"tin" in (guide.folder / "study.backup").read_bytes()
    assert guide.lines == []


def test_teaching_it_at_home(follow, tmp_path):
    camera = tmp_path / "camera.mp4"

    def show(colour):
        """The stand-in camera opens its file anew on each lap."""
        script = [(0, LAP_S, colour, "sliding")]
        toys.write_video(tmp_path / "next.mp4", toys.frames(script, seconds=LAP_S)).replace(camera)
        time.sleep(LAP_S)

    changes = {
        "camera:0": f"loop:{camera}",
        "~/.local/share/egolog": "computer",
        "teach mug": "teach mug --for 1s",
        "--last 2m": "--last 1h",  # however slow the machine
    }
    guide = follow("guide-maker.md", SMALL | changes)
    computer = guide.machine()
    guide.write_settings(computer)
    show("red")
    assert "no model" in guide.start("daemon").stderr.readline()

    teaching = guide.start("teach")

    def answer(question, scene, reply):
        asked = ""
        while question not in asked:
            asked += teaching.stderr.read(1) or pytest.fail(asked)
        show(scene)
        print(reply, end="", file=teaching.stdin, flush=True)

    for _ in range(3):
        answer("in view", "red", "\ny\n")
        answer("empty hands", None, "\ny\n")  # the toy wall counts as blurred, so it asks
    answer("Walk 1", None, "\ny\n")
    assert "Kept 7 takes" in teaching.communicate("n\n")[0]
    assert re.search(r"object +mug +3 ", guide.run("train"))

    show("red")
    assert "installed" in guide.run("install")
    wait_for(lambda: computer.rows("events"))
    assert "watching" in guide.run("status")
    watching = guide.start("watch")
    assert any("began   object mug" in line for line in islice(watching.stdout, 30))
    watching.kill()
    assert "mug" in guide.run("events")
    with signed_in(guide.start("view").stdout.readline().split()[-1]) as browser:
        assert "mug" in browser.get("/").text

    guide.run("pause")
    assert not status(computer)["camera_on"]
    assert "NOT erased: 7 training takes" in guide.run("erase")
    assert computer.rows("events") == []
    guide.run("resume")
    wait_for(lambda: status(computer)["camera_on"])
    assert guide.lines == []


def test_comparing_methods(follow, tmp_path):
    guide = follow("guide-research.md", SMALL)
    script = toys.SCRIPT[:1]
    toys.write_video(tmp_path / "test.mp4", toys.frames(script, seed=9, seconds=6))
    toys.write_table(tmp_path / "test.csv", [("test.mp4", *span) for span in toys.spans(script)])
    assert "2 files in 2 groups" in guide.run("labels")
    assert "cross-validated in 2 folds" in guide.run("evaluate")
    assert "sliding" in (tmp_path / "report.html").read_text("utf-8")

    guide.run("evaluate")
    variants = json.loads((tmp_path / "sweep.json").read_text("utf-8"))["variants"]
    assert [variant["settings"]["pools.focus.floor"] for variant in variants] == [0.05, 0.2]
    assert all(variant["figures"]["object_map"] > 0.8 for variant in variants)
    guide.run("train")
    assert load_model(tmp_path / "best.safetensors").recipe.pools["focus"].floor == 0.2
    assert re.search(r"object_f1@50 +1\.000", guide.run("evaluate"))

    guide.run("explain")
    assert duration(tmp_path / "explained.mp4") == pytest.approx(6, abs=0.5)
    guide.run("predict")
    assert {row["label"] for row in guide.table("scores.csv")} == TOY_LABELS
    guide.run("run")
    guide.run("events")
    assert sorted(row["label"] for row in guide.table("events.csv")) == ["red", "sliding"]
    assert guide.lines == []
