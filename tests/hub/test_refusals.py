import json
import socket
import ssl
import time

import httpx
import msgspec
import pytest
from msgspec.structs import replace

from egolog.schema.sync import PREFIX, Invitation
from hubbing import Machine, live

CALLER = {"secret": "abc", "board": ""}
RECORD = {"id": "0" * 32, "revision": 1, "kind": "object", "label": "mug", "model": "m"}
RECORD |= {"boot_id": "b", "boot_start": 1, "boot_end": 2}
UPLOAD = {"size": 1, "sha256": "0" * 64}
NAME = "000001_undated_00000000_1.mkv"


def token_of(device):
    return json.loads((device.home / "hub.json").read_text())["token"]


def post(hub, name, token, content):
    content = content if isinstance(content, bytes) else json.dumps(content)
    address, headers = (
        f"https://127.0.0.1:{hub.port}{PREFIX}/{name}",
        {"Authorization": f"Bearer {token}"},
    )
    return httpx.post(address, content=content, headers=headers, verify=False, trust_env=False)


def batch(*records, **changes):
    return {"caller": CALLER, "receipt": 1, "changes": {"records": [RECORD, *records], **changes}}


def test_a_code_works_once_expires_and_is_not_stored(hub):
    done = hub.cli("hub", "invite", "pi")
    (line,) = done.stdout.splitlines()
    assert "no other device can reach it" in done.stderr
    first, second = Machine(hub.home.with_name("a")), Machine(hub.home.with_name("b"))
    assert "whole code" in first.refusal("pair", line.split()[-1][:-9])
    first(*line.split()[1:])
    assert "was used" in second.refusal(*line.split()[1:])
    for secret in (token_of(first).encode(), Invitation.from_code(line.split()[-1]).secret):
        assert secret not in hub.stored_bytes()
    code = hub.code("pi", "--expires", "0.01s")
    time.sleep(0.02)
    assert "expired" in second.refusal("pair", code)
    assert "not paired" in second.refusal("sync")
    assert [p for m in (hub, first) for p in m.home.rglob("*") if p.stat().st_mode & 0o077] == []


def test_nothing_is_sent_to_a_hub_with_another_certificate(hub):
    wrong = replace(Invitation.from_code(hub.code("pi")), fingerprint=bytes(32))
    assert "not the hub that gave" in Machine(hub.home.with_name("a")).refusal(
        "pair", wrong.as_code()
    )
    assert hub.devices() == {}


def test_a_revoked_device_is_refused_and_loses_nothing(hub):
    device = hub.pair("a")
    live(device, ["mug"])
    hub("hub", "revoke", "pi")
    assert "revoked" in device.refusal("sync")
    assert hub.events("label") == []
    hub.pair("a")("sync")
    assert hub.events("label", "device") == [("mug", "pi")]


def test_a_token_cannot_touch_another_devices_records(hub):
    device, other = hub.pair("a", "a"), hub.pair("b", "b")
    boot = live(device, ["mug"])
    device("sync")
    (mug,) = hub.rows("hub", "events")
    changes = {
        "records": [RECORD | {"id": mug["id"], "revision": 9, "boot_id": boot, "device": "a"}],
        "tombstones": [{"id": mug["id"], "reason": "erased"}],
        "erasures": [{"timeline": boot, "start": 0, "end": 99}],
    }
    assert post(hub, "batch", token_of(other), batch(**changes)).status_code == 200
    assert hub.rows("hub", "events") == [mug]


def test_malformed_and_unauthenticated_requests_store_nothing(hub):
    token = token_of(hub.pair("a"))
    before = hub.dump()
    chunks = [
        {"caller": CALLER, "upload": UPLOAD | {"path": path}, "offset": 0, "data": "AA=="}
        for path in (["..", NAME], ["video", "..", NAME], ["video", "notes.txt"], ["hub", NAME])
    ]
    for name, given, content, status in [
        ("batch", "wrong", batch(), 401),
        ("time", "é".encode().hex(), b"null", 401),
        ("other", token, b"null", 404),
        ("join", "none", b"{", 400),
        ("batch", token, b"\xff" * 9, 400),
        ("batch", token, b'{"x":' + b"[" * 100_000, 400),
        ("batch", token, batch(*[RECORD] * 2000), 400),
        ("batch", token, batch(RECORD | {"kind": "other"}), 400),
        *(("chunk", token, chunk, 400) for chunk in chunks),
    ]:
        response = post(hub, name, given, content)
        assert (response.status_code, bool(response.json()["detail"])) == (status, True), content
    assert hub.dump() == before
    assert post(hub, "batch", token, msgspec.json.encode(batch())).status_code == 200


def test_a_record_that_makes_no_sense_is_left_out_and_blocks_nothing(hub):
    token = token_of(hub.pair("a"))
    faults = [
        {"boot_end": 0},
        {"boot_end": None},
        {"id": "x"},
        {"revision": 2**70},
        {"content": "c"},
        {"unix_start": 1e9, "unix_end": 1e9},
    ]
    mended = [{"label": "x" * 2000}, {"unix_start": 1e18, "unix_end": 1e18, "utc_offset": 0}]
    records = (RECORD | {"id": f"{n:032}"} | f for n, f in enumerate(faults + mended, 1))
    assert post(hub, "batch", token, batch(*records)).status_code == 200
    found = sorted((label[:3], len(label), start) for label, start in hub.events("label", "start"))
    assert found == [("mug", 3, None), ("mug", 3, None), ("xxx", 99, None)]
    assert "6 malformed rows left out" in hub.devices()["pi"]["problems"]


@pytest.mark.parametrize(
    ("header", "status"),
    [("Content-Length: 9999999999", b"413"), ("Transfer-Encoding: chunked", b"411")],
)
def test_an_oversized_request_is_refused_before_it_is_read(hub, header, status):
    head = f"POST {PREFIX}/batch HTTP/1.1\r\nHost: h\r\n{header}\r\n"
    head += f"Authorization: Bearer {token_of(hub.pair('a'))}\r\n\r\n"
    context = ssl._create_unverified_context()
    with context.wrap_socket(socket.create_connection(("127.0.0.1", hub.port), 20)) as connection:
        connection.sendall(head.encode())
        assert connection.recv(99).split()[1] == status
