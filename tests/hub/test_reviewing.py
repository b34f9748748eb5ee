"""Correcting and exporting, through the pages of a real hub and of `egolog view`."""

import csv
import html
import io
import re
import time
from datetime import UTC, datetime
from xml.etree import ElementTree

import httpx
import numpy as np
import pytest

import toys
from egolog.log.live import LiveLog
from egolog.log.store import EventLog
from egolog.schema.edits import EditRequest
from egolog.schema.events import Event
from egolog.schema.requests import MakeEdit
from egolog.sources.files import read_frames
from egolog.util.digests import content_digest
from egolog_trainer.labels import read_labels
from egolog_trainer.labels.targets import label_targets
from hubbing import Machine, live, signed_in, viewed, worn_at
from logbook import KETTLE, MUG, TEA, log_run, spans
from wearing import Board, worn

YESTERDAY = time.time() - 86400


def link(client, label):
    """The fields that name the event of this label, as its link gives them."""
    page = client.get("/search", params={"words": label.upper()}).text
    return dict(httpx.URL(html.unescape(re.search(r'href="(/event[^"]+)', page)[1])).params)


def judge(client, name, action, **more):
    client.submit("/event", **link(client, name), action=action, **more).raise_for_status()


def test_corrections_on_the_hub_outlast_reruns_and_syncs_but_not_an_erasure(hub):
    device = hub.pair("a", "pi", "--wearer", "p01")
    with device.here():
        log_run(TEA, KETTLE, MUG)
    device("sync")
    with hub.client() as client:
        judge(client, "kettle", "relabel", label=" jug ")
        judge(client, "mug", "delete")
        judge(client, "making", "confirm")
    corrected = hub.events("id", "label", "objects", "corrected")
    assert [row[1:] for row in corrected] == [("making tea", ["jug"], 1), ("jug", [], 1)]
    wider = [
        Event(e.kind, e.label, e.start + 1, e.end + 1, 0.5, e.objects) for e in (TEA, KETTLE, MUG)
    ]
    for model, events in (("m2", (TEA, KETTLE, MUG)), ("m3", wider)):
        with device.here():
            log_run(*events, Event("object", "pan", 70, 80, 0.9), model=model)
        device("sync")
        hub("hub", "import", device.home / "log.sqlite")
        assert hub.events("id", "label", "objects", "corrected")[:-1] == corrected
    device("erase", "--all", "--yes")
    device("sync")
    assert b"jug" not in hub.stored_bytes()


def test_a_boot_is_dated_by_hand_on_the_hub_and_stays_so(hub):
    device = hub.pair("a", "pi", "--wearer", "p01")
    boot = live(device, ["mug"])
    device("sync")
    with hub.client() as client:
        assert boot[:8] in client.get("/undated?who=p01").text
        line = link(client, "mug")["line"]
        refused = client.submit("/date", line=line, began="2999-01-01T08:00", hours=0)
        assert (refused.status_code, "cannot have begun" in refused.text) == (400, True)
        page = client.submit("/date", line=line, began="2026-03-02T08:00", hours=5.75).text
        assert "Monday 2 March 2026" in page
    live(device, ["pan"], boot=boot, start=60)
    device("sync")
    starts = [start[:16] + start[-6:] for (start,) in hub.events("start")]
    assert starts == ["2026-03-02T08:00+05:45", "2026-03-02T08:01+05:45"]


def test_a_correction_holds_against_the_daemon_while_the_event_is_open(toy):
    with worn(Board(), toy.model) as daemon:
        daemon.wait(4.6)
        for row in toys.rows_of("events"):
            action = "relabel" if row["label"] == "red" else "delete"
            where = {"timeline_id": row["boot_id"], "event_id": row["id"]}
            daemon.handle(
                MakeEdit(EditRequest(action=action, label="crimson", author="a", **where))
            )
        daemon.wait(2)
    assert [label for label, *_ in spans()] == ["crimson"]


