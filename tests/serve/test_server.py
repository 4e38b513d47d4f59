import asyncio
import http.client
import io
import json
import re
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from slt_fairseq import Translator
from slt_fairseq.common.keypoints import holistic
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.serve import answers, stepping
from slt_fairseq.serve.server import Limits
from support import media
from support.commands import ROOT

FINISH = json.dumps({"type": "finish"})


@pytest.fixture(scope="module")
def address(serving, endless):
    with serving(Translator.load(endless), Limits(10, 4800), waitk=2) as server:
        yield server.address


@pytest.fixture(scope="module")
def video_address(serving, video_model):
    with serving(Translator.load(video_model[1]), Limits(message_bytes=1000), waitk=1) as server:
        yield server.address


@contextmanager
def session(address, path="features"):
    for _ in range(100):  # an earlier test's sessions may still be closing
        with connect(f"ws://{address}/{path}", proxy=None) as connection:
            if json.loads(connection.recv(30))["type"] == "ready":
                yield connection
                return
        time.sleep(0.1)
    pytest.fail("no session became free")


def ask(connection, message):
    connection.send(message)
    return json.loads(connection.recv(30))


def timed_words(replies):
    return [(word["text"], word["time_ms"]) for reply in replies for word in reply["words"]]


def send_file(address, data, name="clip.mp4"):
    """Returns the answers that are not requests for bytes."""
    with session(address, "file") as connection:
        connection.send(json.dumps({"type": "file", "name": name, "size": len(data)}))
        replies = []
        while not replies or replies[-1]["type"] == "words":
            message = json.loads(connection.recv(30))
            if message["type"] == "read":
                connection.send(data[message["offset"] :][: message["length"]])
            else:
                replies.append(message)
        return replies


def watch_steps(monkeypatch, before_each):
    advance = stepping.advance_streams

    def watched(streams):
        before_each(streams)
        return advance(streams)

    monkeypatch.setattr(stepping, "advance_streams", watched)


def test_eight_sessions_get_what_they_would_alone_while_others_misbehave(address, endless, data):
    test = PreparedFolder(data).split("test")
    recordings = [np.vstack([test.frames(index), test.frames(index + 8)]) for index in range(8)]

    def converse(connection, frames):
        replies = [ask(connection, frame.tobytes()) for frame in frames[:9]]
        assert ask(connection, b"\0" * 5)["type"] == "error"
        replies.append(ask(connection, frames[9:].tobytes()))
        replies.append(ask(connection, FINISH))
        return timed_words(replies)

    with ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        *good, dropped, rude = (stack.enter_context(session(address)) for _ in range(10))
        with connect(f"ws://{address}/features", proxy=None) as extra:
            assert "sessions are in use" in json.loads(extra.recv(30))["message"]
        found = pool.map(converse, good, recordings)
        dropped.send(recordings[0].tobytes())
        dropped.socket.shutdown(socket.SHUT_RDWR)
        assert "NaN" in ask(rude, np.full(12, np.nan, "<f4").tobytes())["message"]
        assert ask(rude, "{")["type"] == "error"
        with pytest.raises(ConnectionClosed, match="1009"):
            ask(rude, bytes(4848))
        model = Translator.load(endless)
        for words, frames in zip(found, recordings):
            alone = model.stream(waitk=2, endless=True).replay(frames)
            assert alone
            assert words == [(word.text, word.time_ms) for word in alone]


def test_sessions_that_are_ready_together_share_a_step(simulslt, monkeypatch):
    model = Translator.load(simulslt)
    stepper = stepping.Stepper()
    sizes = []
    began = threading.Event()
    all_wait = threading.Event()

    def hold_the_first(streams):
        sizes.append(len(streams))
        began.set()
        all_wait.wait(30)

    def push():
        frames = np.ones((1, 12), np.float32)
        return asyncio.ensure_future(stepper.advance(model.stream(waitk=1), frames, False, False))

    async def four_sessions():
        first = push()
        await asyncio.to_thread(began.wait, 30)
        others = [push() for _ in range(3)]
        await asyncio.sleep(0)
        all_wait.set()
        await asyncio.gather(first, *others)

    watch_steps(monkeypatch, hold_the_first)
    asyncio.run(four_sessions())
    assert sizes == [1, 3]


def test_it_streams_by_the_checkpoints_policy_and_shows_the_draft(serving, simulslt, data):
    model = Translator.load(simulslt)
    model.spec = replace(model.spec, policy="waitk:2")
    stream = model.stream(waitk=2)
    drafts = []
    with serving(model) as server, session(server.address, "features?draft") as connection:
        for frame in PreparedFolder(data).split("test").frames(0):
            reply = ask(connection, frame.tobytes())
            assert timed_words([reply]) == [
                (word.text, word.time_ms) for word in stream.push(frame)
            ]
            assert reply["draft"] == stream.draft
            drafts += reply["draft"]
    assert drafts


def test_it_refuses_other_origins_and_names(address):
    for origin in ("http://elsewhere.example", "http://127.0.0.1:1", "null"):
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://{address}/features", origin=origin, proxy=None)
    for path, headers, status in [
        ("/", {}, 200),
        ("/", {"Host": "elsewhere.example"}, 403),
        ("/../server.py", {}, 404),
    ]:
        client = http.client.HTTPConnection(address)
        client.request("GET", path, headers=headers)
        assert client.getresponse().status == status


