//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

// TestSlurmRecipe stands in for the scheduler, and runs one task a second time.
func TestSlurmRecipe(t *testing.T) {
	t.Parallel()
	input, whole, parts := writeTemp(t, "in put.pcap", testcap.Pcap(testcap.Sample())), t.TempDir(), t.TempDir()
	succeed(t, input, "-o", whole)
	for _, task := range []int{0, 1, 2, 1} {
		command := exec.Command("sh", "../../docs/cluster/split.sbatch", "3", "-r", input, "-o", parts)
		command.Env = append(os.Environ(), fmt.Sprint("SLURM_ARRAY_TASK_ID=", task))
		output(t, command)
	}
	if want := treeOf(t, whole); len(want) == 0 || !treeOf(t, parts).equals(want) {
		t.Error("the tasks together differ from one run")
	}
}
