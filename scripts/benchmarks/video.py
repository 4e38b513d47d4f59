"""From video to features and to subtitles, as whole commands, against the videos' own duration."""

import shutil
from argparse import Namespace
from functools import partial
from pathlib import Path

from benchmarks.measuring import Results, Sample, command, compare
from benchmarks.workloads import Workloads


def video(work: Workloads, args: Namespace) -> Results:
    """Needs --videos of people signing, since finding nobody costs less."""
    real_time = partial(Sample, sum(map(_seconds, args.videos)))
    out = work.folder / "from-video"

    def fresh(*words: object) -> Sample:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        return command(*words, "--out", out)

    for jobs in (1, 2):
        timer = partial(fresh, f"slt extract --jobs {jobs}", *args.videos)
        yield compare(
            f"slt extract --jobs {jobs}, against real time", args.repeats, timer, real_time
        )
    model = _model_of(work, out)
    timer = partial(fresh, "slt translate", model, *args.videos, "--format srt")
    yield compare("video to subtitles, against real time", args.repeats, timer, real_time)


def _seconds(path: Path) -> float:
    import av

    with av.open(str(path)) as container:
        return container.duration / av.time_base


def _model_of(work: Workloads, features: Path) -> Path:
    """A briefly trained default model for these features."""
    model = work.folder / "video-model" / "model.pt"
    if not model.exists():
        table = work.folder / "videos.tsv"
        clips = sorted(features.glob("*.npy"))
        rows = [f"{number}\t{clip}\tw{number} a b c d e f" for number, clip in enumerate(clips)]
        table.write_text("\n".join(["id\tfeatures\ttext", *rows]))
        data = work.folder / "video-corpus"
        flags = "--teacher none --allow-leaks --overwrite --out"
        command("slt prepare table --train", table, "--dev", table, flags, data)
        command("slt train", data, "--minutes 0.2 --out", model.parent)
    return model
