"""Translating whole clips, against stock fairseq and against CTranslate2."""

import re
from argparse import Namespace
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.measuring import Results, Sample, Worker, command, compare, timed
from benchmarks.workloads import PLUGINS, SIDES, WORDS, Workloads, load_translator
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.decoding.offline import translate_clips
from slt_fairseq.metrics import quality

Decode = Callable[[list[np.ndarray]], Any]
_BEAM = 5
_FORCED_WORDS = 15


def decoding(work: Workloads, args: Namespace) -> Results:
    corpus = work.corpus()
    for size in args.sizes:
        models = [work.trained(side, size) for side in SIDES]
        with Worker() as ours, Worker() as stock:
            sides = list(zip((ours, stock), SIDES, models))
            scores = [worker.call(_bleu, *side, corpus) for worker, *side in sides]
            note = "BLEU-4 {:.1f} against {:.1f}".format(*scores)
            for count in (1, 32, 256):
                timers = [worker.timer(_translate, *side, corpus, count) for worker, *side in sides]
                name = f"Translator, {size}, {count} at once"
                yield compare(name, args.repeats, *timers, note=note)
            for frames in (30, 400, 4000):
                clip = work.clip(frames)
                timers = [worker.timer(_translate_long, *side, clip) for worker, *side in sides]
                name = f"beam search, {size}, {frames} frames, 16 words"
                yield compare(name, args.repeats, *timers)


def generate(work: Workloads, args: Namespace) -> Results:
    for size in args.sizes:
        for split, batch in (("dev", 1), ("test", 32)):
            timers = [partial(_generate, work, side, size, split, batch) for side in SIDES]
            yield compare(f"fairseq-generate, {size}, a batch of {batch}", args.repeats, *timers)


def ctranslate2(work: Workloads, args: Namespace) -> Results:
    """Both sides write the same number of words for sources of the same lengths, on the CPU."""
    from benchmarks import peer

    engine = work.folder / "ctranslate2"
    if not engine.exists():
        peer.write_model(engine, WORDS)
    model = work.trained("ours", "paper")
    with Worker() as ours, Worker() as theirs:
        for precision in ("float32", "int8"):
            for count in (1, 32):
                case = (precision, work.corpus(), count)
                timers = (ours.timer(_forced, model, *case), theirs.timer(_peer, engine, *case))
                name = f"against CTranslate2, paper, {precision}, {count} at once"
                yield compare(name, args.repeats, *timers)


def _generate(work: Workloads, side: str, size: str, split: str, batch: int) -> Sample:
    sample = command(
        *("fairseq-generate", work.corpus(), *PLUGINS[side], "--path", work.trained(side, size)),
        f"--gen-subset {split} --batch-size {batch} --required-batch-size-multiple 1",
        f"--beam {_BEAM} --quiet",
    )
    [rate] = re.findall(r"\(([\d.]+) sentences/s", sample.output)
    sample.seconds = batch / float(rate)
    return sample


def _test_clips(corpus: Path, count: int) -> list[np.ndarray]:
    test = PreparedFolder(corpus).split("test")
    first = 3 if count == 1 else 0  # that one has the mean number of words
    return [test.frames(index) for index in range(first, first + count)]


def _translate(side: str, checkpoint: Path, corpus: Path, count: int) -> float:
    decode = _decoder(side, checkpoint, None)
    return timed(partial(decode, _test_clips(corpus, count)), warm=count < 256)


def _translate_long(side: str, checkpoint: Path, clip: Path) -> float:
    return timed(partial(_decoder(side, checkpoint, 16), [np.load(clip)]))


def _forced(checkpoint: Path, precision: str, corpus: Path, count: int) -> float:
    model = load_translator(checkpoint, "cpu", precision=precision)
    search = model.spec.search(_BEAM, min_len=_FORCED_WORDS, max_len=_FORCED_WORDS)
    return timed(partial(translate_clips, model.network, _test_clips(corpus, count), search))


def _peer(engine: Path, precision: str, corpus: Path, count: int) -> float:
    from benchmarks import peer

    # Ours takes one more step than it has words, for the end of the sentence.
    decode = peer.decoder(engine, precision, _FORCED_WORDS + 1)
    return timed(partial(decode, [len(clip) for clip in _test_clips(corpus, count)]))


def _bleu(side: str, checkpoint: Path, corpus: Path) -> float:
    dev = PreparedFolder(corpus).split("dev")
    texts = _decoder(side, checkpoint, None)([dev.frames(index) for index in range(len(dev))])
    return quality.quick_scores(texts, dev.texts)["bleu4"]


@cache
def _decoder(side: str, checkpoint: Path, words: int | None) -> Decode:
    """With `words`, every sentence has that many."""
    if side == "stock":
        return _stock_decoder(checkpoint, words)
    model = load_translator(checkpoint)
    if words is None:
        return partial(model.translate, beam=_BEAM)
    search = model.spec.search(_BEAM, min_len=words, max_len=words)
    return partial(translate_clips, model.network, search=search)


def _stock_decoder(checkpoint: Path, words: int | None) -> Decode:
    from fairseq import checkpoint_utils, utils

    from benchmarks.stock_s2t import padded

    device = "cuda" if torch.cuda.is_available() else "cpu"
    [model], cfg, task = checkpoint_utils.load_model_ensemble_and_task([str(checkpoint)])
    model.to(device).prepare_for_inference_(cfg)
    settings = Namespace(beam=_BEAM, min_len=words or 1, max_len_b=words or 200)
    generator = task.build_generator([model], settings)

    def translate(clips: list[np.ndarray]) -> list[str]:
        texts = []
        for start in range(0, len(clips), 64):
            sample = {"net_input": padded(clips[start : start + 64])}
            sample = utils.apply_to_sample(lambda x: x.to(device), sample)
            for hypotheses in generator.generate([model], sample):
                texts.append(task.dictionary.string(hypotheses[0]["tokens"]))
        return texts

    return translate
