"""Making splits for a corpus that has none: by shares, or by leaving signers out."""

import hashlib
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.flags import cli_option
from slt_fairseq.corpora.clip import SPLIT_NAMES, SPLITS, Clip
from slt_fairseq.corpora.findings import Findings

Splits = dict[str, list[Clip]]
_DEFAULT_SHARE = 0.1


@dataclass(frozen=True)
class SplitRule:
    """How files that come without splits are divided."""

    split_by: str | None = cli_option(
        None,
        "what is kept whole in one split (default: recording)",
        choices=("recording", "signer"),
    )
    dev_share: float | None = cli_option(None, "of the clips (default: 0.1)", "SHARE", type=float)
    test_share: float | None = cli_option(
        None, "of the clips (default: 0.1); 0 makes no test split", "SHARE", type=float
    )
    test_signer: Sequence[str] = cli_option(
        (), "a signer who is kept for the test split alone", "NAME", action="append"
    )
    folds: bool = cli_option(False, "leave out each signer in turn, and write OUT/SIGNER for each")

    def __post_init__(self) -> None:
        if self.folds and self.test_signer:
            raise InputError("give --folds or --test-signer, not both.")
        if self.test_share is not None and (self.folds or self.test_signer):
            raise InputError("--test-share does not apply when a signer is the test split.")
        shares = self.shares
        if not (shares["dev"] > 0 and shares["test"] >= 0 and sum(shares.values()) < 1):
            raise InputError(
                "--dev-share must be above 0, --test-share at least 0, and their sum below 1."
            )

    @property
    def shares(self) -> dict[str, float]:
        given = {"dev": self.dev_share, "test": self.test_share}
        return {name: _DEFAULT_SHARE if share is None else share for name, share in given.items()}


def signer_key(name: str) -> str:
    """Equal for "Anna", "anna" and "ANNA "."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def unify_signers(groups: Splits, findings: Findings) -> Splits:
    """Give each signer one spelling, the first."""
    first: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(clip.signer for clips in groups.values() for clip in clips):
        kept = first.setdefault(signer_key(name), name)
        if kept != name:
            spellings[name] = kept
            findings.notice(f"the signers {name!r} and {kept!r} are taken for one person.")
    if not spellings:
        return groups
    return {
        name: [replace(clip, signer=spellings.get(clip.signer, clip.signer)) for clip in clips]
        for name, clips in groups.items()
    }


def divide(clips: Sequence[Clip], rule: SplitRule, findings: Findings) -> dict[str, Splits]:
    """The splits of each fold, by the name of its folder. Without folds, that name is empty."""
    if any(clip.split for clip in clips):
        if rule == SplitRule():
            return {"": _named_splits(clips, findings)}
        findings.notice("the labels name their own splits, which the options given overrule.")
    if rule.folds:
        return _folds(clips, rule, findings)
    if rule.test_signer:
        return {"": _leave_out(clips, rule.test_signer, rule, findings)}
    shares = {name: share for name, share in rule.shares.items() if share}
    return {"": _by_shares(clips, rule.split_by or "recording", shares)}


def _named_splits(clips: Sequence[Clip], findings: Findings) -> Splits:
    splits: Splits = {name: [] for name in SPLITS}
    for clip in clips:
        with findings.row(clip.place, clip):
            if clip.split.lower() not in SPLIT_NAMES:
                raise InputError(f"the split is {clip.split!r}, not train, dev or test.")
            splits[SPLIT_NAMES[clip.split.lower()]].append(clip)
    if not splits["test"]:
        del splits["test"]
    return splits


def _by_shares(clips: Sequence[Clip], by: str, shares: dict[str, float]) -> Splits:
    """The result depends on the groups' names, not on the order of the files."""
    groups = _by_signer(clips) if by == "signer" else _by_recording(clips)
    if len(groups) == 1:
        raise InputError(
            f"all clips have one {by}, which is kept whole in one split. Add more {by}s, "
            "choose another --split-by, leave a signer out with --test-signer, "
            "or give --train and --dev yourself."
        )
    if len(groups) <= len(shares):
        raise InputError(
            f"there are {len(groups)} {by}s, too few for {len(shares) + 1} splits. "
            "Pass --test-share 0 to go without a test split, or give --train and --dev yourself."
        )
    order = sorted(groups, key=_shuffled_place)
    splits: Splits = {}
    for place, (name, share) in enumerate(shares.items()):
        wanted = share * len(clips)
        spare = len(shares) - place  # groups that the later splits need
        splits[name] = groups[order.pop()]
        while len(order) > spare and len(splits[name]) + len(groups[order[-1]]) / 2 < wanted:
            splits[name] += groups[order.pop()]
    return {"train": [clip for name in order for clip in groups[name]], **splits}


