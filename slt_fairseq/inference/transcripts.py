"""Translating files into transcripts and subtitles, without ever losing a file that exists."""

import logging
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from slt_fairseq.checkpoint.locating import CHECKPOINT_ENDINGS
from slt_fairseq.common.errors import InputError, require_extra
from slt_fairseq.common.files import claimed, staged
from slt_fairseq.features.sources import clip_endings
from slt_fairseq.inference.ensemble import Location
from slt_fairseq.inference.formats import ENDINGS, TIMED, render
from slt_fairseq.inference.inputs import Input
from slt_fairseq.inference.pipeline import Progress
from slt_fairseq.inference.results import Translation
from slt_fairseq.inference.translator import Translator

logger = logging.getLogger(__name__)


def write_translations(
    translator: Translator,
    files: Sequence[Location],
    out: Location | None = None,
    format: str | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> list[Translation]:
    """Translate files as `slt translate` does, and return the results.

    `out` is a file; or a folder, which gets a file for each input; or None for standard output.
    `format` is "text", "json", "srt", "vtt" or "eaf", and by default follows the ending of `out`.
    `settings` are those of `Translator.run`. An input that fails is logged, has an `error` in its
    result, and never replaces an existing file.
    """
    if isinstance(files, str | os.PathLike):
        raise InputError("write_translations takes a list of files. For one, pass [file].")
    if out == "":
        raise InputError("--out is empty. Name a file or a folder.")
    is_folder = out is not None and _names_a_folder(out)
    format = _chosen_format(format, None if is_folder else out)
    if settings.get("nbest", 1) > 1 and format != "json":
        raise InputError("only JSON has room for n-best lists. Add --format json.")
    paths = [Path(file) for file in files]
    by_file = [_inputs_in(translator, path) for path in paths]
    inputs = [source for sources in by_file for source in sources]
    if format in TIMED:
        _require_recordings(inputs, format)
        is_folder = is_folder or len(inputs) > 1
    if is_folder:
        _require_folder(out, format)

    if out is None:
        return _print(translator, inputs, format, settings)
    results = _reported(translator.run(inputs, **settings))
    protected = [*paths, *_model_files(translator, settings)]
    if not is_folder:
        return _write_file(results, Path(out), format, protected, overwrite)
    counts = _targets_in(Path(out), ENDINGS[format], paths, by_file)
    return _write_folder(results, Path(out), counts, format, protected, overwrite)


def _inputs_in(translator: Translator, path: Path) -> list[Input]:
    """A bad file of many clips fails as one input, and stops no other."""
    try:
        return translator.inputs_in(path)
    except InputError as error:
        return [Input.unreadable(path, error)]


def _names_a_folder(out: Location) -> bool:
    return os.fspath(out).endswith(("/", os.sep)) or Path(out).is_dir()


def _format_of(path: Location) -> str | None:
    ending = Path(path).suffix.lower()
    return next((name for name in ENDINGS if ENDINGS[name] == ending), None)


def _chosen_format(format: str | None, file: Location | None) -> str:
    implied = None if file is None else _format_of(file)
    if format is None:
        return implied or "text"
    if format not in ENDINGS:
        raise InputError(f"there is no format {format!r}, only {', '.join(ENDINGS)}.")
    if implied in TIMED and implied != format:
        raise InputError(f"--format {format} does not fit the ending of {file}. Leave one out.")
    return format


def _require_text_ending(out: Path) -> None:
    """As after `--out *.mp4`. Even --overwrite must not turn a recording or a model into text."""
    ending = out.suffix.lower()
    if _format_of(out) is None and ending in (*CHECKPOINT_ENDINGS, *clip_endings()):
        raise InputError(
            f"--out {out} is named like an input or a checkpoint, but would get text. "
            f"End it in one of {', '.join(ENDINGS.values())}."
        )


def _require_recordings(inputs: Sequence[Input], format: str) -> None:
    if any(source.path is None for source in inputs):
        raise InputError(f"glosses have no times for --format {format}. Use text or json.")
    if format == "eaf":
        require_extra("pympi", "annotations")


def _require_folder(out: Location | None, format: str) -> None:
    if out is None or _names_a_file(out):
        raise InputError(f"each input gets its own {format} file, so give a folder as --out.")


def _names_a_file(out: Location) -> bool:
    if Path(out).exists():
        return not Path(out).is_dir()
    return not _names_a_folder(out) and _format_of(out) is not None


def _model_files(translator: Translator, settings: dict[str, Any]) -> list[Path]:
    files = list(translator.paths)
    if settings.get("then") is not None:
        files += settings["then"].paths
    if translator.reader.options.frame_encoder:
        files.append(Path(translator.reader.options.frame_encoder))
    return files


def _stem(path: Path) -> str:
    return path.resolve().name if path.is_dir() else path.stem


def _targets_in(
    folder: Path, ending: str, files: list[Path], by_file: list[list[Input]]
) -> dict[Path, int]:
    """The outputs, with how many results each gets. Only the lines of a gloss file share one."""
    counts: dict[Path, int] = {}
    for file, sources in zip(files, by_file):
        stems = Counter(_stem(source.path or file) for source in sources)
        for stem, count in stems.items():
            target = folder / (stem + ending)
            if target in counts:
                raise InputError(f"two inputs would both become {target}. Translate them apart.")
            counts[target] = count
    return counts


def _reported(results: Iterable[Translation]) -> Iterator[Translation]:
    for result in results:
        if result.error:
            logger.error("%s", result.error)
        elif result.notice:
            logger.warning("%s: %s", result.name, result.notice)
        yield result


def _write_file(
    results: Iterable[Translation],
    target: Path,
    format: str,
    protected: Sequence[Path],
    overwrite: bool,
) -> list[Translation]:
    with claimed(target, [*protected, *_frames_beside(target, protected)], overwrite):
        _require_text_ending(target)
        translations = list(results)
        failed = sum(translation.error is not None for translation in translations)
        if failed and target.is_file():
            logger.warning("%s is left as it was, since an input failed.", target)
        elif not failed or failed < len(translations):
            with staged(target) as draft:
                draft.write_text(render(translations, format), encoding="utf-8")
    return translations


def _frames_beside(target: Path, protected: Sequence[Path]) -> list[Path]:
    """The target itself, if it is one of the pictures or key point files of an input folder."""
    if not target.is_file() or _format_of(target) in ("text", *TIMED):
        return []
    folder = target.resolve().parent
    return [target] if any(path.resolve() == folder for path in protected) else []


def _write_folder(
    results: Iterator[Translation],
    folder: Path,
    counts: dict[Path, int],
    format: str,
    protected: Sequence[Path],
    overwrite: bool,
) -> list[Translation]:
    """Each file is written as soon as its input is translated."""
    # One look-up for each target, where comparing each with every input would be quadratic.
    by_identity = {_identity(path): path for path in protected if path.exists()}

    def at_risk(target: Path) -> list[Path]:
        same = [_identity(path) for path in (target, target.parent) if path.exists()]
        return [by_identity[identity] for identity in same if identity in by_identity]

    translations = []
    with claimed(folder):
        for target in counts:  # refuse before any work is done
            if target.is_dir():
                raise InputError(f"{target} is a folder. Choose another --out.")
            with claimed(target, at_risk(target), overwrite):
                pass
        for target, count in counts.items():
            own = (next(results) for _ in range(count))
            translations += _write_file(own, target, format, at_risk(target), overwrite)
    return translations


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _print(
    translator: Translator, inputs: list[Input], format: str, settings: dict[str, Any]
) -> list[Translation]:
    if format == "text":
        return list(_reported(_print_as_committed(translator.steps(inputs, **settings))))
    translations = list(_reported(translator.run(inputs, **settings)))
    if format == "json" or not translations[0].error:
        sys.stdout.write(render(translations, format))
    return translations


def _print_as_committed(steps: Iterable[Progress]) -> Iterator[Translation]:
    """Write a line for each result, word by word. Yields those that are done."""
    shown = 0
    for step in steps:
        result = step.translation
        for word in result.words[shown:]:
            sys.stdout.write(result.separator + word.text if shown else word.text)
            shown += 1
        if step.is_done:
            sys.stdout.write("\n")
            shown = 0
        sys.stdout.flush()
        if step.is_done:
            yield result
