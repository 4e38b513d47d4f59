"""Killing a command at chosen changes to the disk, and running it twice at once.

All runs are forks of one process that has run the command before, so none pays for imports.
"""

import hashlib
import importlib
import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import torch

from support.commands import ENTRY_POINTS

_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.truncate")


def examine(work, old, new, results):
    """Run the command `old`, and then `new` over its results in many ways.

    `results` is a pattern for the files that count, in the folder `work`.
    """
    torch.set_num_threads(1)  # a fork has no other threads
    os.chdir(work)
    if old[1] == "draw":  # MediaPipe starts threads, which a fork would wait for in vain
        importlib.import_module("mediapipe")
        assert _wait(_start(old)) == 0
    else:
        _call(old)
    before = shutil.copytree(work, f"{work}-before")
    old_result = _digests(results)
    assert old_result

    seen = _run_watched(new, results)
    new_result = _digests(results)
    assert new_result != old_result
    assert not _litter()
    for point, state in enumerate(seen):  # what a kill would leave, at every point there is
        assert state in (old_result, new_result), (point, state, old_result, new_result)

    last_old = max(point for point, state in enumerate(seen) if state == old_result)
    for point in (len(seen) - 1, last_old // 2, last_old):
        _restore(before, work)
        assert _wait(_start(new, kill_at=point)) == -signal.SIGKILL
        assert _digests(results) in (old_result, new_result), (point, _digests(results))

    both = [_start(new), _start(new)]  # on what the last kill has left
    assert sorted(map(_wait, both)) in ([0, 0], [0, 1])
    assert _digests(results) == new_result
    assert not _litter(), _litter()


def _call(command):
    sys.argv = list(map(str, command))
    module, function = ENTRY_POINTS[sys.argv[0]].split(":")
    getattr(importlib.import_module(module), function)()


def _on_each_change(act):
    """Python announces each change before it makes it."""
    work = os.getcwd()
    is_acting = False

    def hook(event, arguments):
        nonlocal is_acting
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if is_acting or not (is_write or event in _CHANGES) or isinstance(arguments[0], int):
            return
        if os.path.abspath(os.fsdecode(arguments[0])).startswith(work):
            is_acting = True
            act()
            is_acting = False

    sys.addaudithook(hook)


def _start(command, kill_at=None, before=None):
    child = os.fork()
    if child:
        return child
    status = 2
    try:
        signal.alarm(120)
        points = iter(range(10**6))
        if kill_at is not None:
            _on_each_change(lambda: next(points) == kill_at and os.kill(os.getpid(), 9))
        if before:
            _on_each_change(before)
        _call(command)
        status = 0
    except SystemExit as stop:
        print(stop.code)
        status = 1 if re.search("another command|is in use", str(stop.code)) else 2
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        lifetime = sys.modules.get("slt_fairseq.tasks.lifetime")
        if lifetime:
            lifetime.end_run()  # as at a normal exit
        sys.stdout.flush()
        os._exit(status)


def _wait(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _run_watched(command, results):
    record = Path(f"{os.getcwd()}-states")

    def note():
        with record.open("a") as file:
            print(json.dumps(_digests(results)), file=file)

    assert _wait(_start(command, before=note)) == 0
    return [json.loads(line) for line in record.read_text().splitlines()]


def _digests(pattern):
    shown = [path for path in Path().glob(pattern) if "/." not in f"/{path}"]
    return {str(path): _digest(path) for path in shown if path.is_file()}


def _digest(path):
    content = path.read_bytes()
    if path.suffix == ".html":  # its pictures hold the time of day
        content = re.sub(rb"base64,[^\"]*", b"", content)
    if path.suffix == ".pt":  # the rest of a checkpoint holds times
        state = torch.load(path, weights_only=True)
        content = repr(state["task_state"]).encode()
        content += b"".join(value.numpy().tobytes() for value in state["model"].values())
    return hashlib.sha256(content).hexdigest()[:8]


def _litter():
    return [str(path) for ending in ("lock", "partial") for path in Path().rglob(f".*.{ending}")]


def _restore(before, work):
    os.chdir("/")
    shutil.rmtree(work)
    shutil.copytree(before, work)
    os.chdir(work)
