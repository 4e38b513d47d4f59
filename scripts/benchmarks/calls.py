"""What runs inside the worker processes. The timing functions return seconds."""

import tempfile
import time
from argparse import Namespace
from collections.abc import Callable
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch

from benchmarks.measuring import timed
from slt_fairseq import Translator
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.metrics import quality

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_translator = cache(Translator.load)


@cache
def _decoder(
    side: str, checkpoint: Path, steps: int | None
) -> Callable[[list[np.ndarray]], list[str]]:
    """Beam 5. With `steps`, every sentence has that many tokens."""
    if side == "ours":
        from slt_fairseq.decoding.offline import translate_clips

        model = _translator(checkpoint)
        if steps is None:
            return lambda clips: model.translate(clips, beam=5)
        return lambda clips: translate_clips(
            model.network, clips, model.spec.search(5, min_len=steps, max_len=steps)
        )

    from fairseq import checkpoint_utils, utils

    from benchmarks.stock_s2t import padded

    [model], cfg, task = checkpoint_utils.load_model_ensemble_and_task([str(checkpoint)])
    model.to(DEVICE).prepare_for_inference_(cfg)
    generator = task.build_generator(
        [model], Namespace(beam=5, min_len=steps or 1, max_len_b=steps or 200)
    )

    def translate(clips: list[np.ndarray]) -> list[str]:
        texts = []
        for start in range(0, len(clips), 64):
            sample = utils.apply_to_sample(
                lambda x: x.to(DEVICE), {"net_input": padded(clips[start : start + 64])}
            )
            texts += [
                task.dictionary.string(best["tokens"])
                for best, *_ in generator.generate([model], sample)
            ]
        return texts

    return translate


def translate(side: str, checkpoint: Path, corpus: Path, count: int) -> float:
    test = PreparedFolder(corpus).split("test")
    clips = (
        [test.frames(index) for index in range(3, 3 + count)]
        if count == 1
        else list(map(test.frames, range(count)))
    )
    return timed(lambda: _decoder(side, checkpoint, None)(clips), warm=count < 256)


def translate_long(side: str, checkpoint: Path, clip: Path) -> float:
    frames = np.load(clip)
    return timed(lambda: _decoder(side, checkpoint, 16)([frames]))


def bleu(side: str, checkpoint: Path, corpus: Path) -> float:
    dev = PreparedFolder(corpus).split("dev")
    return quality.score(
        _decoder(side, checkpoint, None)(list(map(dev.frames, range(len(dev))))), dev.texts
    ).scores["bleu4"]


def stream(side: str, checkpoint: Path, clip: Path) -> float:
    from benchmarks.reencoding import ReencodingStream

    model, frames = _translator(checkpoint), np.load(clip)

    def run(frames: np.ndarray) -> None:
        session = model.stream(waitk=3) if side == "ours" else ReencodingStream(model, 3)
        for frame in frames:
            session.push(frame[None])
        session.finish()

    run(frames[:5])
    return timed(lambda: run(frames), warm=False)


def stream_policy(checkpoint: Path, recording: Path, policy: str) -> float:
    model, frames = _translator(checkpoint), np.load(recording)[:1000]
    return timed(lambda: model.stream(policy=policy, endless=True).replay(frames), warm=False)


def ten_hours(checkpoint: Path, recording: Path) -> list[tuple[float, float]]:
    """Repeats the recording's first ten minutes. Returns CPU seconds a frame, and megabytes, for each time."""
    model = _translator(checkpoint)
    frames = np.load(recording)[: round(600_000 / model.spec.sizes.frame_ms)]
    session, found = model.stream(waitk=3, endless=True), []
    for _ in range(60):
        started = time.process_time()
        for frame in frames:
            session.push(frame)
        memory = psutil.Process().memory_info()
        found.append(
            (
                (time.process_time() - started) / len(frames),
                (memory.rss - getattr(memory, "shared", 0)) / 2**20,
            )
        )
    return found


def _gloss_attention(frames: int) -> Callable[[], None]:
    from slt_fairseq.nn.attention import Sight
    from slt_fairseq.nn.config import NetworkConfig
    from slt_fairseq.nn.gloss_attention import GlossAttention
    from slt_fairseq.nn.layout import Layout

    module, x = GlossAttention(NetworkConfig(), 0.0), torch.randn(frames, 512, requires_grad=True)
    return lambda: module(x, Layout([frames], x.device), Sight()).sum().backward()


def gloss_attention(frames: int) -> float:
    return timed(_gloss_attention(frames))


def gloss_attention_bytes(frames: int) -> int:
    """The peak of the tensors made in a forward and backward pass."""
    step = _gloss_attention(frames)
    with torch.profiler.profile(profile_memory=True) as profile:
        step()
    events = [
        event for event in profile.profiler.kineto_results.events() if event.name() == "[memory]"
    ]
    return max(
        accumulate(event.nbytes() for event in sorted(events, key=lambda event: event.start_ns()))
    )


def load_batch(corpus: Path) -> float:
    from slt_fairseq.tasks.dataset import SignDataset

    folder = PreparedFolder(corpus)
    dataset = SignDataset(folder.split("train"), folder.description, seed=1)
    batches = dataset.batch_by_size(dataset.ordered_indices(), max_sentences=32)
    return timed(lambda: [dataset.collater(batch) and None for batch in batches], warm=False) / len(
        batches
    )


@cache
def _extraction(side: str, video: Path) -> tuple[Callable[[], Any], int]:
    from transformers import AutoModel

    from slt_fairseq.features.cache import extract
    from slt_fairseq.features.reader import DEFAULT_ENCODER, ClipReader, ReadOptions

    if side == "bare":
        model, pixels = (
            AutoModel.from_pretrained(DEFAULT_ENCODER).to(DEVICE),
            torch.randn(16, 3, 224, 224, device=DEVICE),
        )
        return torch.inference_mode()(lambda: model(pixel_values=pixels).pooler_output.cpu()), len(
            pixels
        )
    reader = ClipReader.extracting(video, ReadOptions())

    def run() -> None:
        with tempfile.TemporaryDirectory() as folder:
            extract(reader, video, Path(folder, "out.npy"), lambda count: None)

    return run, reader.length(video)


def extraction(side: str, video: Path) -> float:
    run, frames = _extraction(side, video)
    return timed(run, warm=False) / frames
