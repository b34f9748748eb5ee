"""ELAN annotation files (.eaf)."""

import graphlib
import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from egolog.errors import EgologError
from egolog.sources.files import is_video
from egolog.util.intervals import Interval
from egolog_trainer.labels.formats.label_file import LabelFile
from egolog_trainer.labels.rows import LabelRow

_COVERAGE = re.compile(r"coverage( \d+)?")  # the tiers of that name in egolog's own export
_SCHEME = re.compile(r"^file:(//[^/]*(?=/)(?<![A-Za-z]:)|//|/(?=\.))?")


def rows(file: LabelFile) -> Iterator[LabelRow]:
    try:
        root = fromstring(file.data)
        if root.tag != "ANNOTATION_DOCUMENT":
            raise ValueError(f"its root is {root.tag}")
        yield from _rows(file, root)
    except DefusedXmlException:
        raise EgologError(
            f"{file.path}: it declares XML entities, which are not expanded; save it from ELAN"
        ) from None
    except (ParseError, LookupError, ValueError, OverflowError) as error:
        raise EgologError(f"{file.path}: not an ELAN file, or a damaged one ({error})") from None


def _rows(file: LabelFile, root: Element) -> Iterator[LabelRow]:
    video, origin = _video(file, root)
    spans = _spans(root)
    for tier in root.iterfind("TIER"):
        name = tier.attrib["TIER_ID"]
        where = f"{file.path}, tier {name}"
        if file.options.kind_of(name) == "skip" and not _COVERAGE.fullmatch(name):
            continue
        for annotation in tier.iterfind("ANNOTATION/*"):
            label = annotation.findtext("ANNOTATION_VALUE", "").strip()
            if (span := spans.get(annotation.attrib["ANNOTATION_ID"])) is None:
                raise EgologError(f"{where}: {label!r} has no time; align it, or skip the tier")
            times = (span[0] + origin) / 1000, (span[1] + origin) / 1000
            place = f"{where} at {span[0] / 1000:.3f} s"
            if not _COVERAGE.fullmatch(name):
                yield LabelRow(place, video, "unknown", label, times=times, tier=name)
                continue
            yield LabelRow(place, video, "reviewed", "", times=times, tier=name)
            if label != "watching":  # the model was not looking, so this time is unknown
                yield LabelRow(place, video, "ignored", "", times=times, tier=name)


def _video(file: LabelFile, root: Element) -> tuple[Path, int]:
    """Return the first linked video, and the millisecond in it at which ELAN's clock is 0."""
    media = root.findall("HEADER/MEDIA_DESCRIPTOR")
    videos = [
        each
        for each in media
        if each.get("MIME_TYPE", "").startswith("video") or is_video(Path(each.attrib["MEDIA_URL"]))
    ]
    chosen = [*videos, *media, Element("", MEDIA_URL=file.path.name)][0]
    urls = [url for key in ("MEDIA_URL", "RELATIVE_MEDIA_URL") if (url := chosen.get(key))]
    # ELAN leaves spaces and accents as they are; other programs escape them.
    names = [_SCHEME.sub("", spelt) for url in urls for spelt in (url, unquote(url))]
    if not videos:  # the sound, or the file itself, is usually named after the video
        names = [PurePosixPath(name).with_suffix(".mp4").as_posix() for name in names]
    video = file.find(*names or [""], any_ending=not videos)
    if len(videos) > 1:
        logging.getLogger("egolog").warning(
            f"{file.path}: it links {len(videos)} videos; using the first, {video.name}"
        )
    return video, int(chosen.get("TIME_ORIGIN", 0))


def _spans(root: Element) -> dict[str, Interval]:
    """Return each annotation's start and end in milliseconds, by its id.

    Annotations without times of their own divide their parent's time equally.
    """
    slots = {
        slot.attrib["TIME_SLOT_ID"]: float(slot.attrib["TIME_VALUE"])
        for slot in root.iterfind("TIME_ORDER/TIME_SLOT[@TIME_VALUE]")
    }
    tiers = {tier.attrib["TIER_ID"]: tier for tier in root.iterfind("TIER")}
    parents = {name: {tier.get("PARENT_REF", "")} & tiers.keys() for name, tier in tiers.items()}
    spans: dict[str, Interval] = {}
    for name in graphlib.TopologicalSorter(parents).static_order():
        aligned = {
            each.attrib["ANNOTATION_ID"]: (
                each.attrib["TIME_SLOT_REF1"],
                each.attrib["TIME_SLOT_REF2"],
            )
            for each in tiers[name].iterfind("ANNOTATION/ALIGNABLE_ANNOTATION")
        }
        _fill_slots(slots, dict(aligned.values()))
        spans |= {
            key: (slots[a], slots[b]) for key, (a, b) in aligned.items() if {a, b} <= slots.keys()
        }
        _share_out(spans, tiers[name].findall("ANNOTATION/REF_ANNOTATION"))
    return spans


def _fill_slots(slots: dict[str, float], following: dict[str, str]) -> None:
    """Space unaligned slots evenly between the aligned ones on either side."""
    for first in [slot for slot in following if slot in slots]:
        run = [following.pop(first)]
        while run[-1] not in slots and run[-1] in following:
            run.append(following.pop(run[-1]))
        if run[-1] in slots:
            step = (slots[run[-1]] - slots[first]) / len(run)
            slots |= {slot: slots[first] + n * step for n, slot in enumerate(run[:-1], 1)}


def _share_out(spans: dict[str, Interval], references: list[Element]) -> None:
    children: dict[str, dict[str | None, str]] = defaultdict(dict)  # each by the one before it
    for each in references:
        siblings = children[each.attrib["ANNOTATION_REF"]]
        siblings[each.get("PREVIOUS_ANNOTATION")] = each.attrib["ANNOTATION_ID"]
    for parent in children.keys() & spans.keys():
        (start, end), siblings = spans[parent], children[parent]
        step, child = (end - start) / len(siblings), None
        while (child := siblings.pop(child, None)) is not None:
            spans[child] = start, start + step
            start += step
