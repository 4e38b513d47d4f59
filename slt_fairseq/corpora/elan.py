"""ELAN's .eaf files as labels."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from slt_fairseq.common.errors import InputError, first_line, located, require_extra
from slt_fairseq.common.files import require_small_enough
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.locator import ClipLocator
from slt_fairseq.features.frames import Span


class _Annotation(NamedTuple):
    start_ms: int
    end_ms: int
    text: str


def read_elan(
    path: Path, text_tier: str, gloss_tiers: Sequence[str], locator: ClipLocator
) -> list[Clip]:
    with located(path):
        document = _open(path)
        recording, origin = _media(document, path, locator)
        sentences = _annotations(document, text_tier)
        glosses = _merge_hands([_annotations(document, tier) for tier in gloss_tiers])
        signer = document.get_parameters_for_tier(text_tier).get("PARTICIPANT") or ""
    clips = []
    for number, (start, end, text) in enumerate(sentences, 1):
        with located(place := f"{path}, tier {text_tier} at {start / 1000:g} s"):
            span = Span((start + origin) / 1000, (end + origin) / 1000)
        inside = [
            gloss.text for gloss in glosses if start <= (gloss.start_ms + gloss.end_ms) / 2 < end
        ]
        gloss = " ".join("_".join(name.split()) for name in inside)  # one annotation is one sign
        clips.append(Clip(place, f"{path.stem}/{number}", text, recording, span, gloss, signer))
    return clips


def _open(path: Path) -> Any:
    pympi = require_extra("pympi", "annotations")
    require_small_enough(path)
    try:
        return pympi.Eaf(str(path.resolve()), suppress_version_warning=True)
    except Exception as error:  # pympi raises plain exceptions
        raise InputError(f"this is not a whole ELAN file ({first_line(error)})") from None


def _media(document: Any, path: Path, locator: ClipLocator) -> tuple[Path, int]:
    """The first linked recording that can be found, and the time in it at which the annotations start."""
    linked = [
        media
        for media in document.media_descriptors
        if not media.get("MIME_TYPE", "").startswith("audio")
    ]
    names = []
    for media in linked:
        urls = [
            unquote(media.get(key) or "").replace("\\", "/").removeprefix("file:")
            for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL")
        ]
        names.append(PurePosixPath(urls[1] or urls[0]).stem)
        places = [
            locator.find(names[-1]),
            *(path.parent / url.replace("///", "/") for url in urls if url),
        ]
        if found := next((place for place in places if place is not None and place.exists()), None):
            return found, int(media.get("TIME_ORIGIN") or 0)
    # Without linked video, the recording is named after the sound or the file itself.
    media = (linked or document.media_descriptors or [{}])[0]
    sound = PurePosixPath(unquote(media.get("MEDIA_URL") or path.name)).stem
    return locator.locate(*names, path.stem, sound), int(media.get("TIME_ORIGIN") or 0)


def _annotations(document: Any, tier: str) -> list[_Annotation]:
    """Those with text, in order. A dependent annotation has the times of what it depends on."""
    if tier not in document.tiers:
        raise InputError(f"there is no tier {tier!r}, only {', '.join(map(repr, document.tiers))}.")
    aligned, dependent = document.tiers[tier][:2]
    texts = {name: entry[2] for name, entry in aligned.items()} | {
        name: entry[1] for name, entry in dependent.items()
    }
    found = [
        _Annotation(*_times(document, name), text.strip())
        for name, text in texts.items()
        if text.strip()
    ]
    return sorted(found, key=lambda annotation: annotation.start_ms)


def _times(document: Any, name: str) -> tuple[int, int]:
    for _ in document.tiers:  # pympi's own walk fails below a time-aligned dependent tier
        aligned, dependent = document.tiers.get(document.annotations.get(name), ({}, {}))[:2]
        if name in aligned:
            return _slot_time(document, aligned, aligned[name][0], 0), _slot_time(
                document, aligned, aligned[name][1], 1
            )
        name = dependent.get(name, [name])[0]
    raise InputError(f"the annotation {name} depends on none with times.")


def _slot_time(document: Any, aligned: dict[str, Any], slot: str, side: int) -> int:
    """A subdivision's inner boundaries may have no time, and then take the nearest outer one."""
    for _ in range(len(aligned) + 1):
        if document.timeslots.get(slot) is not None:
            return int(document.timeslots[slot])
        slot = next((entry[side] for entry in aligned.values() if entry[1 - side] == slot), slot)
    raise InputError(f"the time slot {slot} has no time.")


def _merge_hands(tiers: Sequence[list[_Annotation]]) -> list[_Annotation]:
    """One sequence, in which a sign that is written on both hands' tiers counts once."""
    merged: list[_Annotation] = []
    for tier in tiers:
        earlier = list(merged)
        merged += [
            sign
            for sign in tier
            if not any(
                sign.text == o.text and sign.start_ms < o.end_ms and o.start_ms < sign.end_ms
                for o in earlier
            )
        ]
    return sorted(merged, key=lambda annotation: annotation.start_ms)
