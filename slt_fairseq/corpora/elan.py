"""ELAN's .eaf files as labels: a text tier for each signer, with its camera and its glosses."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import accumulate
from pathlib import Path

from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.flags import cli_option
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.eaf import Annotation, ElanFile, Medium
from slt_fairseq.corpora.formats import LabelFormat, Reading, register_label_format
from slt_fairseq.features.frames import Span


@register_label_format("elan")
@dataclass
class ElanFormat(LabelFormat):
    summary = "ELAN's .eaf files"
    example = (
        '*.eaf --text-tier "Text A" --text-tier "Text B" --tier-camera "Text A=_a" '
        '--tier-camera "Text B=_b" --out data'
    )
    clips_lie_beside = True

    text_tier: Sequence[str] = cli_option(
        (), "the tier of the translations; once for each signer", "TIER", action="append"
    )
    gloss_tiers: Sequence[str] = cli_option(
        (),
        "one, or one for each hand. Each goes with the text tier of its participant, "
        "or is given as TEXT_TIER=TIER",
        "TIER",
        nargs="+",
    )
    tier_camera: Sequence[str] = cli_option(
        (),
        "the linked video that shows a tier's signer, by the end of its name or a pattern with *. "
        "TIER may be a participant, and is left out if all tiers have one camera",
        "[TIER=]NAME",
        action="append",
    )

    def __post_init__(self) -> None:
        self._text_tiers = list(dict.fromkeys(self.text_tier))
        self._gloss_tiers = [self._owner_and_tier(given) for given in self.gloss_tiers]
        self._seen: dict[str, None] = {}  # the tiers of all files, in order
        self._participants: set[str] = set()
        self._unused: dict[str, None] = {}
        self._first_file: Path | None = None
        self._without_text: list[Path] = []

    def _owner_and_tier(self, given: str) -> tuple[str | None, str]:
        owner, _, tier = given.partition("=")
        return (owner, tier) if tier and owner in self._text_tiers else (None, given)

    def read(self, path: Path, reading: Reading) -> Iterator[Clip]:
        file = None
        with reading.findings.row(str(path)):
            file = ElanFile(path)
        if file is None:
            return
        self._take_stock(file, reading)
        tiers = [tier for tier in self._text_tiers if tier in file.tiers]
        if not tiers:
            self._without_text.append(path)
            return
        with located(path):
            hands = self._gloss_tiers_by_owner(file, tiers)
            tiers = [tier for tier in tiers if not file.is_empty(tier)]
            cameras = {tier: self._camera(file, tier, reading) for tier in tiers}
            _note_shared_cameras(file, cameras, reading)
            for tier in tiers:
                yield from self._clips(file, tier, hands[tier], cameras[tier], reading)

    def _take_stock(self, file: ElanFile, reading: Reading) -> None:
        self._first_file = self._first_file or file.path
        self._seen |= dict.fromkeys(file.tiers)
        self._participants.update(map(file.participant, file.tiers))
        for tier in file.tiers:
            if tier not in self._wanted and not file.is_empty(tier):
                self._unused[tier] = None
        absent = [tier for tier in self._wanted if tier not in file.tiers]
        if absent:
            reading.findings.notice(f"{file.path} has no tier {_listed(absent)}.")

    @property
    def _wanted(self) -> list[str]:
        return [*self._text_tiers, *(tier for _, tier in self._gloss_tiers)]

    def finish(self, reading: Reading) -> None:
        if self._first_file is None:
            return
        if not self._text_tiers:
            raise InputError(
                "--text-tier is needed: the tier that holds the translations. "
                f"The files have {_listed(list(self._seen))}."
            )
        for tier in self._wanted:
            if tier not in self._seen:
                raise InputError(
                    f"{self._first_file}: there is no tier {tier!r} here or in any other file, "
                    f"only {_listed(list(self._seen))}."
                )
        for given in self.tier_camera:
            owner = given.rpartition("=")[0]
            if owner and owner not in {*self._text_tiers, *self._participants}:
                raise InputError(
                    f"--tier-camera {given}: {owner!r} is no text tier or participant."
                )
        for path in self._without_text:
            reading.findings.bad_row(f"{path}: the file has none of the text tiers.")
        if self._unused:
            reading.findings.notice(f"unused tiers: {', '.join(self._unused)}.")

    def _gloss_tiers_by_owner(self, file: ElanFile, tiers: list[str]) -> dict[str, list[str]]:
        hands = defaultdict(list)
        for owner, tier in self._gloss_tiers:
            if tier in file.tiers and not file.is_empty(tier):
                owners = [owner] if owner else self._owners(file, tier, tiers)
                for text_tier in owners:
                    hands[text_tier].append(tier)
        return hands

    def _owners(self, file: ElanFile, gloss_tier: str, tiers: list[str]) -> list[str]:
        """The text tiers of the signer whose glosses these are."""
        parents = [tier for tier in tiers if tier in file.ancestors(gloss_tier)]
        if parents:
            return parents
        signer = file.participant(gloss_tier)
        same_signer = [tier for tier in tiers if signer and file.participant(tier) == signer]
        if same_signer:
            return same_signer
        is_someone_else = bool(signer) and all(map(file.participant, tiers))
        if len(self._text_tiers) == 1 and not is_someone_else:
            return tiers
        if is_someone_else and len(tiers) < len(self._text_tiers):
            return []  # the file lacks this signer's text tier, which has been reported
        raise InputError(
            f"the gloss tier {gloss_tier!r} (participant {signer or 'not named'}) has the "
            f"participant of no text tier. Say whose it is: "
            f"--gloss-tiers '{tiers[0]}={gloss_tier}'."
        )

    def _camera(self, file: ElanFile, tier: str, reading: Reading) -> list[Medium]:
        """The links to the video that shows this tier's signer. Empty if no video is linked."""
        if not reading.needs_clips:
            return []
        videos = [medium for medium in file.media if not medium.is_sound]
        names = list(dict.fromkeys(medium.name for medium in videos))
        patterns = self._patterns(tier, file.participant(tier))
        if patterns:
            names = _matching(names, patterns, tier)
        if len(names) > 1:
            raise InputError(
                f"the file links the cameras {', '.join(names)}, and does not say which shows the "
                f"signer of the tier {tier!r}. Name it, or the end of its name: "
                f"--tier-camera '{tier}=NAME'."
            )
        return [medium for medium in videos if medium.name in names]

    def _patterns(self, tier: str, participant: str) -> list[str]:
        """What --tier-camera says of this tier, or else of its participant, or else of all."""
        pairs = [given.rpartition("=") for given in self.tier_camera]
        for key in filter(None, (tier, participant)):
            patterns = [pattern for owner, _, pattern in pairs if owner == key]
            if patterns:
                return patterns
        return [pattern for owner, _, pattern in pairs if not owner]

    def _clips(
        self, file: ElanFile, tier: str, hands: list[str], camera: list[Medium], reading: Reading
    ) -> Iterator[Clip]:
        recording, origin_ms = _recording(file, camera, reading)
        glosses = _GlossLine([file.annotations(hand) for hand in hands])
        prefix = reading.name_of(file.path)
        if len(self._text_tiers) > 1:
            prefix = f"{prefix}/{tier}"
        for number, (start, end, text) in enumerate(file.annotations(tier), 1):
            place = f"{file.path}, tier {tier} at {start / 1000:g} s"
            with reading.findings.row(place):
                yield Clip(
                    place,
                    f"{prefix}/{number}",
                    text,
                    recording,
                    Span((start + origin_ms) / 1000, (end + origin_ms) / 1000),
                    gloss=glosses.between(start, end),
                    signer=file.participant(tier),
                    session=str(file.path),
                )


