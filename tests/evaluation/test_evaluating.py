import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from slt_fairseq import Translator
from slt_fairseq.checkpoint.seen_sentences import record_sentences
from slt_fairseq.cli.evaluate import _verdict
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.evaluation.drafts import Screen, measure_drafts
from slt_fairseq.evaluation.evaluating import evaluate
from slt_fairseq.evaluation.prepared_split import Evaluation
from slt_fairseq.metrics.quality import score
from support.commands import prepare_tables, slt


def figures(*arguments):
    return json.loads(slt(*arguments, "--json").ok())


def clips_of(split):
    return [split.frames(index) for index in range(len(split))]


def test_a_table_and_a_folder_score_as_slt_score_does(simulslt, toy, data, tmp_path):
    found = figures("evaluate", simulslt, toy / "test.tsv", "--waitk", 1, "--out", tmp_path)
    test = PreparedFolder(data).split("test")
    texts = Translator.load(simulslt).translate(clips_of(test), waitk=1)
    assert (tmp_path / "test.hyp").read_text().splitlines() == texts
    files = ["--hyp", tmp_path / "test.hyp", "--ref", tmp_path / "test.ref"]
    expected = figures("score", *files, "--by", tmp_path / "test.signer")
    del expected["system"]
    assert 0 < expected["wer"] < 100
    assert expected.items() <= found.items()
    assert found["LAAL"] == Evaluation.open(simulslt, data, "test").stream_scores("waitk:1")["LAAL"]
    assert found["draft"]["committed_LAAL"] == pytest.approx(found["LAAL"])
    assert found.items() <= figures("evaluate", simulslt, data, "--waitk", 1).items()
    slt("evaluate", simulslt, data, "--out", tmp_path).refused("already exists")


def test_seen_and_new_sentences_are_scored_apart(gaslt, toy, data):
    translator = Translator.load(gaslt)
    texts = PreparedFolder(data).split("test").texts
    seen = sorted(set(texts))[:5]
    record = record_sentences(f"{text.upper()} !" for text in seen)
    translator.spec = replace(translator.spec, seen_sentences=record)
    novelty = evaluate(translator, data).parts["novelty"]
    assert novelty["seen"].sentences == sum(text in seen for text in texts)
    assert novelty["new"].sentences == sum(text not in seen for text in texts)
    translator.spec = replace(translator.spec, seen_sentences="")
    assert "novelty" not in evaluate(translator, toy / "test.tsv").parts
    train = PreparedFolder(data).split("train").texts
    novelty = evaluate(translator, data).parts["novelty"]
    assert novelty["new"].sentences == sum(text not in train for text in texts)


def test_the_blind_control_tells_a_model_that_ignores_the_signing(gaslt, data):
    assert "The model uses the signing" in slt("evaluate", gaslt, data, "--blind").ok()
    translator = Translator.load(gaslt)
    for weights in translator.network.encoder.parameters():
        weights.zero_()
    results = evaluate(translator, data, blind=True)
    assert results.blind.scores == results.report.scores
    assert results.blind.bootstrap["wer"].p_value == 1


def test_a_handful_of_clips_gets_no_verdict_on_the_blind_control():
    references = ["lion in box", "snake on wall", "monkey in bed"]
    real = score(references, references)
    blind = score([*references[1:], references[0]], references)
    assert _verdict(real, blind).startswith("3 clips are too few")


def test_recognised_glosses_are_scored_against_the_gloss_column(simulslt, data):
    test = PreparedFolder(data).split("test")
    glosses = Translator.load(simulslt).translate(clips_of(test), glosses=True)
    expected = score(glosses, [entry.gloss for entry in test.entries], "gloss")
    assert expected.to_plain().items() <= figures("evaluate", simulslt, data, "--glosses").items()


def test_every_bad_clip_is_named_and_nothing_is_scored(gaslt, toy, tmp_path):
    shutil.copy(toy / "clips" / "test-0.npy", tmp_path / "good.npy")
    np.save(tmp_path / "wide.npy", np.ones((9, 99), np.float32))
    (tmp_path / "torn.npy").write_bytes(b"\x93NUMPY")
    table = tmp_path / "new.csv"
    table.write_text("features,text\nwide.npy,a\ngood.npy,b\ntorn.npy,c\n")
    result = slt("evaluate", gaslt, table, "--out", tmp_path / "out")
    result.refused("2 of 3 clips", "new.csv, line 2", "wide.npy")
    assert "new.csv, line 4" in result.output
    assert not (tmp_path / "out").exists()


def test_a_whole_corpuss_table_needs_a_split(gaslt, toy, tmp_path):
    rows = [f"{toy}/clips/{split}-0.npy,a b,{split}" for split in ("train", "test")]
    table = tmp_path / "all.csv"
    table.write_text("\n".join(["features,text,split", *rows]))
    slt("evaluate", gaslt, table).refused("test, train", "--split")
    assert figures("evaluate", gaslt, table, "--split", "test")["sentences"] == 1


def test_every_score_on_a_folder_with_a_leak_says_so(simulslt, toy, tmp_path):
    (tmp_path / "clips").symlink_to(toy / "clips")
    shutil.copy(toy / "train.tsv", tmp_path)
    first_rows = (toy / "train.tsv").read_text().splitlines()[:3]
    (tmp_path / "dev.tsv").write_text("\n".join(first_rows))
    folder = tmp_path / "data"
    prepare_tables(tmp_path, folder, "--allow-leaks").ok()
    warning = PreparedFolder(folder).description.leak_warning
    checkpoint = shutil.copy(simulslt, tmp_path)
    out = tmp_path / "out"
    on_folder = [checkpoint, "--prepared", folder]
    for command in (
        ["evaluate", checkpoint, folder, "--out", out],
        ["score", "--hyp", out / "dev.hyp", "--ref", out / "dev.ref"],
        ["tune", *on_folder, "--beams", 1, "--policy", "waitk:1"],
        ["curve", *on_folder, "--split", "dev", "--waitk", 1, "--out", out],
        ["analyze", *on_folder, "--clip", "train-0", "--out", out],
    ):
        assert warning in slt(*command).output
    for name in ("curve.tsv", "report.html", "analysis.json"):
        assert warning in (out / name).read_text()


def test_a_word_settles_when_it_and_all_before_it_stop_changing():
    screen = Screen()
    for time_ms, text in [(100, "a x c"), (200, "a b c"), (300, "a b"), (400, "a b d e")]:
        screen.show(text.split(), time_ms)
    assert screen.settled_ms == [100, 200, 400, 400]
    assert screen.erased == 2 + 1


def test_the_drafts_figures_equal_those_of_a_stream_alone(simulslt, data):
    translator = Translator.load(simulslt)
    dev = PreparedFolder(data).split("dev")
    clips = clips_of(dev)[:3]
    screens = []
    for clip in clips:
        stream = translator.stream(waitk=3)
        screens.append(Screen())
        words = []
        for count, frame in enumerate(clip, 1):
            words += stream.replay(frame) if count == len(clip) else stream.push(frame)
            screens[-1].show([word.text for word in words] + stream.draft, 80 * count)
    settled = [time_ms for screen in screens for time_ms in screen.settled_ms]
    found = measure_drafts(translator, clips, dev.texts[:3], waitk=3)
    assert found.settled_ms == pytest.approx(np.mean(settled))
    assert found.settled_ms < found.committed_ms
    assert found.erasure == sum(screen.erased for screen in screens) / len(settled)
