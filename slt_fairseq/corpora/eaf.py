"""One ELAN file: its tiers, their annotations and its cameras."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from slt_fairseq.common.errors import InputError, first_line, require_extra
from slt_fairseq.common.files import require_small_enough

_SOUND_ENDINGS = (".wav", ".mp3", ".flac", ".m4a", ".aac", ".aif", ".aiff")


class Annotation(NamedTuple):
    start_ms: int
    end_ms: int
    text: str


@dataclass(frozen=True)
class Medium:
    """A linked recording."""

    name: str  # without folders or an ending
    links: tuple[Path, ...]  # where the file says that it lies, the likelier first
    origin_ms: int  # the time in it at which the annotations start
    is_sound: bool


class ElanFile:
    def __init__(self, path: Path) -> None:
        pympi = require_extra("pympi", "annotations")
        require_small_enough(path)
        try:
            self._document = pympi.Eaf(str(path.resolve()), suppress_version_warning=True)
        except KeyError as error:
            attribute = str(error.args[0]).rpartition("}")[2]  # without its XML namespace
            raise InputError(
                f"this is not a whole ELAN file, since it lacks {attribute}. "
                "Open it in ELAN and save it again."
            ) from None
        except Exception as error:  # pympi raises plain exceptions
            raise InputError(f"this is not a whole ELAN file ({first_line(error)}).") from None
        self.path = path
        self.tiers: list[str] = list(self._document.tiers)

    def participant(self, tier: str) -> str:
        return (self._document.get_parameters_for_tier(tier).get("PARTICIPANT") or "").strip()

    def ancestors(self, tier: str) -> list[str]:
        """The tiers that this one depends on."""
        found: list[str] = []
        for _ in self.tiers:
            tier = self._document.get_parameters_for_tier(tier).get("PARENT_REF")
            if tier not in self.tiers:
                break
            found.append(tier)
        return found

    def is_empty(self, tier: str) -> bool:
        return not self._texts(tier)

    def annotations(self, tier: str) -> list[Annotation]:
        """Those with text, in order. A dependent annotation has the times of its parent."""
        found = [Annotation(*self._times(name), text) for name, text in self._texts(tier).items()]
        return sorted(found, key=lambda annotation: annotation.start_ms)

    def _texts(self, tier: str) -> dict[str, str]:
        aligned, dependent = self._document.tiers[tier][:2]
        texts = {name: entry[2] for name, entry in aligned.items()}
        texts |= {name: entry[1] for name, entry in dependent.items()}
        return {name: text.strip() for name, text in texts.items() if text and text.strip()}

    def _times(self, name: str) -> tuple[int, int]:
        for _ in self.tiers:  # pympi's own walk fails below a time-aligned dependent tier
            tier = self._document.annotations.get(name)
            if tier is None:
                break
            aligned, dependent = self._document.tiers[tier][:2]
            if name in aligned:
                start, end = aligned[name][:2]
                earlier, later = self._neighbouring_slots[tier]
                return self._slot_time(start, earlier), self._slot_time(end, later)
            name = dependent[name][0]
        raise InputError(f"the annotation {name} depends on none with times.")

    @cached_property
    def _neighbouring_slots(self) -> dict[str, tuple[dict[str, str], dict[str, str]]]:
        """For each tier, the time slot before each slot, and the one after it."""
        neighbours = {}
        for tier in self.tiers:
            slots = [entry[:2] for entry in self._document.tiers[tier][0].values()]
            earlier = {end: start for start, end in slots}
            neighbours[tier] = (earlier, dict(slots))
        return neighbours

    def _slot_time(self, slot: str, outward: dict[str, str]) -> int:
        """A subdivision's inner boundaries may have no time, and take the nearest outer one."""
        for _ in range(len(outward) + 1):
            time = self._document.timeslots.get(slot)
            if time is not None:
                return int(time)
            slot = outward.get(slot, slot)
        raise InputError(f"the time slot {slot} has no time.")

    @cached_property
    def media(self) -> list[Medium]:
        return [self._medium(descriptor) for descriptor in self._document.media_descriptors]

    def _medium(self, descriptor: dict[str, Any]) -> Medium:
        urls = [descriptor.get("RELATIVE_MEDIA_URL"), descriptor.get("MEDIA_URL")]
        paths = [_url_path(url) for url in urls if url]
        file = PurePosixPath(paths[-1] if paths else "")
        is_sound = (descriptor.get("MIME_TYPE") or "").startswith("audio")
        return Medium(
            file.stem,
            tuple(self.path.parent / path for path in paths),
            int(descriptor.get("TIME_ORIGIN") or 0),
            is_sound or file.suffix.lower() in _SOUND_ENDINGS,
        )


def _url_path(url: str) -> str:
    return unquote(url).replace("\\", "/").removeprefix("file:").replace("///", "/")
