"""Running MediaPipe's graphs, without its slow imports and without its chatter."""

import atexit
import importlib
import importlib.metadata
import importlib.util
import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from slt_fairseq.common.errors import InputError, require_extra

VERSION = "0.10.21"  # the last whose wheel holds the models; later ones also report their usage
_CHATTER = re.compile(rb"[IW]\d{4} |INFO: |WARNING: All log messages")
_HUSHING = threading.RLock()


@cache
def framework() -> Any:
    """The module `mediapipe.python`."""
    if "mediapipe" not in sys.modules:
        _import_without_initializing("mediapipe")
    module = require_extra("mediapipe.python", "video")
    installed = importlib.metadata.version("mediapipe")
    if installed != VERSION:
        raise InputError(
            f"this needs mediapipe {VERSION}, not {installed}. "
            f"Run: pip install mediapipe=={VERSION}"
        )
    for message in ("detection", "landmark"):  # packets can only be read as known messages
        importlib.import_module(f"mediapipe.framework.formats.{message}_pb2")
    module.resource_util.set_resource_dir(str(Path(module.__file__).parents[2]))
    return module


def _import_without_initializing(name: str) -> None:
    """Put off a package's `__init__` until somebody wants a name from it.

    MediaPipe's imports Matplotlib, OpenCV and an audio library. That takes over a second, and
    needs system libraries that the graphs do not.
    """
    spec = importlib.util.find_spec(name)
    if spec is None or spec.loader is None:
        return
    package = importlib.util.module_from_spec(spec)
    loader = spec.loader

    def initialize(attribute: str) -> Any:
        is_probe = attribute.startswith("_") and attribute != "__version__"
        if is_probe:  # tools such as inspect and pickle ask every module for these
            raise AttributeError(attribute)
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = initialize
    sys.modules[name] = package


@contextmanager
def hushed() -> Iterator[None]:
    """Drop what MediaPipe's C++ logs to standard error, and pass on all else that is written."""
    with _HUSHING, tempfile.TemporaryFile() as caught:
        standard_error = os.dup(2)
        os.dup2(caught.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
            caught.seek(0)
            os.write(2, b"".join(line for line in caught if not _CHATTER.match(line)))


class Graph:
    """A running graph, which answers one set of input packets at a time."""

    def __init__(self, config: str, outputs: tuple[str, ...]) -> None:
        self._outputs: dict[str, Any] = {}
        self._timestamp = 0
        with hushed():
            self._graph = framework().CalculatorGraph(graph_config=config)
            for name in outputs:
                self._graph.observe_output_stream(name, self._outputs.__setitem__)
            self._graph.start_run({})
            self._graph.wait_until_idle()
        atexit.register(self._graph.close)

    def __call__(self, **packets: Any) -> dict[str, Any]:
        """The output packets by name. An output that the graph did not find is absent."""
        self._outputs.clear()
        self._timestamp += 1
        for name, packet in packets.items():
            self._graph.add_packet_to_input_stream(name, packet.at(self._timestamp))
        self._graph.wait_until_idle()
        return dict(self._outputs)