def test_corrections_export_as_labels_that_claim_nothing_else(toy, egolog_home, tmp_path):
    events = [
        Event("object", "red", 1, 5, 0.9),
        Event("object", "unreviewed", 4, 6, 0.9),
        Event("object", "false", 6, 7, 0.9),
        Event("object", "blue", 8, 11, 0.9),
        Event("activity", "lifting", 9, 12, 0.9),
    ]
    log_run(*events, source=toy.video, content=content_digest(toy.video))
    log_run(Event("object", "no footage", 1, 5, 0.9))
    with viewed(Machine(egolog_home)) as address, signed_in(address) as client:
        for label in ("red", "lifting", "no footage"):
            judge(client, label, "confirm")
        judge(client, "false", "delete")
        judge(client, "blue", "relabel", label="green")
        table = client.get("/api/corrections.csv").text
        clip = client.get("/clip", params=link(client, "green"))
        part = client.get("/clip", params=link(client, "green"), headers={"Range": "bytes=9-99"})
    assert table == toys.succeed("export", "corrections")
    (tmp_path / "corrections.csv").write_text(table)
    (recording,) = read_labels([tmp_path / "corrections.csv"])

    def taught(kind, labels):
        present, known = label_targets(recording, kind, labels, np.arange(12) + 0.5)
        names = ("".join(n[0] for n in np.compress(row, labels)) or "-" for row in present)
        return "".join(name if sure else "?" for name, sure in zip(names, known, strict=True))

    assert taught("object", ["red", "green"]) == "?rrr??-?ggg?"
    assert taught("activity", ["lifting"]) == "?????????lll"
    toys.succeed(
        "train",
        toy.labels,
        tmp_path / "corrections.csv",
        "-o",
        tmp_path / "m",
        "--preset",
        toy.recipe,
    )

    (tmp_path / "clip.mp4").write_bytes(clip.content)
    frames = list(read_frames(tmp_path / "clip.mp4"))
    assert frames[-1].time == pytest.approx(4.9, abs=0.15)
    assert frames[5].bgr(toys.SIZE)[48, 64].argmax() == 1  # the green square
    assert (part.status_code, part.content) == (206, clip.content[9:100])
    assert not list(egolog_home.rglob("*.mp4"))


def test_an_uploaded_clip_shows_its_event_and_exports_to_elan(hub, toy):
    device = hub.pair("a", "pi", "--wearer", "p01")
    with device.here(), worn(Board(YESTERDAY), toy.model, record="all") as daemon:
        daemon.wait(12)
    device("sync")
    with hub.client() as client:
        assert "No video" in client.get("/event", params=link(client, "green")).text
        device("sync", "--upload-clips")
        assert "<video" in client.get("/event", params=link(client, "green")).text
        assert client.get("/clip", params=link(client, "green")).content[4:8] == b"ftyp"
    (video,) = hub.home.rglob("*.mkv")
    root = ElementTree.fromstring(hub("hub", "export", "elan", video))
    times = {
        slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE")) for slot in root.iter("TIME_SLOT")
    }
    (red, _) = root.find("TIER[@TIER_ID='object']").iter("ALIGNABLE_ANNOTATION")
    found = red[0].text, times[red.get("TIME_SLOT_REF1")], times[red.get("TIME_SLOT_REF2")]
    assert found == pytest.approx(("red", 900, 4900), abs=600)


def test_overlapping_events_get_elan_tiers_of_their_own(toy):
    events = [
        Event("object", name, start, start + 4, 1) for start, name in enumerate(["<a>", "b\x01"])
    ]
    log_run(*events, source=toy.video, content=content_digest(toy.video))
    root = ElementTree.fromstring(toys.succeed("export", "elan", toy.video))
    tiers = {
        t.get("TIER_ID"): [v.text for v in t.iter("ANNOTATION_VALUE")] for t in root.iter("TIER")
    }
    assert tiers == {"coverage": ["watching"], "object": ["<a>"], "object 2": ["b\\x01"]}