@pytest.mark.parametrize("path", ["video", "file"])
def test_a_model_without_an_encoder_refuses_video(address, path):
    with connect(f"ws://{address}/{path}", proxy=None) as connection:
        assert "ready-made features" in json.loads(connection.recv(30))["message"]


def test_it_says_when_it_falls_behind_and_hangs_up_on_silence(serving, simulslt, monkeypatch):
    watch_steps(monkeypatch, lambda streams: time.sleep(1.2))
    model = Translator.load(simulslt)
    with serving(model, Limits(idle_seconds=1)) as server, session(server.address) as connection:
        assert ask(connection, bytes(48))["behind"]
        assert "nothing arrived" in json.loads(connection.recv(30))["message"]


def test_too_long_a_sentence_is_refused_whole_and_can_still_be_finished(serving, simulslt):
    frames = np.ones((751, 12), "<f4")  # a minute is 750
    with serving(Translator.load(simulslt)) as server, session(server.address) as connection:
        message = ask(connection, frames.tobytes())["message"]
        assert "slt endless" in message
        assert "--one-sentence" not in message
        assert ask(connection, FINISH)["read_ms"] == 0


def test_work_ends_when_its_client_has_left(serving, endless, monkeypatch):
    steps = []
    began = threading.Event()

    def slowly(streams):
        steps.append(streams)
        began.set()
        time.sleep(0.05)

    watch_steps(monkeypatch, slowly)
    with serving(Translator.load(endless)) as server:
        with session(server.address) as connection:
            connection.send(bytes(48 * 64 * 300))
            assert began.wait(30)
        time.sleep(0.5)
        count = len(steps)
        time.sleep(0.3)
        assert len(steps) == count < 300


def test_the_command_listens_on_loopback_and_stops_in_the_middle_of_a_message(endless):
    command = [sys.executable, "-m", "slt_fairseq.cli", "serve", endless, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    frames = np.random.default_rng(0).normal(size=(2**20 // 48, 12)).astype("<f4")
    # A shell makes its background jobs ignore Ctrl-C, and the server would inherit that.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    server = subprocess.Popen(command, cwd=ROOT, preexec_fn=heed_ctrl_c, **pipes)
    with server, ExitStack() as stack:
        stack.callback(server.kill)
        line = next(line for line in server.stdout if "http://" in line)
        address = re.search(r"http://(127\.0\.0\.1:\d+)/", line)[1]
        connection = stack.enter_context(session(address))
        connection.send(frames.tobytes())
        time.sleep(0.3)
        server.send_signal(signal.SIGINT)
        with pytest.raises(ConnectionClosed):
            connection.recv(30)
        assert server.wait(30) == 0
        assert "Traceback" not in server.stderr.read()


def test_pictures_on_the_ticks_and_a_file_give_the_words_of_translate(video_address, video_model):
    folder, checkpoint = video_model
    [expected] = Translator.load(checkpoint).run([folder / "green.mp4"], waitk=1)
    replies = send_file(video_address, (folder / "green.mp4").read_bytes())
    assert timed_words(replies) == [(word.text, word.time_ms) for word in expected.words]
    with session(video_address, "video") as connection:
        replies = []
        for tick in range(10):
            picture = io.BytesIO()
            Image.fromarray(media.scene(tick / 5, "green")).save(picture, "PNG")
            replies.append(ask(connection, struct.pack("<d", 200 * tick) + picture.getvalue()))
        replies.append(ask(connection, FINISH))
    assert " ".join(text for text, _ in timed_words(replies)) == expected.text


def test_a_file_cannot_name_another_on_the_server(video_address, video_model):
    other = video_model[0] / "green.mp4"
    for name, text in {
        str(other): "not a video",
        "list.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{other}\n#EXT-X-ENDLIST\n",
        "list.mp4": f"ffconcat version 1.0\nfile '{other}'\n",
        "empty.mp4": "",
    }.items():
        [reply] = send_file(video_address, text.encode(), name)
        assert reply["type"] == "error"
        assert "Choose another video" in reply["advice"]


def test_a_client_that_sends_the_wrong_bytes_is_told(video_address):
    with session(video_address, "file") as connection:
        request = ask(connection, json.dumps({"type": "file", "name": "a.mp4", "size": 5000}))
        assert request == {"type": "read", "offset": 0, "length": 1000}
        assert "1000 bytes" in ask(connection, b"too few")["message"]


def test_subtitles_refuse_what_is_no_sentence(address):
    with session(address, "subtitles") as connection:
        sentence = {"type": "sentence", "text": "rain", "start_ms": "soon", "end_ms": 5}
        assert "start_ms" in ask(connection, json.dumps(sentence))["message"]


def test_it_tells_which_hands_the_last_frame_shows():
    layout = holistic()
    frames = np.ones((2, layout.points, layout.dims), np.float32)
    frames[1, list(layout.parts["left_hand"])] = np.nan
    seen = answers.sighting(frames.reshape(2, -1), layout)["seen"]
    assert seen == {"signer": True, "left_hand": False, "right_hand": True}
    assert answers.sighting(frames.reshape(2, -1), None) == {}
