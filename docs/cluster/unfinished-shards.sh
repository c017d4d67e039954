#!/bin/sh
# Usage: unfinished-shards.sh SHARDS JOB...
#
# Prints the shards that none of these split.sbatch jobs has finished, as a list for
# sbatch --array, and exits with 1 if there are any. Run it where sbatch was run.
set -eu
[ $# -ge 2 ] || { echo "usage: $0 SHARDS JOB..." >&2 && exit 2; }
last=$(($1 - 1))
shift
unfinished=
for shard in $(seq 0 "$last"); do
	for job; do
		[ ! -e "capsplit-${job}_$shard.done" ] || continue 2
	done
	unfinished=$unfinished${unfinished:+,}$shard
done
[ -z "$unfinished" ] || { echo "$unfinished" && exit 1; }
