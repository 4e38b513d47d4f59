import contextlib
import re
import subprocess
import sys

import pytest

from support.commands import ROOT


@pytest.fixture(scope="session")
def serving():
    @contextlib.contextmanager
    def serve(checkpoint, *flags):
        """Yields the server's host and port."""
        command = [
            sys.executable,
            "-m",
            "slt_fairseq.cli",
            "serve",
            checkpoint,
            "--port",
            0,
            *flags,
        ]
        with subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, text=True, cwd=ROOT
        ) as server:
            try:
                yield next(
                    found[1]
                    for line in server.stdout
                    if (found := re.search(r"http://(.+)/", line))
                )
            finally:
                server.kill()

    return serve
