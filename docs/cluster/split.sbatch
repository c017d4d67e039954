#!/bin/sh
#SBATCH --job-name=capsplit
#SBATCH --cpus-per-task=2
#SBATCH --mem=1G
#SBATCH --output=capsplit-%A_%a.log
#
# Usage: sbatch --array=0-7 split.sbatch 8 OPTIONS...
#        sbatch --array=0-7 split.sbatch 8 dataset OPTIONS..., and then join.sbatch
#
# The number of shards is an argument because a second run of some of them has a
# smaller array. Success is what is recorded, because a task that runs out of memory
# or time, or loses its node, has no chance to record a failure.
set -eu
shards=$1
shift
finished=capsplit-${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID.done
rm -f "$finished"
capsplit "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" --threads "${SLURM_CPUS_PER_TASK:-1}" -d
touch "$finished"
