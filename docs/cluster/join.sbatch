#!/bin/sh
#SBATCH --job-name=capsplit-join
#SBATCH --mem=1G
#SBATCH --output=capsplit-%j.log
#SBATCH --kill-on-invalid-dep=yes
#
# Usage: sbatch --dependency=afterok:JOB join.sbatch SHARDS_DIR -o DIR [--split 80/10/10]
#
# Joins the shards of a dataset once all tasks of the split.sbatch job have succeeded.
# If one fails, this job is cancelled: submit it again with the job that repeats that task.
set -eu
exec capsplit dataset --join "$@" -d
