"""Settling how new features are made, from the options and the first recording."""

from dataclasses import replace
from typing import Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.options import flag
from slt_fairseq.features.extractor_spec import ExtractorSpec
from slt_fairseq.features.extractors.base import EXTRACTORS, FeatureExtractor
from slt_fairseq.features.extractors.encoders import is_program
from slt_fairseq.features.options import ExtractOptions, ReadOptions
from slt_fairseq.features.sources import Source

_DEFAULTS = {"pictures": "holistic", "pose": "points"}
_NUMBERS = ("fps", "window", "stride", "size")
_OPTIONAL = (*_NUMBERS, "frame_encoder", "crop", "person")


def choose_extractor(
    example: Source,
    options: ExtractOptions,
    earlier: ExtractorSpec | None = None,
    frame_ms: float | None = None,
) -> FeatureExtractor:
    """The extractor for recordings like `example`.

    What the options leave open is as in `earlier`, if they are to join features made that way.
    `frame_ms` is another way to give the rate.
    """
    if example.kind == "features":
        raise InputError(f"{example.path} holds features already.")
    named = options.extractor or _name(example, options, earlier)
    kind = EXTRACTORS[named]
    name = named.partition(":")[0]
    if kind.takes != example.kind:
        given = "key points" if example.kind == "pose" else "pictures"
        raise InputError(f"{example.path} holds {given}, which the extractor {name} does not take.")
    unheeded = unheeded_flags(kind, options)
    if unheeded:
        raise InputError(
            f"{unheeded[0]} does not apply to the extractor {name}. "
            "A frame encoder takes --size, and a clip encoder (.pt2) also --window and --stride."
        )
    values: dict[str, Any] = dict(kind.defaults)
    if earlier is not None and earlier.kind == name:
        values = {key: getattr(earlier, key) for key in (*_NUMBERS, "encoder", "settings")}
    for key in _NUMBERS:
        if getattr(options, key) is not None:
            values[key] = getattr(options, key)
    if options.extractor or "settings" not in values:
        values["settings"] = dict(kind.options)
    spec = ExtractorSpec(name, crop=options.crop, **values)
    if frame_ms is not None:
        spec = replace(spec, fps=1000 * spec.stride / frame_ms)
    extractor = kind(spec, options)
    extractor.complete(example)
    return extractor


def unheeded_flags(kind: type[FeatureExtractor], options: ReadOptions) -> list[str]:
    given = [name for name in _OPTIONAL if getattr(options, name, None) is not None]
    return [flag(name) for name in given if name not in (*kind.defaults, *kind.flags)]


def _name(example: Source, options: ExtractOptions, earlier: ExtractorSpec | None) -> str:
    if options.frame_encoder:
        return "clips" if is_program(options.frame_encoder) else "frames"
    if earlier is not None and EXTRACTORS[earlier.kind].takes == example.kind:
        return earlier.kind
    return _DEFAULTS[example.kind]
