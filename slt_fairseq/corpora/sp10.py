"""SP-10's JSON files: each sentence in ten sign languages."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import read_text
from slt_fairseq.corpora.clip import Clip
from slt_fairseq.corpora.formats import LabelFormat, Reading, register_label_format


@register_label_format("sp10")
@dataclass
class Sp10Format(LabelFormat):
    summary = "SP-10's JSON files"
    example = "--train train.json --dev dev.json --clips features --out data"

    def read(self, path: Path, reading: Reading) -> Iterator[Clip]:
        text = read_text(path)
        try:
            for number, sentence in enumerate(json.loads(text), 1):
                place = f"{path}, sentence {number}"
                with reading.findings.row(place):
                    yield from _clips(place, sentence, path, reading)
        except (json.JSONDecodeError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} is not an SP-10 list of id and sign_list ({error!r})."
            ) from None


def _clips(place: str, sentence: Any, path: Path, reading: Reading) -> Iterator[Clip]:
    """Each sign language's video, named ID/LANG, with the English text."""
    signs = {sign["lang"]: sign for sign in sentence["sign_list"]}
    if "en" not in signs:
        raise InputError("there is no English text.")
    text = str(signs["en"]["text"])
    for language, sign in signs.items():
        if sign["video_url"] is None:  # the corpus has only the text
            continue
        name = f"{sentence['id']}/{language}"
        features = reading.locate(path, name)
        yield Clip(f"{place} ({language})", name, text, features, language=language)
