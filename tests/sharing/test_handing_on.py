import os
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import pytest

from slt_fairseq import InputError, Translator, __version__
from slt_fairseq.checkpoint.reading import Checkpoint
from support.commands import ROOT, generate, slt

RELEASED = ROOT / "tests" / "released" / "v1"
MODEL = RELEASED / "checkpoints" / "simultaneous.pt"
CLIPS = [RELEASED / "clips" / "test-0.npy", RELEASED / "clips" / "uncut.npy"]


def test_an_export_translates_alike_and_holds_no_optimiser_or_path(tmp_path):
    out = tmp_path / "shared.pt"
    slt("export", MODEL, "--out", out).ok()
    assert Translator.load(out).translate(CLIPS) == Translator.load(MODEL).translate(CLIPS)
    assert "BLEU-4" in generate(RELEASED / "words", out).ok()
    assert b"/tmp/" in MODEL.read_bytes()
    assert b"/tmp/" not in out.read_bytes()
    assert "last_optimizer_state" not in Checkpoint(out).state
    card = (tmp_path / "shared.md").read_text()
    assert "Every word of the training text" in card
    assert "simulslt_small" in card
    slt("export", MODEL, "--out", out).refused("already exists")
    slt("export", out, "--out", out, "--overwrite").refused(out)


def test_an_export_drops_the_encoders_folder_and_the_sentences_hashes(video_model, tmp_path):
    source = Checkpoint(video_model[1])
    source.save(tmp_path / "model.pt", replace(source.spec, seen_sentences="AAAAAA=="))
    encoder = source.spec.corpus.features.extractor["encoder"]
    slt("export", tmp_path, "--out", tmp_path / "out" / "model.pt").ok()
    for file in (tmp_path / "out").iterdir():
        assert os.path.dirname(encoder).encode() not in file.read_bytes()
    assert Checkpoint(tmp_path / "out" / "model.pt").spec.seen_sentences == ""
    video = video_model[0] / "red.mp4"
    shared = Translator.load(tmp_path / "out", frame_encoder=encoder)
    assert shared.translate([video]) == Translator.load(video_model[1]).translate([video])


def test_info_describes_models_and_folders():
    model = slt("info", MODEL).ok()
    assert "input: 12 values a frame, 80 ms a frame, ready-made" in model
    assert "trained for: 400 updates" in model
    assert "finds sentences: yes" in model
    assert slt("info", RELEASED / "words").ok().splitlines()[2].split()[:2] == ["train", "96"]
    assert __version__ in slt("--version").ok()


class Hub(BaseHTTPRequestHandler):
    """A stand-in for the Hugging Face Hub, with one repository."""

    def do_HEAD(self):
        if self.path != "/lab/signs/resolve/v1/model.pt":
            self.send_error(404)
            return False
        self.send_response(200)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", '"weights"')
        self.send_header("Content-Length", str(MODEL.stat().st_size))
        self.end_headers()
        return True

    def do_GET(self):
        if self.do_HEAD():
            self.wfile.write(MODEL.read_bytes())


def test_a_hub_name_is_downloaded(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(ROOT),
            "HF_HOME": str(tmp_path / "cache"),
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        }
        command = [sys.executable, "-m", "slt_fairseq.cli", "translate", "lab/signs@v1", CLIPS[0]]
        text = subprocess.check_output(command, env=settings, cwd=tmp_path, text=True)
        server.shutdown()
    assert text.splitlines() == Translator.load(MODEL).translate(CLIPS[:1])


@pytest.mark.parametrize("name", ["runs/best.pt", "here/model", "model", "a/b/c"])
def test_a_mistyped_path_is_not_sent_to_the_hub(name, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *names, **_: asked.append(names))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "here").mkdir()
    with pytest.raises(InputError, match="no such file"):
        Translator.load(name)
    assert asked == []
