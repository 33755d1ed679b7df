"""ELAN's annotation format (.eaf): XML, with times in whole milliseconds."""

import io
import mimetypes
import re
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from cedtool.core.errors import InputError
from cedtool.core.paths import relative_to
from cedtool.io.formats.annotations import Media, Sheet, Span, Track, lanes, read_document

MOST_DEPTH = 32  # the schema needs five levels

# The participant of a tier of this type is a recording's name.
_RECORDING_TYPE = "cedtool-recording"
_SECONDS_PER_UNIT = {"milliseconds": 0.001, "PAL-frames": 1 / 25, "NTSC-frames": 1001 / 30000}
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_MEND = "Open it in ELAN and save it again, or use its backup."

Times = dict[Element, tuple[float, float]]  # not by id: scripts write files that repeat ids


def read_eaf(path: Path) -> list[Sheet]:
    """One sheet, or one per recording for the tiers that we wrote."""
    root = _parse(path)
    header = root.find("HEADER")
    units = "milliseconds" if header is None else header.get("TIME_UNITS", "milliseconds")
    if units not in _SECONDS_PER_UNIT:
        raise InputError(f"{path}: its time unit {units[:40]!r} is not one of ELAN's. {_MEND}")
    step_s = _SECONDS_PER_UNIT[units]
    media = tuple(
        Media(
            link.get("RELATIVE_MEDIA_URL") or link.get("MEDIA_URL", ""),
            -step_s * _number(link.get("TIME_ORIGIN", "0"), path),
        )
        for link in root.iterfind("HEADER/MEDIA_DESCRIPTOR")
    )
    times = _aligned_times(root, path)
    aligned = set(times)
    _inherit_times(root, times)

    sheets: dict[str, Sheet] = {}
    for tier in root.iterfind("TIER"):
        name, subject = tier.get("TIER_ID", ""), tier.get("PARTICIPANT", "")
        is_ours = tier.get("LINGUISTIC_TYPE_REF") == _RECORDING_TYPE
        recording = subject if is_ours else ""
        if recording not in sheets:
            zero_s = media[0].zero_s if media and not is_ours else 0.0
            sheets[recording] = Sheet(recording=recording, media=media, zero_s=zero_s)
        for annotation in tier.iterfind("ANNOTATION/*"):
            if annotation not in times:
                continue
            label = annotation.findtext("ANNOTATION_VALUE", "").strip() or name
            start, end = times[annotation]
            span = Span(label, start * step_s, end * step_s, subject, name)
            if annotation in aligned:
                key = annotation.get("ANNOTATION_ID", "")
                sheets[recording].add(span, f"{path}, annotation {key[:40]}")
            elif start < end:
                sheets[recording].dependent.append(span)
    return list(sheets.values())


def _parse(path: Path) -> Element:
    depth = 0
    events = iterparse(io.BytesIO(read_document(path)), ("start", "end"), forbid_dtd=True)
    try:
        for event, _ in events:
            depth += 1 if event == "start" else -1
            if depth > MOST_DEPTH:
                break
    except DefusedXmlException:
        raise InputError(
            f"{path}: it declares a DTD or entities, which ELAN never writes and which are not "
            "read. Delete its DOCTYPE."
        ) from None
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: the XML is truncated or damaged ({error}). {_MEND}") from None
    if depth:
        raise InputError(f"{path}: the XML is nested over {MOST_DEPTH} levels deep. {_MEND}")
    root: Element = events.root
    if root.tag != "ANNOTATION_DOCUMENT":
        raise InputError(f"{path}: this XML is not an ELAN document. Give an .eaf file.")
    return root


def _number(text: str, path: Path) -> float:
    if not re.fullmatch(r"\s*-?[0-9]{1,15}(\.[0-9]*)?\s*", text):
        raise InputError(f"{path}: {text[:40]!r} is not a time. {_MEND}")
    return float(text)


def _aligned_times(root: Element, path: Path) -> Times:
    """The start and end of each annotation that has time slots.

    Slots with no value divide the time between their neighbours on the tier evenly, as in ELAN.
    """
    slots = {
        slot.get("TIME_SLOT_ID", ""): _number(value, path) if value else None
        for slot in root.iterfind("TIME_ORDER/TIME_SLOT")
        for value in [slot.get("TIME_VALUE")]
    }
    times: Times = {}
    for tier in root.iterfind("TIER"):
        annotations = tier.findall("ANNOTATION/ALIGNABLE_ANNOTATION")
        order = [one.get(f"TIME_SLOT_REF{side}", "") for one in annotations for side in (1, 2)]
        chain = list(dict.fromkeys(order))
        known = {i: value for i, slot in enumerate(chain) if (value := slots.get(slot)) is not None}
        if chain and not (known and all(slot in slots for slot in chain)):
            raise InputError(
                f"{path}: tier {tier.get('TIER_ID', '')!r} refers to times that the file lacks. "
                + _MEND
            )
        if len(known) < len(chain):
            spread = np.interp(range(len(chain)), list(known), list(known.values()))
            slots.update(zip(chain, spread.tolist(), strict=True))
        for annotation, first, last in zip(annotations, order[::2], order[1::2], strict=True):
            times[annotation] = (slots[first] or 0.0, slots[last] or 0.0)
    return times


