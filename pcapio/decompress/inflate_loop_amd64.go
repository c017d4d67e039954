//go:build !purego

package decompress

import "golang.org/x/sys/cpu"

func fastLoop(t *tables, in []byte, at int, window *[fullAt + slackBytes]byte, written int) (int, int) {
	if !cpu.X86.HasBMI1 || !cpu.X86.HasBMI2 {
		return portableLoop(t, in, at, window, written)
	}
	return bmiLoop(t, in, at, window, written)
}

// bmiLoop has the contract of portableLoop, and needs inputMargin bytes to start.
//
//go:noescape
func bmiLoop(t *tables, in []byte, at int, window *[fullAt + slackBytes]byte, written int) (newAt, newWritten int)
