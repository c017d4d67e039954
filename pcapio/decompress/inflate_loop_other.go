//go:build !amd64 || purego

package decompress

func fastLoop(t *tables, in []byte, at int, window *[fullAt + slackBytes]byte, written int) (int, int) {
	return portableLoop(t, in, at, window, written)
}