def _shuffled_place(name: str) -> tuple[bytes, str]:
    return hashlib.sha256(Path(name).stem.encode()).digest(), name


def _by_signer(clips: Sequence[Clip]) -> Splits:
    groups = defaultdict(list)
    for clip in clips:
        if not clip.signer:
            raise InputError(f"{clip.place}: dividing by signer needs a signer for every clip.")
        groups[clip.signer].append(clip)
    return groups


def _by_recording(clips: Sequence[Clip]) -> Splits:
    """The cameras of one dialogue count as one recording."""
    merged_into: dict[str, str] = {}

    def group_of(name: str) -> str:
        while name in merged_into:
            name = merged_into[name]
        return name

    names = _recording_names(clips)
    first_of_session: dict[str, str] = {}
    for clip, name in zip(clips, names):
        if clip.session:
            other = first_of_session.setdefault(clip.session, name)
            kept, merged = sorted((group_of(name), group_of(other)))
            if kept != merged:
                merged_into[merged] = kept
    groups = defaultdict(list)
    for clip, name in zip(clips, names):
        groups[group_of(name)].append(clip)
    return groups


def _recording_names(clips: Sequence[Clip]) -> list[str]:
    """One spelling of each clip's path. A clip without a file is a recording of its own."""
    first_spellings: dict[Path, str] = {}
    spellings = {}
    for path in sorted({clip.path for clip in clips if clip.path}):
        spellings[path] = first_spellings.setdefault(path.resolve(), str(path))
    return [spellings[clip.path] if clip.path else clip.session or clip.id for clip in clips]


def _folds(clips: Sequence[Clip], rule: SplitRule, findings: Findings) -> dict[str, Splits]:
    folds = {}
    for signer in sorted(_by_signer(clips)):
        folder = re.sub(r"[^\w-]+", "_", signer)
        if folder in folds:
            raise InputError(f"two signers would have the folder {folder}. Rename {signer!r}.")
        folds[folder] = _leave_out(clips, [signer], rule, findings)
    return folds


def _leave_out(
    clips: Sequence[Clip], signers: Sequence[str], rule: SplitRule, findings: Findings
) -> Splits:
    """These signers are the test split. Dev is drawn from the others."""
    known = {signer_key(name): name for name in _by_signer(clips)}
    for signer in signers:
        if signer_key(signer) not in known:
            raise InputError(f"there is no signer {signer!r}, only {', '.join(known.values())}.")
    tested = {known[signer_key(signer)] for signer in signers}
    test = [clip for clip in clips if clip.signer in tested]
    others = [clip for clip in clips if clip.signer not in tested]
    if not others:
        raise InputError(f"no signer is left for training beside {', '.join(sorted(tested))}.")
    share = rule.shares["dev"]
    recordings = _by_recording(others)
    longest = max(map(len, recordings.values()))
    if rule.split_by or (len(recordings) > 1 and longest <= max(1, 2 * share * len(others))):
        return {**_by_shares(others, rule.split_by or "recording", {"dev": share}), "test": test}
    note = f"whole recordings are too long for a dev split, so dev is the last {share:.0%} of each."
    if len(_by_signer(others)) > 1:
        note += " --split-by signer takes another signer instead."
    findings.notice(note)
    return {**_by_ends(recordings, share), "test": test}


def _by_ends(recordings: Splits, share: float) -> Splits:
    """Dev is the end of each recording, so that training keeps unbroken stretches."""
    splits: Splits = {"train": [], "dev": []}
    seen = 0
    for name in sorted(recordings, key=_shuffled_place):
        clips = sorted(recordings[name], key=lambda clip: clip.span.start if clip.span else 0)
        seen += len(clips)
        wanted = max(1, round(share * seen)) - len(splits["dev"])
        cut = _clean_cut(clips, len(clips) - max(0, wanted))
        splits["train"] += clips[:cut]
        splits["dev"] += clips[cut:]
    return splits


def _clean_cut(clips: list[Clip], wanted: int) -> int:
    """The place nearest to the one wanted at which no clip before overlaps a clip after."""
    places = [len(clips)]
    reached = 0.0
    for place, clip in enumerate(clips):
        if clip.span is None:
            return min((0, len(clips)), key=lambda end: abs(end - wanted))
        if clip.span.start >= reached:
            places.append(place)
        reached = max(reached, clip.span.end or math.inf)
    return min(places, key=lambda place: abs(place - wanted))
