import asyncio
import http.client
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from websockets.asyncio.client import connect as connect_async
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from slt_fairseq import Translator
from slt_fairseq.data.prepared import PreparedFolder
from slt_fairseq.serve.captions import Captions
from slt_fairseq.serve.server import CaptionServer, Limits

FINISH = json.dumps({"type": "finish"})


@pytest.fixture(scope="module")
def address(serving, endless):
    with serving(endless, "--waitk", 2, "--max-sessions", 10, "--max-message-bytes", 4800) as found:
        yield found


@contextmanager
def session(address):
    for _ in range(100):  # an earlier test's sessions may still be closing
        with connect(f"ws://{address}/features", proxy=None) as connection:
            if json.loads(connection.recv(30))["type"] == "ready":
                yield connection
                return
        time.sleep(0.1)
    pytest.fail("no session became free")


def ask(connection, message):
    connection.send(message)
    return json.loads(connection.recv(30))


def test_eight_sessions_get_what_they_would_alone_while_others_misbehave(address, endless, data):
    test, model = PreparedFolder(data).split("test"), Translator.load(endless)
    recordings = [
        np.concatenate([test.frames(index), test.frames(index + 8)]) for index in range(8)
    ]

    def converse(connection, frames):
        answers = [ask(connection, frame.tobytes()) for frame in frames[:9]]
        assert ask(connection, b"\0" * 5)["type"] == "error"
        answers += [ask(connection, frames[9:].tobytes()), ask(connection, FINISH)]
        return [(word["text"], word["time_ms"]) for answer in answers for word in answer["words"]]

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
        alone = [model.stream(waitk=2, endless=True).replay(frames) for frames in recordings]
        assert list(found) == [
            [(word.text, word.time_ms) for word in words] for words in alone
        ] and all(alone)


def test_it_listens_on_loopback_and_refuses_other_origins_and_names(address):
    assert address.startswith("127.0.0.1:")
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


def test_a_model_without_an_encoder_refuses_video(address):
    with connect(f"ws://{address}/video", proxy=None) as connection:
        assert "ready-made features" in json.loads(connection.recv(30))["message"]


def test_it_says_when_it_falls_behind_and_hangs_up_on_silence(simulslt, monkeypatch):
    model, answer = Translator.load(simulslt), Captions.answer
    monkeypatch.setattr(
        Captions, "answer", lambda self, message: time.sleep(1.2) or answer(self, message)
    )

    async def converse():
        captions = CaptionServer(
            model, lambda: model.stream(waitk=1), Limits(idle_seconds=1), set()
        )
        async with await captions.start("127.0.0.1", 0) as server:
            port = next(iter(server.sockets)).getsockname()[1]
            async with connect_async(f"ws://127.0.0.1:{port}/features", proxy=None) as connection:
                await connection.send(bytes(48))
                return [json.loads(message) async for message in connection]

    _, words, goodbye = asyncio.run(converse())
    assert words["behind"] and "nothing arrived" in goodbye["message"]
