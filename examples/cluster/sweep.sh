#!/usr/bin/env bash
# Train every combination of some settings, each as one job of a Slurm array.
#
#   examples/cluster/sweep.sh examples/phoenix14t/gaslt.yaml data sweep \
#       ++common.seed=1,2,3 ++model.dropout=0.3,0.5 hydra.launcher.gpus_per_node=1
#
# It needs `pip install hydra-submitit-launcher`, and waits until all jobs have ended.
# With LAUNCHER=submitit_local, the jobs run on this machine.
set -euo pipefail

recipe=$(realpath "$1")
data=$(realpath "$2")
out=$(realpath --canonicalize-missing "$3")
shift 3

# Job N saves in $out/N, and $out/N/.hydra/overrides.yaml lists its settings.
exec fairseq-hydra-train --multirun \
    --config-dir "$(dirname "$recipe")" \
    --config-name "$(basename "$recipe" .yaml)" \
    "hydra/launcher=${LAUNCHER:-submitit_slurm}" \
    "hydra.launcher.timeout_min=240" \
    "hydra.sweep.dir='$out'" \
    "task.data='$data'" \
    "checkpoint.save_dir='$out/\${hydra:job.num}'" \
    "++distributed_training.distributed_world_size=1" \
    "$@"
