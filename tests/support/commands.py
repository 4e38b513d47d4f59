"""Running the real commands quickly: in forks of a server that has imported only fairseq."""

import contextlib
import importlib
import io
import json
import multiprocessing
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the reference data in ../shared is absent"
)

PLUGIN = ["--user-dir", ROOT / "slt_fairseq", "--task", "sign_to_text"]
TINY = [
    "--embed-dim",
    48,
    "--ffn-dim",
    96,
    "--encoder-layers",
    1,
    "--decoder-layers",
    1,
    "--dropout",
    0.05,
]
OPTIMIZER = [
    "--optimizer",
    "adam_l2",
    "--weight-decay",
    0,
    "--lr",
    0.004,
    "--batch-size",
    16,
    "--label-smoothing",
    0.1,
]
GASLT = ["--arch", "gaslt_small", "--criterion", "label_smoothed_kt"]
SIMULSLT = ["--arch", "simulslt_small", "--criterion", "ctc_distillation"]
ENTRY_POINTS = {
    "fairseq-train": "fairseq_cli.train:cli_main",
    "fairseq-hydra-train": "fairseq_cli.hydra_train:cli_main",
    "fairseq-generate": "fairseq_cli.generate:cli_main",
    "fairseq-validate": "fairseq_cli.validate:cli_main",
    "fairseq-interactive": "fairseq_cli.interactive:cli_main",
    "simuleval": "simuleval.cli:main",
    "slt": "slt_fairseq.cli:main",
}
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["pytest", "fairseq", "torch._dynamo"])


@dataclass
class Result:
    status: int
    output: str

    def ok(self):
        assert self.status == 0, self.output[-4000:]
        return self.output

    def refused(self, *phrases):
        """One message that has these phrases, and no traceback."""
        assert self.status != 0 and "Traceback" not in self.output, self.output[-4000:]
        [message] = [line for line in self.output.splitlines() if line.startswith("error: ")]
        for phrase in phrases:
            assert str(phrase) in message


def _child(arguments, log, prelude):
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    sys.argv = arguments
    module, function = ENTRY_POINTS[arguments[0]].split(":")
    exec(prelude, {})
    getattr(importlib.import_module(module), function)()


def run_together(*commands, prelude=""):
    with contextlib.ExitStack() as stack:
        logs = [stack.enter_context(tempfile.NamedTemporaryFile("r")) for _ in commands]
        jobs = [
            (list(map(str, command)), log.name, prelude) for command, log in zip(commands, logs)
        ]
        processes = [_FORKS.Process(target=_child, args=job) for job in jobs]
        for process in processes:
            process.start()
            stack.callback(process.kill)
        for process in processes:
            process.join(400)
        return [Result(process.exitcode, log.read()) for process, log in zip(processes, logs)]


def run(*command, prelude=""):
    return run_together(command, prelude=prelude)[0]


def train_command(data, out, *flags):
    return [
        "fairseq-train",
        data,
        *PLUGIN,
        *TINY,
        *OPTIMIZER,
        "--save-dir",
        out,
        "--log-format",
        "json",
        *flags,
    ]


def train(data, out, *flags, prelude=""):
    return run(*train_command(data, out, *flags), prelude=prelude)


def generate(data, checkpoint, *flags):
    return run("fairseq-generate", data, *PLUGIN, "--path", checkpoint, *flags)


def logged(output, tag):
    """The records that fairseq logged as JSON under this tag."""
    marks = (f"| {tag} | ", f"INFO:{tag}:")
    lines = [
        line
        for line in output.splitlines()
        if any(mark in line for mark in marks) and line.endswith("}")
    ]
    records = [json.loads(line[line.index("{") :]) for line in lines]
    return [
        {key.removeprefix(f"{tag}_"): float(value) for key, value in record.items()}
        for record in records
    ]


@dataclass
class SltResult(Result):
    stdout: str = ""

    def ok(self):
        super().ok()
        return self.stdout


def slt(*arguments):
    from slt_fairseq.cli import main

    out, err, status = io.StringIO(), io.StringIO(), 0
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code if isinstance(stop.code, int) else 1
            err.write("" if isinstance(stop.code, int) else f"{stop.code}\n")
    return SltResult(status, out.getvalue() + "\n" + err.getvalue(), out.getvalue())


def prepare_tables(corpus, out, *flags, frame_ms=80):
    tables = [
        part
        for split in ("train", "dev", "test")
        if (corpus / f"{split}.tsv").exists()
        for part in (f"--{split}", corpus / f"{split}.tsv")
    ]
    rate = ["--frame-ms", frame_ms] if frame_ms else []
    teacher = [] if "--teacher" in flags else ["--teacher", "none"]
    return slt("prepare", "table", *tables, *rate, *teacher, "--out", out, *flags)


def load_script(path):
    spec = importlib.util.spec_from_file_location(Path(path).stem, ROOT / path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
