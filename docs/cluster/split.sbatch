#!/bin/sh
#SBATCH --job-name=capsplit
#SBATCH --cpus-per-task=2
#SBATCH --mem=1G
#SBATCH --output=capsplit-%A_%a.log
#
# Usage: sbatch --array=0-7 split.sbatch 8 OPTIONS...
#
# The number of shards is an argument because the size of the array is another
# when only some of them are run again.
set -eu
shards=$1
shift
exec capsplit "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" --threads "${SLURM_CPUS_PER_TASK:-1}" -d
