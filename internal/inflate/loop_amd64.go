//go:build !purego

package inflate

import "golang.org/x/sys/cpu"

func fastLoop(t *tables, in []byte, at int, window *[fullAt + slackBytes]byte, written int) (int, int) {
	if !cpu.X86.HasBMI2 {
		return portableLoop(t, in, at, window, written)
	}
	return bmi2Loop(t, in, at, window, written)
}

// bmi2Loop has the contract of portableLoop, and needs inputMargin bytes to start.
//
//go:noescape
func bmi2Loop(t *tables, in []byte, at int, window *[fullAt + slackBytes]byte, written int) (newAt, newWritten int)
