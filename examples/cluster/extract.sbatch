#!/usr/bin/env bash
# Extract features on many machines, into one folder.
#
#   sbatch --array=1-20 examples/cluster/extract.sbatch videos/*.mp4 --out features
#
# The arguments are those of `slt extract`. Number the array from 1, without gaps.
#SBATCH --job-name=slt-extract
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=1G
#SBATCH --time=04:00:00
#SBATCH --requeue
set -euo pipefail

shard="$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT"
exec slt extract "$@" --shard "$shard" --jobs "$SLURM_CPUS_PER_TASK"
