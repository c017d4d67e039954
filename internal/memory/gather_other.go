//go:build !amd64 || purego

package memory

func copyAll(dst []byte, pieces [][]byte) {
	for i := -ahead; i < len(pieces); i++ {
		if i+ahead < len(pieces) {
			soon := pieces[i+ahead]
			Prefetch(soon[:min(len(soon), firstBytes)])
		}
		if i >= 0 {
			dst = dst[copy(dst, pieces[i]):]
		}
	}
}