def _inherit_times(root: Element, times: Times) -> None:
    """Add the annotations that refer to another. Those of one tier share its time evenly."""
    children: dict[str, dict[int, list[Element]]] = defaultdict(lambda: defaultdict(list))
    for index, tier in enumerate(root.iterfind("TIER")):
        for annotation in tier.iterfind("ANNOTATION/REF_ANNOTATION"):
            children[annotation.get("ANNOTATION_REF", "")][index].append(annotation)
    waiting = list(times)
    while waiting:
        start, end = times[parent := waiting.pop()]
        for siblings in children.pop(parent.get("ANNOTATION_ID", ""), {}).values():
            share = (end - start) / len(siblings)
            for position, child in enumerate(siblings):
                times[child] = (start + position * share, start + (position + 1) * share)
            waiting += siblings


def eaf_bytes(tracks: list[Track], output: Path) -> bytes:
    """An EAF 3.0 document with a tier per recording, and further ones where marks overlap."""
    root = Element(
        "ANNOTATION_DOCUMENT",
        {
            "AUTHOR": "cedtool",
            "DATE": "1970-01-01T00:00:00+00:00",  # required; a fixed one keeps runs identical
            "FORMAT": "3.0",
            "VERSION": "3.0",
            "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
            "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
        },
    )
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    for media in dict.fromkeys(track.media for track in tracks if track.media):
        SubElement(header, "MEDIA_DESCRIPTOR", _link(media, output))
    order = SubElement(root, "TIME_ORDER")
    slots: list[tuple[int, Element, str]] = []
    taken = {track.recording for track in tracks}
    for track in tracks:
        starts = [round(mark.start_s * 1000) for mark in track.marks]
        spans = [
            (start, max(round(mark.end_s * 1000), start + 1))
            for start, mark in zip(starts, track.marks, strict=True)
        ]
        lane_of = lanes(spans, may_touch=True)
        tiers = [
            SubElement(
                root,
                "TIER",
                LINGUISTIC_TYPE_REF=_RECORDING_TYPE,
                PARTICIPANT=track.recording,
                TIER_ID=_free_name(track.recording, lane, taken),
            )
            for lane in range(max(lane_of, default=0) + 1)
        ]
        for (start, end), lane, mark in sorted(zip(spans, lane_of, track.marks, strict=True)):
            holder = SubElement(tiers[lane], "ANNOTATION")
            key = f"a{len(slots) // 2 + 1}"
            annotation = SubElement(holder, "ALIGNABLE_ANNOTATION", ANNOTATION_ID=key)
            SubElement(annotation, "ANNOTATION_VALUE").text = mark.label
            slots += [(start, annotation, "TIME_SLOT_REF1"), (end, annotation, "TIME_SLOT_REF2")]
    for number, (time, annotation, role) in enumerate(sorted(slots, key=lambda slot: slot[0]), 1):
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(time))
        annotation.set(role, f"ts{number}")
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(slots) // 2)
    SubElement(
        root,
        "LINGUISTIC_TYPE",
        GRAPHIC_REFERENCES="false",
        LINGUISTIC_TYPE_ID=_RECORDING_TYPE,
        TIME_ALIGNABLE="true",
    )
    indent(root, "    ")
    text = _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()


def _free_name(recording: str, lane: int, taken: set[str]) -> str:
    if not lane:
        return recording
    name = f"{recording} ({lane + 1})"
    while name in taken:
        name += "'"
    taken.add(name)
    return name


def _link(media: Path, output: Path) -> dict[str, str]:
    """ELAN takes both links as plain paths, and the relative one if the absolute one fails.

    So the absolute one can escape what would break it as a URL, as long as there is the other.
    """
    absolute, relative = media.absolute().as_posix(), relative_to(media, output.absolute().parent)
    kind = "audio/x-wav" if media.suffix.lower() == ".wav" else mimetypes.guess_type(media)[0]
    url = "file:" + (absolute if absolute.startswith("//") else f"///{absolute.lstrip('/')}")
    link = {"MEDIA_URL": url, "MIME_TYPE": kind or "video/*"}
    if Path(relative).is_absolute():  # on another drive
        return link
    return link | {
        "MEDIA_URL": re.sub("[%#?]", lambda mark: quote(mark[0]), url),
        "RELATIVE_MEDIA_URL": relative if relative.startswith("../") else f"./{relative}",
    }
