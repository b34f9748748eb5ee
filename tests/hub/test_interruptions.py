"""Real processes, killed and cut off at random points of a sync."""

import os
import random
import socket
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress

from msgspec.structs import replace

from egolog.log.erasure import erase_timelines
from egolog.log.store import EventLog
from egolog.schema.sync import Invitation
from hubbing import Machine, live, served
from logbook import EGOLOG

POINTS = int(os.environ.get("EGOLOG_TEST_INTERRUPTIONS", 4))


class Relay:
    """Passes a connection on to the hub. After `countdown` pieces of data, it calls `strike`."""

    def __init__(self, hub):
        self.hub, self.countdown, self.strike, self.pieces = hub, -1, None, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while near := self.listener.accept()[0]:
                try:
                    far = socket.create_connection(("127.0.0.1", self.hub.port))
                except OSError:
                    near.close()
                    continue
                for ends in ((near, far), (far, near)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self.pump, args=ends, daemon=True).start()

    def pump(self, source, target):
        with suppress(OSError):
            while data := source.recv(1 << 20):
                self.pieces += 1
                self.countdown -= 1
                if self.countdown == 0:
                    self.strike(lambda data=data: target.sendall(data))
                    break
                target.sendall(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()


def test_hub_and_device_agree_exactly_whatever_is_killed_or_cut(tmp_path):
    draw, struck, device = random.Random(0), Counter(), Machine(tmp_path / "device")
    with served(tmp_path / "hub") as hub:
        relay = Relay(hub)
        invitation = Invitation.from_code(hub.code("pi", "--wearer", "p01"))
        device("pair", replace(invitation, port=relay.listener.getsockname()[1]).as_code())
        boots = [live(device, ["mug"] * 300, time.time() - 400 * 86400)]
        relay.pieces = 0
        device("sync")
        pieces = relay.pieces
        while struck.total() < POINTS:
            origin = time.time() - 300 * 86400 + 9999 * len(boots)
            boots.append(
                live(device, draw.choices(["mug", "pan"], k=300), draw.choice([origin, None]))
            )
            with device.here(), EventLog.open_for_writing() as log, log.writer.transaction():
                span = (start := draw.uniform(0, 3000)), start + 99
                erase_timelines(log.writer, [(draw.choice(boots), span)])
            victim, wait = (
                ("device", "hub", "connection")[struck.total() % 3],
                draw.uniform(0, 0.03),
            )
            process = subprocess.Popen([*EGOLOG, "sync"], env=device.env, stdout=-3, stderr=-3)
            done = threading.Event()

            def strike(pass_on, victim=victim, wait=wait, process=process, done=done):
                """The data may first be passed on, so that the blow falls in the work it causes."""
                with suppress(OSError):
                    if wait > 0.005:
                        pass_on()
                        time.sleep(wait - 0.005)
                if victim == "hub":
                    hub.kill()
                if victim == "device":
                    process.kill()
                done.set()

            relay.strike, relay.countdown = strike, draw.randint(1, pieces)
            process.wait()
            if relay.countdown <= 0:
                done.wait()
                struck[victim] += 1
            relay.countdown = -1
            if hub.process.poll() is not None:
                hub.start()
        device("sync")
        assert hub.diary() == device.diary()
        assert len(hub.diary()) > 250 * len(boots)
        before = hub.dump()
        for _ in range(POINTS // 2):
            device("sync")
        assert hub.dump() == before
        relay.listener.close()
    print(dict(struck), len(before), "rows")


def test_a_restarted_hub_listens_where_it_did(tmp_path):
    def first_line(*options):
        words, env = [*EGOLOG, "hub", "serve", *options], Machine(tmp_path / "hub").env
        with subprocess.Popen(words, env=env, stdout=subprocess.PIPE, text=True) as process:
            line = process.stdout.readline()
            process.kill()
        return line

    first = first_line("--host", "127.0.0.2", "--port", "0")
    assert "https://127.0.0.2:" in first
    assert first_line() == first
