"""The Slurm scripts, with stand-ins for Slurm's own commands."""

import os
import subprocess
import sys
from pathlib import Path

from support.commands import ROOT
from support.in_turn import SMALL_CORPUS

SCRIPTS = ROOT / "examples" / "cluster"
STAND_INS = {
    "python": "echo gloo",
    "scontrol": 'if [ "$1" = show ]; then printf "first\\nsecond\\n"; else echo "$@" >requeued; fi',
    "srun": 'shift 2; SLURM_PROCID=5 SLURM_LOCALID=1 "$@"; kill -USR1 $PPID; sleep 1',
    "fairseq-hydra-train": 'printf "%s\\n" "$@" >arguments',
}


def test_the_shards_of_an_array_extract_every_file_once(tmp_path):
    recordings = sorted((SMALL_CORPUS.parent / "recordings").glob("*.pose"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    slurm = {"SLURM_ARRAY_TASK_COUNT": "2", "SLURM_CPUS_PER_TASK": "1", "PATH": path}
    for number in (1, 2):
        command = ["bash", SCRIPTS / "extract.sbatch", *recordings, "--out", tmp_path]
        environment = {**os.environ, **slurm, "SLURM_ARRAY_TASK_ID": str(number)}
        subprocess.run(command, env=environment, check=True)
        assert len(list(tmp_path.glob("*.npy"))) == 3 * number


def test_each_task_gets_its_rank_and_the_signal_requeues_the_job(tmp_path):
    for name, body in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    slurm = {
        "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        "SLURM_JOB_NODELIST": "first,second",
        "SLURM_JOB_ID": "42",
        "SLURM_NTASKS": "8",
        "SLURM_CPUS_PER_TASK": "4",
    }
    recipe = ROOT / "examples" / "phoenix14t" / "gaslt.yaml"
    command = ["bash", SCRIPTS / "train.sbatch", recipe, SMALL_CORPUS, "my out"]
    subprocess.run(command, env=slurm, cwd=tmp_path)
    arguments = (tmp_path / "arguments").read_text().splitlines()
    settings = dict(argument.split("=") for argument in arguments[4:])
    assert settings["checkpoint.save_dir"] == f"'{tmp_path}/my out'"
    assert settings["++distributed_training.distributed_rank"] == "5"
    assert settings["++distributed_training.device_id"] == "1"
    assert settings["++distributed_training.distributed_world_size"] == "8"
    assert settings["++distributed_training.distributed_init_method"] == "tcp://first:20042"
    assert (tmp_path / "requeued").read_text() == "requeue 42\n"