def test_the_api_gives_what_the_commands_give_and_needs_a_key(hub):
    for wearer in ("p01", "p02"):
        device = hub.pair(wearer, wearer, "--wearer", wearer)
        worn_at(
            device,
            ("object", "=1+1", "2026-03-02T08:00Z", 5),
            ("coverage", "watching", "2026-03-02T08:00Z", 9),
        )
        device("sync")
    device_token = re.search(r'"token":"(\w+)', (device.home / "hub.json").read_text())[1]
    key, base = hub("hub", "key", "analysis").strip(), f"https://127.0.0.1:{hub.port}"
    with httpx.Client(base_url=base, verify=False, trust_env=False) as client:

        def get(path, key=key):
            return client.get(path, headers={"Authorization": f"Bearer {key}"})

        for name, words in {"events": [], "coverage": [], "summary": ["export"]}.items():
            for ending in ("csv", "jsonl"):
                printed = hub("hub", *words, name, "--format", ending, "--wearer", "p02")
                assert get(f"/api/{name}.{ending}?wearer=p02&since=").text == printed
        rows = list(csv.DictReader(io.StringIO(get("/api/summary.csv").text)))
        assert [(row["wearer"], row["label"]) for row in rows] == [
            ("p01", "'=1+1"),
            ("p02", "'=1+1"),
        ]
        assert get("/api/events.csv?label=' OR 1 --").text.count("\n") == 1
        for path in (
            "/api/events.csv?since=soon",
            "/api/events.xls",
            "/day?who=p01&date=0001-01-01",
        ):
            assert get(path).status_code == 400
        for path in ("/event?line=x&id=y", "/timeline?line=99", "/clip?line=1&id=1", "/docs"):
            assert get(path).status_code == 404
        assert key.encode() not in hub.stored_bytes()
        hub("hub", "key", "analysis", "--revoke")
        for path in (
            "/",
            "/?key=x",
            "/day?who=p01",
            "/devices",
            "/clip",
            "/api/events.csv",
            "/api/elan",
        ):
            for given in (key, device_token, "x"):
                assert (get(path, given).status_code, "=1+1" in get(path, given).text) == (
                    401,
                    False,
                )


def test_a_change_needs_the_forms_token(hub):
    device = hub.pair("a")
    live(device, ["mug"], YESTERDAY)
    device("sync")
    with hub.client() as client:
        fields = link(client, "mug") | {"action": "delete"}
        for token in ("", "wrong", "é"):
            assert client.post("/event", data=fields | {"token": token}).status_code == 403
        assert client.submit("/event", **fields, label="x" * 50_000).status_code == 413
        assert (
            client.submit("/event", **fields | {"action": "relabel"}, label=" ").status_code == 400
        )
        assert hub.events("label") == [("mug",)]
        done = client.submit("/event", **fields, back="//elsewhere.invalid/")
        assert done.url.params["date"] == str(datetime.fromtimestamp(YESTERDAY).date())


def test_an_event_confirmed_on_the_hub_grows_and_is_dated_with_its_file(hub):
    device = hub.pair("a")
    with device.here():
        log_run(KETTLE, MUG)
        boot = live(device, ["pills"], YESTERDAY)
    device("sync")
    with hub.client() as client:
        for label in ("pills", "kettle"):
            judge(client, label, "confirm")
        judge(client, "mug", "relabel", label="Kettle")
    with device.here():
        log_run(KETTLE, start=datetime(2025, 3, 1, tzinfo=UTC), clock="manual")
        with EventLog.open_for_writing() as log:
            (pills,) = (r for r in log.writer.records(boot) if r.label == "pills")
            LiveLog(log.writer, boot).write([pills.moved(0, 900)], 900)
    device("sync")
    found = hub.events("label", "duration_s", "corrected", "clock")
    assert found == [("kettle", 10, 1, "manual")] * 2 + [("pills", 900, 1, "ntp")]
