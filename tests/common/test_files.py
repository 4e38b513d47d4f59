import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from slt_fairseq.common import files
from slt_fairseq.common.devices import choose_device
from slt_fairseq.common.errors import InputError
from slt_fairseq.common.files import claimed, staged, staged_together, write_lines

KILLED_WRITER = """
import os, sys
from slt_fairseq.common.files import claimed, staged
with claimed(sys.argv[1]), staged(sys.argv[1]) as draft:
    draft.write_text("half")
    os.kill(os.getpid(), 9)
"""


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def claim_briefly(path):
    with claimed(path):
        pass


def test_a_second_writer_is_refused_but_the_first_may_claim_again(tmp_path):
    out = tmp_path / "new" / "out.txt"
    with claimed(out), ThreadPoolExecutor() as other:
        claim_briefly(out)
        with pytest.raises(InputError, match="another command is writing"):
            other.submit(claim_briefly, out).result()
    assert not list(tmp_path.iterdir())


def test_waiting_writers_take_turns(tmp_path):
    counter = tmp_path / "counter"
    counter.write_text("0")

    def add_one(_):
        with claimed(counter, wait=True):
            write_lines(counter, [int(counter.read_text()) + 1])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(40)))
    assert contents(tmp_path) == {"counter": "40\n"}


def test_a_kill_frees_the_output_and_the_next_writer_cleans_up(tmp_path):
    out = tmp_path / "out[1].txt"
    out.write_text("old")
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, out]).returncode == -9
    claim_briefly(out)
    assert contents(tmp_path) == {out.name: "old"}


def test_an_input_is_never_an_output(tmp_path):
    source = tmp_path / "in.txt"
    source.write_text("input")
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    for out in (source, tmp_path / "soft", tmp_path / "hard", tmp_path):
        with pytest.raises(InputError, match="input"), claimed(out, inputs=[source]):
            pass


def test_only_an_absent_output_or_an_empty_folder_needs_no_overwrite(tmp_path):
    with claimed(tmp_path, overwrite=False), claimed(tmp_path / "out", overwrite=False):
        write_lines(tmp_path / "out", ["a"])
    for out in (tmp_path, tmp_path / "out"):
        with pytest.raises(InputError, match="--overwrite"), claimed(out, overwrite=False):
            pass


def test_the_mode_and_a_link_survive(tmp_path):
    real = tmp_path / ("手" * 85)
    real.touch(0o400)
    link = tmp_path / "link"
    link.symlink_to(real)
    with claimed(link):
        write_lines(link, ["new"])
    assert link.is_symlink()
    assert real.read_text() == "new\n"
    assert stat.S_IMODE(real.stat().st_mode) == 0o400


def test_a_pipe_is_written_through(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool, claimed(pipe, overwrite=False):
        received = pool.submit(pipe.read_text)
        write_lines(pipe, ["words"])
        assert received.result() == "words\n"
    assert pipe.is_fifo()


@pytest.mark.parametrize("in_one_step", [True, False])
def test_a_folder_is_replaced_whole(tmp_path, monkeypatch, in_one_step):
    if not in_one_step:
        monkeypatch.setattr(files, "_exchange", lambda first, second: False)
    write_lines(tmp_path / "out" / "old", ["old"])
    with staged(tmp_path / "out") as draft:
        write_lines(draft / "new", ["new"])
    assert contents(tmp_path / "out") == {"new": "new\n"}
    assert os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("others", [{}, {"notes.txt": "mine", ".hidden": "mine"}])
def test_old_results_never_stand_beside_new_ones(tmp_path, others):
    before = {"1.png": "old", "2.png": "old", **others}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(ZeroDivisionError), staged_together(tmp_path, ["*.png"]) as draft:
        (draft / "1.png").write_text(str(1 / 0))
    assert contents(tmp_path) == before
    with staged_together(tmp_path, ["*.png"]) as draft:
        (draft / "1.png").write_text("new")
    assert contents(tmp_path) == {"1.png": "new", **others}


@pytest.mark.parametrize("name", ["gpu", "cuda:99", "xla", "0"])
def test_a_device_that_is_not_there_is_refused(name):
    with pytest.raises(InputError, match=f"--device {name}.*cpu"):
        choose_device(name)
