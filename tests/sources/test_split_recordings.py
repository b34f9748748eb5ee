import pytest

from egolog.errors import EgologError
from egolog.log.videos import video_name
from egolog.schema.boots import Boot
from egolog.sources import video
from egolog.sources.split_recordings import RecordingPart, find_split_recording
from sources.filming import clip

BOOT, OTHER_BOOT = Boot("4161da34" + "0" * 24, 1), Boot("b" * 32, 2)


def segment(folder, number, start, boot=BOOT, count=20):
    return clip(folder / video_name(number, boot, start), count)


@pytest.mark.parametrize(
    "names",
    [
        ["GOPR0007.MP4", "GP010007.MP4", "GP020007.MP4"],
        ["GH010007.MP4", "GH020007.MP4", "GH030007.MP4"],
        ["gx010007.mp4", "gx020007.mp4", "GX030007.MP4"],
    ],
)
def test_chapters_join_from_any_of_them(tmp_path, names):
    paths = [clip(tmp_path / name, n) for name, n in zip(names, (12, 7, 3), strict=True)]
    other = clip(tmp_path / names[1].replace("7", "8"))
    for path in paths:
        assert find_split_recording(path).parts == tuple(
            map(RecordingPart, paths, (0, 1.2, 1.9), (1.2, 0.7, 0.3))
        )
        assert not find_split_recording(path).lacks_a_chapter
    assert find_split_recording(other).paths == (other,)


@pytest.mark.parametrize("content", [None, b"a chapter whose index was never written"])
def test_a_lost_chapter_ends_the_reel(tmp_path, content):
    paths = [tmp_path / f"GH0{n}0001.MP4" for n in range(1, 5)]
    for path in (paths[0], *paths[2:]):
        clip(path)
    if content:
        paths[1].write_bytes(content)
    assert find_split_recording(paths[0]).paths == (paths[0],)
    assert find_split_recording(paths[3]).paths == tuple(paths[2:])
    assert find_split_recording(paths[3]).lacks_a_chapter
    with pytest.raises(EgologError, match="GH020001"):
        _ = find_split_recording(paths[1]).parts


def test_a_cut_chapter_does_not_pull_the_next_one_forward(tmp_path):
    first = clip(tmp_path / "GH010001.MP4", 60, muxer={"movflags": "faststart"})
    first.write_bytes(first.read_bytes()[:-300])
    cut, second = find_split_recording(clip(tmp_path / "GH020001.MP4")).parts
    assert cut.duration < 5.9
    assert second.offset == 6


def test_segments_keep_their_true_offsets_and_a_gap_or_a_reboot_parts_them(tmp_path):
    paths = [segment(tmp_path, n, start) for n, start in enumerate((8, 10, 12.5, 17, 19))]
    rebooted = segment(tmp_path, 5, 21, OTHER_BOOT)
    assert find_split_recording(paths[1]).parts == tuple(
        map(RecordingPart, paths[:3], (0, 2, 4.5), (2, 2, 2))
    )
    assert find_split_recording(paths[3]).paths == tuple(paths[3:])
    assert find_split_recording(rebooted).paths == (rebooted,)
    later = segment(tmp_path, 6, 21)
    assert find_split_recording(paths[3]).paths == (*paths[3:], later)


def test_each_segment_is_opened_once_and_an_ordinary_file_never(tmp_path, monkeypatch):
    segments = [segment(tmp_path, n, n, count=10) for n in range(6)]
    ordinary = [clip(tmp_path / name) for name in ("00001.mp4", "00002.mp4", "GH010001 2.mp4")]
    opened, real = [], video.open_video
    monkeypatch.setattr(video, "open_video", lambda path: opened.append(path) or real(path))
    assert {find_split_recording(path).paths for path in segments} == {tuple(segments)}
    assert [find_split_recording(path).paths for path in ordinary] == [(path,) for path in ordinary]
    assert opened == segments
    assert find_split_recording(ordinary[0]).parts == (RecordingPart(ordinary[0], 0, 0.5),)
