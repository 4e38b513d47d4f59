import json
import shutil

import pytest
import torch

from slt_fairseq import Translator
from slt_fairseq.checkpoint.reading import Checkpoint
from slt_fairseq.evaluation import prepared_split
from support.commands import generate, slt


def test_tuning_encodes_each_clip_once_and_becomes_the_default(gaslt, data, tmp_path, monkeypatch):
    checkpoint, encoded, encode = shutil.copy(gaslt, tmp_path), [], prepared_split.encode_clips
    monkeypatch.setattr(
        prepared_split,
        "encode_clips",
        lambda net, clips, k: encoded.extend(clips) or encode(net, clips, k),
    )
    result = json.loads(
        slt(
            "tune", checkpoint, "--prepared", data, "--beams", "2,3", "--lenpens", "0.5,2", "--json"
        ).ok()
    )
    assert len(encoded) == 12 + 16
    search = Translator.load(checkpoint).spec.search()
    assert (search.beam, search.lenpen) == (result["beam"], result["lenpen"]) and search.beam in (
        2,
        3,
    )
    last = generate(data, checkpoint).ok().splitlines()[-1]
    assert f"beam={search.beam}:" in last and f"BLEU-4 = {result['test']['bleu4']:.2f}" in last


def test_an_average_stands_alone(gaslt, simulslt, data, tmp_path):
    other = Checkpoint(gaslt)
    other.state["model"] = {name: 3 * value for name, value in other.state["model"].items()}
    other.save(tmp_path / "other.pt", other.spec)
    slt("average", gaslt, tmp_path / "other.pt", "--out", tmp_path / "mean.pt").ok()
    found, base = Translator.load(tmp_path / "mean.pt").network, Translator.load(gaslt).network
    torch.testing.assert_close(found.decoder.output.weight, 2 * base.decoder.output.weight)
    generate(data, tmp_path / "mean.pt").ok()
    slt("average", gaslt, simulslt, "--out", tmp_path / "no.pt").refused("another model")


def test_the_report_on_an_offline_model(gaslt, data, tmp_path):
    slt(
        "analyze",
        gaslt,
        "--prepared",
        data,
        "--out",
        tmp_path,
        "--figures",
        "pdf",
        "--clip",
        "dev-3",
    ).ok()
    results, page = (
        json.loads((tmp_path / "analysis.json").read_text()),
        (tmp_path / "report.html").read_text(),
    )
    assert 0.6 < results["cad"][0] <= 1 and 0 < results["asd"] < 1
    assert "signer-1" in page and "By reference length" in page and "http" not in page
    assert (tmp_path / "attention-1.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.filterwarnings("ignore:Glyph")
def test_the_report_has_timelines_and_keeps_text_as_text(video_model, chinese, tmp_path):
    slt(
        "analyze",
        video_model[1],
        "--prepared",
        video_model[0] / "data",
        "--waitk",
        1,
        "--out",
        tmp_path,
    ).ok()
    page = (tmp_path / "report.html").read_text()
    assert (
        "red &amp; &lt;b&gt; moves" in page
        and "<b>" not in page
        and (tmp_path / "timeline-1.png").exists()
    )
    slt("analyze", chinese[1], "--prepared", chinese[0], "--out", tmp_path).ok()
    assert "scored by char" in (page := (tmp_path / "report.html").read_text()) and "。" in page
