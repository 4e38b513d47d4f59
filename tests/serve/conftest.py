import asyncio
import contextlib
import threading
from types import SimpleNamespace

import pytest

from slt_fairseq.serve.server import CaptionServer


@pytest.fixture(scope="session")
def serving():
    @contextlib.contextmanager
    def serve(translator, *arguments, **settings):
        """Run a server on a free loopback port, in a thread. Yields its `address` and `loop`."""
        captions = CaptionServer(translator, *arguments, **settings)
        loop = asyncio.new_event_loop()
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        server = asyncio.run_coroutine_threadsafe(captions.start("127.0.0.1", 0), loop).result()
        port = next(iter(server.sockets)).getsockname()[1]
        try:
            yield SimpleNamespace(address=f"127.0.0.1:{port}", loop=loop)
        finally:
            loop.call_soon_threadsafe(server.close)
            asyncio.run_coroutine_threadsafe(server.wait_closed(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()

    return serve
