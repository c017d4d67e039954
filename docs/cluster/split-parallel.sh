#!/bin/sh
# Usage: split-parallel.sh HOST[,HOST...] SHARDS JOBLOG OPTIONS...
#
# Runs one shard at a time on each host, in this directory, which the hosts must
# share. With an existing job log, it runs only the shards that did not succeed.
set -eu
hosts=$1 shards=$2 joblog=$3
shift 3
seq 0 $((shards - 1)) |
	parallel --sshlogin "$hosts" --jobs 1 --workdir "$PWD" --joblog "$joblog" --resume-failed --tag \
		--quote capsplit "$@" --shard "{}/$shards" -d