def _listed(tiers: Sequence[str]) -> str:
    return ", ".join(map(repr, tiers))


def _matching(names: list[str], patterns: list[str], tier: str) -> list[str]:
    """A whole name wins over the end of one, and that over a part."""
    stems = [*patterns, *(Path(pattern).stem for pattern in patterns)]
    for form in ("{}", "*{}", "*{}*"):
        found = [
            name
            for name in names
            if name in stems or any(fnmatchcase(name, form.format(stem)) for stem in stems)
        ]
        if found:
            return found
    raise InputError(
        f"--tier-camera gives {' or '.join(patterns)} for the tier {tier!r}, but the file links "
        f"{', '.join(names) or 'no video'}. Repeat the flag for a camera with another name."
    )


def _note_shared_cameras(
    file: ElanFile, cameras: dict[str, list[Medium]], reading: Reading
) -> None:
    signers = defaultdict(set)
    for tier, camera in cameras.items():
        signers[tuple(camera)].add(file.participant(tier) or tier)
    for sharing in signers.values():
        if len(sharing) > 1 and reading.needs_clips:
            reading.findings.notice(
                f"{file.path}: {' and '.join(sorted(sharing))} are cut from one recording, "
                "so each clip's features must show both."
            )


def _recording(file: ElanFile, camera: list[Medium], reading: Reading) -> tuple[Path | None, int]:
    """The camera's file, and the time in it at which the annotations start."""
    for medium in camera:
        home = medium.links[0].parent if medium.links else None
        found = reading.find(file.path, medium.name, home=home)
        for path in (found, *medium.links):
            if path is not None and path.exists():
                return path, medium.origin_ms
    media = camera or file.media
    names = [medium.name for medium in camera]
    # With one camera or none, the recording may be named after the file or its sound.
    if len({medium.name for medium in file.media if not medium.is_sound}) < 2:
        names += [file.path.stem, *(medium.name for medium in file.media)]
    recording = reading.locate(file.path, *names, home=file.path.parent)
    return recording, media[0].origin_ms if media else 0


class _GlossLine:
    """A signer's glosses in order. A sign that is written on both hands' tiers counts once."""

    def __init__(self, hands: Sequence[list[Annotation]]) -> None:
        signs: list[Annotation] = []
        for hand in hands:
            signs += _not_among(hand, signs)
            signs.sort(key=lambda sign: sign.start_ms)
        self._names = ["_".join(sign.text.split()) for sign in signs]  # one annotation, one sign
        self._middles = sorted(
            ((sign.start_ms + sign.end_ms) / 2, number) for number, sign in enumerate(signs)
        )

    def between(self, start_ms: int, end_ms: int) -> str:
        """The signs whose middle lies in this stretch."""
        first = bisect_left(self._middles, (start_ms, 0))
        last = bisect_left(self._middles, (end_ms, 0))
        numbers = sorted(number for _, number in self._middles[first:last])
        return " ".join(self._names[number] for number in numbers)


def _not_among(signs: list[Annotation], others: list[Annotation]) -> list[Annotation]:
    """The signs that overlap no other with the same gloss. `others` are in order."""
    starts = defaultdict(list)
    ends = defaultdict(list)
    for other in others:
        starts[other.text].append(other.start_ms)
        ends[other.text].append(other.end_ms)
    latest_ends = {text: list(accumulate(times, max)) for text, times in ends.items()}
    kept = []
    for sign in signs:
        begun = bisect_left(starts[sign.text], sign.end_ms)
        if not begun or latest_ends[sign.text][begun - 1] <= sign.start_ms:
            kept.append(sign)
    return kept
