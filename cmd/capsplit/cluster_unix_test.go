//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

// TestSlurmRecipe stands in for the scheduler. Of five shards one is killed, as
// for lack of memory, one is stopped, as at the time limit, and one never starts.
func TestSlurmRecipe(t *testing.T) {
	t.Parallel()
	recipes, err := filepath.Abs("../../docs/cluster")
	if err != nil {
		t.Fatal(err)
	}
	input := testcap.WriteTemp(t, "in put.pcap", testcap.Pcap(testcap.Sample()))
	whole, parts, work := t.TempDir(), t.TempDir(), t.TempDir()
	succeed(t, input, "-o", whole)
	task := func(job string, shard int) *exec.Cmd {
		command := exec.Command("sh", filepath.Join(recipes, "split.sbatch"), "5", "-r", input, "-o", parts)
		command.Dir = work
		command.Env = append(os.Environ(), "SLURM_ARRAY_JOB_ID="+job, fmt.Sprint("SLURM_ARRAY_TASK_ID=", shard))
		return command
	}
	wantUnfinished := func(want string, jobs ...string) {
		t.Helper()
		command := exec.Command(filepath.Join(recipes, "unfinished-shards.sh"), append([]string{"5"}, jobs...)...)
		command.Dir = work
		if got, err := command.Output(); string(got) != want || (err == nil) != (want == "") {
			t.Errorf("after jobs %v, unfinished are %q with error %v; want %q", jobs, got, err, want)
		}
	}

	output(t, task("70", 0))
	output(t, task("70", 3))
	for shard, signal := range map[int]string{1: "KILL", 2: "TERM"} {
		dying := filepath.Join(t.TempDir(), "capsplit")
		if err := os.WriteFile(dying, []byte("#!/bin/sh\nkill -"+signal+" $$\n"), 0o777); err != nil {
			t.Fatal(err)
		}
		command := task("70", shard)
		command.Env = append(command.Env, "PATH="+filepath.Dir(dying)+":"+os.Getenv("PATH"))
		if command.Run() == nil {
			t.Errorf("the task succeeded after SIG%s", signal)
		}
	}
	wantUnfinished("1,2,4\n", "70")

	// Shard 3 shows that running a finished one again does no harm.
	for _, shard := range []int{1, 2, 3, 4} {
		output(t, task("71", shard))
	}
	wantUnfinished("", "70", "71")
	if want := treeOf(t, whole); len(want) == 0 || !treeOf(t, parts).equals(want) {
		t.Error("the tasks together differ from one run")
	}
}
