"""The tutorial's commands run as they are written, and the reference matches the code."""

import gzip
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import torch

from references.commands import options, subcommands
from slt_fairseq.cli import COMMANDS, build_parser
from slt_fairseq.text.tokenizer import Normalizer, fit_tokenizer
from support.commands import ROOT, SHARED, load_script, needs_shared, run, slt
from support.recipes import SHRUNK

TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text()
OWN_VIDEOS, _, RESEARCH = TUTORIAL.partition("## For fairseq researchers")
PROGRAMS = ("slt", "fairseq-hydra-train", "fairseq-generate", "scripts/reproduce.py")
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/README.md")]


def commands_in(text):
    """Each command's words. A shell expands each block's loops and patterns when its turn comes."""
    recorders = [f'{name}() {{ printf "%s\\t" {name} "$@"; echo; }}' for name in PROGRAMS]
    for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL):
        lines = subprocess.check_output(
            ["bash", "-e", "-c", "\n".join([*recorders, block])], text=True
        )
        yield from (line.split("\t")[:-1] for line in lines.splitlines())


def serve_briefly(words):
    command = [sys.executable, "-m", "slt_fairseq.cli", *words, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        address = next((line for line in server.stdout if "http://" in line), None)
        server.terminate()
    assert address


@needs_shared
def test_from_videos_to_subtitles_captions_and_a_shared_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    videos = sorted((SHARED / "rsl" / "videos").iterdir())
    Path("videos").mkdir()
    Path("videos/anna.mp4").symlink_to(videos[0])
    Path("new.mp4").symlink_to(videos[1])
    header = re.search(r"```tsv\n(.*)", TUTORIAL)[1]
    rows = []
    for number, video in enumerate(videos[:9]):
        text = ["snake in box", "lion above wall"][number // 2 % 2]
        signer = ["anna", "ben"][number % 2]
        with av.open(video) as container:
            seconds = container.duration / av.time_base
        rows.append(f"{video}\t0\t{seconds}\t{signer}\t{text}\t{text.upper()}")
    Path("sentences.tsv").write_text("\n".join([header, *rows[:8]]))
    Path("more.tsv").write_text("\n".join([header, rows[8]]))

    shortcuts = {"prepare": ["--teacher", "none"], "train": ["optimization.max_update=2"]}
    outputs = {}
    for _, command, *words in commands_in(OWN_VIDEOS):
        if command == "serve":
            serve_briefly([command, *words])
        elif command == "train":
            run("slt", command, *words, *shortcuts[command]).ok()
        else:
            outputs[command] = slt(command, *words, *shortcuts.get(command, [])).ok()
    assert "-->" in Path("new.srt").read_text()
    assert "p = " in outputs["score"]
    assert Path("shared/model.md").exists()


def test_from_phoenix_to_a_papers_table(tmp_path, monkeypatch, capsys, forked_training):
    monkeypatch.chdir(tmp_path)
    for name in ("examples", "slt_fairseq"):
        Path(name).symlink_to(ROOT / name)
    texts = ["morgen regen .", "heute sonne .", "viel wind .", "kein regen ."]
    for split in ("train", "dev", "test"):
        rows = [
            {
                "name": f"{split}/{text}",
                "gloss": text.upper(),
                "text": text,
                "sign": torch.randn(9, 4),
            }
            for text in texts
        ]
        Path(f"phoenix14t.pami0.{split}").write_bytes(gzip.compress(pickle.dumps(rows)))
    tokenizer = fit_tokenizer(texts, Normalizer(), "bpe", bpe_size=30)
    Path("de.wiki.bpe.vs25000.model").write_bytes(tokenizer.sentencepiece)
    vectors = [f"{piece} 0.1 0.2" for piece in tokenizer.vocabulary.symbols]
    Path("de.wiki.bpe.vs25000.d300.w2v.txt").write_text("\n".join(vectors))
    monkeypatch.setattr(
        "slt_fairseq.data.teacher._embed", lambda texts, *_: np.eye(len(texts), dtype="f4")
    )

    for program, *words in commands_in(RESEARCH):
        if program == "slt":
            slt(*words, *["--teacher", "stand-in"] * (words[0] == "prepare")).ok()
        elif program == "scripts/reproduce.py":
            quick = ["--beams", "1", "--lenpens", "1", "--rows", "GASLT", "--set", *SHRUNK]
            monkeypatch.setattr(sys, "argv", [program, *words, *quick])
            load_script(program).main()
        elif program == "fairseq-hydra-train":
            run(program, *words, *(f"++{change}" for change in SHRUNK)).ok()
        else:
            run(program, *words, "--user-dir", ROOT / "slt_fairseq").ok()
    assert len(Path("out/test.hyp").read_text().splitlines()) == len(texts)
    assert "(15.74)" in capsys.readouterr().out


def test_the_reference_is_up_to_date():
    # In a new process, since other tests register parts of their own.
    command = [sys.executable, ROOT / "scripts" / "reference.py", "--check"]
    done = subprocess.run(
        command, env={**os.environ, "PYTHONPATH": str(ROOT)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_has_help_and_every_command_an_example(name):
    parser = subcommands(build_parser(name))[name]
    for each in subcommands(parser).values() or [parser]:
        assert f"slt {name}" in each.epilog
        assert [option.dest for option in options(each) if not option.help] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            anchors = [
                re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in headings
            ]
            assert anchor in anchors, f"{file}#{anchor}"
