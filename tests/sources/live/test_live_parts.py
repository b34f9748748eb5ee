"""Test the queue of packets, the clocks and the scalers that all cameras share."""

from itertools import pairwise
from types import SimpleNamespace

import av
import numpy as np
import pytest

from egolog.sources.live import scalers, timing
from egolog.sources.live.camera import Packet, StreamFormat
from egolog.sources.live.packets import PacketQueue


@pytest.mark.parametrize("seed", range(5))
def test_a_queue_is_bounded_and_every_gap_ends_at_a_keyframe(seed):
    random, queue, given = np.random.default_rng(seed), PacketQueue(), []
    for second in range(500):
        queue.add(Packet(b"", second, random.random() < 0.2, StreamFormat(1, 0, 1)))
        if random.random() < 0.1:
            drained = queue.drain()
            assert len(drained) <= 11
            given += drained
    before = [-2, *(packet.time for packet in given)]
    resumed = [
        packet for packet, last in zip(given, before, strict=False) if packet.time > last + 1
    ]
    assert 1 < len(resumed) < len(given) / 2
    assert all(packet.keyframe for packet in resumed)


@pytest.mark.parametrize(
    ("stamp", "expected"),
    [(99.9, 699.9), (699.9, 699.9), (0, 700), (1.8e9, 700)],
    ids=["monotonic", "boottime", "none", "wall"],
)
def test_stamps_reach_the_boot_clock_after_a_suspend(monkeypatch, stamp, expected):
    monkeypatch.setattr(timing, "boot_time", lambda: 700.0)
    monkeypatch.setattr(timing, "time", SimpleNamespace(monotonic=lambda: 100.0))
    assert timing.SensorClock().time_of(stamp) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("source_rate", [10, 15, 20, 25, 29.97, 30, 60])
def test_thinning_gives_the_rate_and_is_not_taken_for_loss(source_rate):
    times = np.arange(20 * source_rate) / source_rate
    times += np.random.default_rng(0).uniform(-0.002, 0.002, len(times))
    kept, rate = list(filter(timing.RateLimiter(15).keeps, times)), min(source_rate, 15)
    assert len(kept) == pytest.approx(20 * rate, abs=1)
    assert not any(timing.frames_missed(a, b, 1 / rate) for a, b in pairwise(kept))


def test_alternating_sizes_keep_their_scalers_and_change_no_pixel(card, monkeypatch):
    real, made = scalers.VideoReformatter, []
    monkeypatch.setattr(scalers, "VideoReformatter", lambda: made.append(real()) or made[-1])
    picture, shared = (
        av.VideoFrame.from_ndarray(card.draw((128, 96)), "bgr24"),
        scalers.ScalerCache(),
    )
    for size in [(64, 48), (40, 30)] * 3:
        ours, alone = (s.reformat(picture, *size, format="gray") for s in (shared, real()))
        np.testing.assert_array_equal(ours.to_ndarray(), alone.to_ndarray())
    assert len(made) == 2
