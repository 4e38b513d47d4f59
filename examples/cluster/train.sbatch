#!/usr/bin/env bash
# Train one model on several nodes, and go back into the queue when time runs out.
#
#   sbatch --gpus-per-node=4 examples/cluster/train.sbatch examples/phoenix14t/gaslt.yaml data out
#
# Further arguments change the recipe's settings. Each task is one process, with one GPU.
#SBATCH --job-name=slt-train
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@60
#SBATCH --open-mode=append
set -euo pipefail

recipe=$(realpath "$1")
data=$(realpath "$2")
out=$(realpath --canonicalize-missing "$3")
shift 3

first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
port=$((20000 + SLURM_JOB_ID % 10000))
backend=$(python -c "import torch; print('nccl' if torch.cuda.is_available() else 'gloo')")

# A minute before the time limit. The next turn continues from the last checkpoint.
trap 'scontrol requeue "$SLURM_JOB_ID"' USR1

# Each task learns its rank only from srun. hydra's own files get a folder for each rank.
with_rank='exec "$@" \
    "++distributed_training.distributed_rank=$SLURM_PROCID" \
    "++distributed_training.device_id=$SLURM_LOCALID"'

srun --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_PER_TASK" bash -c "$with_rank" train \
    fairseq-hydra-train \
    --config-dir "$(dirname "$recipe")" \
    --config-name "$(basename "$recipe" .yaml)" \
    "task.data='$data'" \
    "checkpoint.save_dir='$out'" \
    "hydra.run.dir='$out/rank-\${oc.env:SLURM_PROCID}'" \
    "++distributed_training.distributed_world_size=$SLURM_NTASKS" \
    "++distributed_training.distributed_init_method=tcp://$first_node:$port" \
    "++distributed_training.distributed_backend=$backend" \
    "++distributed_training.distributed_no_spawn=true" \
    "$@" &
wait $!  # in the background, or the shell would not see the signal
