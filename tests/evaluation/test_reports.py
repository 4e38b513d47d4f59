import itertools
import json
import logging
import re

import numpy as np
import pytest
import torch

from slt_fairseq import Translator
from slt_fairseq.common.extensions import import_user_module
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.decoding.offline import encode_clips
from slt_fairseq.reports import figures
from support.commands import slt


def cosine(first, second):
    return float(first @ second / np.linalg.norm(first) / np.linalg.norm(second))


@torch.inference_mode()
def asd_pair_by_pair(checkpoint, split):
    network = Translator.load(checkpoint).network
    clips = []
    for index in range(len(split)):
        clips.append(encode_clips(network, [split.frames(index)]).states.mean(0).numpy())
    sentences = split.sentence_embeddings
    differences = []
    for i, j in itertools.permutations(range(len(split)), 2):
        differences.append(abs(cosine(clips[i], clips[j]) - cosine(sentences[i], sentences[j])))
    return np.mean(differences)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_report_on_an_offline_model(gaslt, data, tmp_path):
    for name in ("timeline-1.png", "attention-3.png", "notes.txt"):
        (tmp_path / name).write_text("from earlier")
    command = ["analyze", gaslt, "--prepared", data, "--out", tmp_path]
    slt(*command, "--clip", "-d5dN54").refused("no clip '-d5dN54'")
    assert len(names_in(tmp_path)) == 3
    slt(*command, "--figures", "pdf", "--clip", "dev-3").ok()
    assert names_in(tmp_path) == ["analysis.json", "attention-1.pdf", "notes.txt", "report.html"]
    assert (tmp_path / "attention-1.pdf").read_bytes().startswith(b"%PDF")

    dev = PreparedFolder(data).split("dev")
    results = json.loads((tmp_path / "analysis.json").read_text())
    assert results["asd"] == pytest.approx(asd_pair_by_pair(gaslt, dev), abs=1e-5)
    signers = [entry.signer for entry in dev.entries]
    sizes = {signer: group["sentences"] for signer, group in results["groups"].items()}
    assert sizes == {signer: signers.count(signer) for signer in signers}

    page = (tmp_path / "report.html").read_text()
    assert "http" not in page
    assert "cumulative attention diagonality" in page
    assert dev.entries[3].text in page.partition("<h3>dev-3</h3>")[2]
    worst = re.search("Worst translations(.*?)<h2>", page, re.DOTALL)[1]
    assert "100.00" not in worst


@pytest.mark.filterwarnings("ignore:Glyph")
def test_the_report_has_timelines_and_keeps_text_as_text(video_model, chinese, tmp_path):
    folder, checkpoint = video_model
    flags = ["--waitk", 1, "--clip", "red", "--out", tmp_path]
    slt("analyze", checkpoint, "--prepared", folder / "data", *flags).ok()
    page = (tmp_path / "report.html").read_text()
    assert "red &amp; &lt;b&gt; moves" in page
    assert "<b>" not in page
    assert "Every translation equals its reference" in page
    assert (tmp_path / "timeline-1.png").exists()
    slt("analyze", chinese[1], "--prepared", chinese[0], "--clip", "dev-0", "--out", tmp_path).ok()
    assert "scored by char" in (tmp_path / "report.html").read_text()


def test_one_peak_does_not_swamp_an_attention_map():
    weights = np.full((50, 50), 0.02)
    weights[0] = np.eye(50)[0]
    maps, colour_bar = figures.attention_maps([weights], "a clip").axes
    assert maps.images[0].norm.vmax == pytest.approx(0.02)
    assert colour_bar.get_ylabel() == "share of attention"


def test_static_segments_draw_no_empty_panel():
    clip = figures.Timeline(np.arange(1.0, 5), None, np.array([2.0]), [("rain", 2.0)])
    assert len(figures.timeline(clip, "a clip").axes) == 1


def test_a_curve_is_replaced_only_on_request(simulslt, data, tmp_path):
    (tmp_path / "curve.tsv").write_text("from earlier")
    command = ["curve", simulslt, "--prepared", data, "--split", "dev", "--out", tmp_path]
    slt(*command, "--waitk", 2).refused("curve.tsv already exists", "--overwrite")
    slt(*command, "--overwrite", "--policy", "adaptive:0.1").refused("--change-head")
    assert (tmp_path / "curve.tsv").read_text() == "from earlier"

    slt(*command, "--waitk", 2, "--overwrite").ok()
    assert names_in(tmp_path) == ["curve.pdf", "curve.png", "curve.tsv"]


def test_a_user_module_cannot_turn_on_every_debug_line(tmp_path, monkeypatch):
    """Importing fairseq does what this module does."""
    (tmp_path / "talkative.py").write_text("import logging; logging.basicConfig(level='DEBUG')")
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.root, "level", logging.WARNING)
    import_user_module(tmp_path / "talkative.py")
    assert logging.root.level == logging.WARNING
    assert not logging.root.handlers
