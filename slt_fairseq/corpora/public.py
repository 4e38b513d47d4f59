"""The public corpora's label files, as their owners ship them."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from slt_fairseq.common.errors import InputError, located
from slt_fairseq.common.files import read_text
from slt_fairseq.common.pickles import load_pickle
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.delimited import read_rows, seconds_in
from slt_fairseq.corpora.locator import ClipLocator
from slt_fairseq.corpora.signjoey import signjoey_clips
from slt_fairseq.features.frames import Span


def read_phoenix(path: Path, locator: ClipLocator, final_stop: bool) -> list[Clip]:
    """Some of the corpus's files end each sentence in " ." and some do not. That moves BLEU, so all are made alike."""
    clips = []
    for place, row in read_rows(path, ("name", "translation")):
        text = row["translation"].removesuffix(" .")
        text += " ." if final_stop and text else ""
        features = locator.locate(row["name"])
        clips.append(
            Clip(
                place,
                row["name"],
                text,
                features,
                gloss=row.get("orth", ""),
                signer=row.get("speaker", ""),
            )
        )
    return clips


def read_how2sign(path: Path, locator: ClipLocator) -> list[Clip]:
    """The official table, or the TSV that comes with the I3D features. Times in both refer to the uncut video."""
    clips = []
    for place, row in read_rows(
        path, ("sentence_name", "sentence"), ("id", "signs_file", "translation")
    ):
        if "signs_file" in row:
            features = locator.locate(PurePosixPath(row["signs_file"]).stem)
            labels = {"gloss": row.get("glosses", ""), "signer": row.get("signer_id", "")}
            clips.append(Clip(place, row["id"], row["translation"], features, None, **labels))
            continue
        name, span = row["sentence_name"], None
        features = locator.locate(name)
        if not features.exists() and (uncut := locator.find(row.get("video_name", ""))):
            with located(place):
                start, end = (
                    seconds_in(row, f"{edge}_realigned" if f"{edge}_realigned" in row else edge)
                    for edge in ("start", "end")
                )
                if start is None or end is None:
                    raise InputError(f"{uncut} is uncut, and the row has no start and end.")
                features, span = uncut, Span(start, end)
        clips.append(Clip(place, name, row["sentence"], features, span))
    return clips


def read_sp10(path: Path, locator: ClipLocator) -> list[Clip]:
    """Each sign language's video of a sentence, with the English text. Clips are named ID/LANG."""
    text, clips = read_text(path), []
    try:
        for number, sentence in enumerate(json.loads(text), 1):
            place, signs = (
                f"{path}, sentence {number}",
                {sign["lang"]: sign for sign in sentence["sign_list"]},
            )
            if "en" not in signs:
                raise InputError(f"{place}: there is no English text.")
            for language, sign in signs.items():
                if sign["video_url"] is None:  # the corpus has only the text
                    continue
                features = locator.locate(name := f"{sentence['id']}/{language}")
                clips.append(
                    Clip(
                        f"{place} ({language})",
                        name,
                        str(signs["en"]["text"]),
                        features,
                        language=language,
                    )
                )
    except (json.JSONDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not an SP-10 list of id and sign_list ({error!r}).") from None
    return clips


def read_csl_daily(
    labels: Sequence[Path], split_file: Path, locator: ClipLocator
) -> tuple[dict[str, list[Clip]], list[str]]:
    """Returns the splits, and a remark on each clip that only the labels or only the split file name."""
    known = {clip.id: clip for path in labels for clip in _csl_labels(path)}
    splits: dict[str, list[Clip]] = {"train": [], "dev": [], "test": []}
    remarks, used = [], set()
    for place, row in read_rows(split_file, ("name", "split")):
        name, split = row["name"], row["split"].lower()
        if split not in splits:
            raise InputError(f"{place}: the split is {row['split']!r}, not train, dev or test.")
        if name in known:
            splits[split].append(replace(known[name], place=place, features=locator.locate(name)))
        else:  # the official release has one such clip
            remarks.append(f"{place}: {name} has no labels, and is left out")
        used.add(name)
    remarks += [
        f"{clip.place}: {name} is in no split, and is left out"
        for name, clip in known.items()
        if name not in used
    ]
    return {name: clips for name, clips in splits.items() if clips or name != "test"}, remarks


def _csl_labels(path: Path) -> list[Clip]:
    content: Any = load_pickle(path)
    if isinstance(content, list):
        return signjoey_clips(content, path)
    try:
        return [
            Clip(
                f"{path}, clip {number}",
                row["name"],
                "".join(row["label_char"]),
                path,
                None,
                " ".join(row["label_gloss"]),
                str(row["signer"]),
            )
            for number, row in enumerate(content["info"], 1)
        ]
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is not CSL-Daily's label file ({error!r}).") from None
