"""A recording's events and coverage as an ELAN annotation file (EAF 3.0)."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from egolog.schema.records import Record
from egolog.util.tables import printable
from egolog_hub.diaries.base import VideoFile

_TYPE = "default-lt"
_SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}

_Annotation = tuple[int, int, str]  # milliseconds, and a label


def elan_document(records: Iterable[Record], video: VideoFile) -> bytes:
    """Return the file for records in order. Each kind has a tier, and more where events overlap."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    root = Element("ANNOTATION_DOCUMENT", _SCHEMA, AUTHOR="", DATE=now, FORMAT="3.0", VERSION="3.0")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    SubElement(
        header,
        "MEDIA_DESCRIPTOR",
        MEDIA_URL=video.path.absolute().as_uri(),
        RELATIVE_MEDIA_URL=f"./{printable(video.path.name)}",
        MIME_TYPE="video/mp4" if video.path.suffix.lower() == ".mp4" else "video/*",
    )
    tiers, order = _tiers(records, video), SubElement(root, "TIME_ORDER")
    times = sorted(
        (annotation[side], name, place, side)
        for name, annotations in tiers.items()
        for place, annotation in enumerate(annotations)
        for side in (0, 1)
    )
    slots = {time[1:]: f"ts{number}" for number, time in enumerate(times, 1)}
    for time in times:
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slots[time[1:]], TIME_VALUE=str(time[0]))
    numbers = itertools.count(1)
    for name, annotations in sorted(tiers.items()):
        tier = SubElement(root, "TIER", LINGUISTIC_TYPE_REF=_TYPE, TIER_ID=name)
        for place, (_, _, label) in enumerate(annotations):
            ends = {f"TIME_SLOT_REF{side + 1}": slots[name, place, side] for side in (0, 1)}
            aligned = SubElement(
                SubElement(tier, "ANNOTATION"),
                "ALIGNABLE_ANNOTATION",
                {"ANNOTATION_ID": f"a{next(numbers)}", **ends},
            )
            SubElement(aligned, "ANNOTATION_VALUE").text = printable(label)
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=_TYPE, TIME_ALIGNABLE="true")
    indent(root)
    return bytes(tostring(root, "UTF-8", xml_declaration=True))


def _tiers(records: Iterable[Record], video: VideoFile) -> dict[str, list[_Annotation]]:
    """Share the records out among tiers, since annotations on one tier must not overlap."""
    tiers: dict[str, list[_Annotation]] = defaultdict(list)
    for record in records:
        inside = max(record.span[0], video.start), min(record.span[1], video.end)
        start, end = (round(1000 * (time - video.start)) for time in inside)
        if start < end:
            names = itertools.chain(
                [record.kind], (f"{record.kind} {n}" for n in itertools.count(2))
            )
            free = next(name for name in names if not tiers[name] or tiers[name][-1][1] <= start)
            tiers[free].append((start, end, record.label))
    return tiers
