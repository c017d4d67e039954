package session

import (
	"bytes"
	"testing"
)

func TestOverlapsDoNotDependOnOtherHeldData(t *testing.T) {
	for _, others := range []int{0, pageBytes - 2} {
		var got []byte
		a := NewAssembler(AssemblerOptions{}, func(stream Stream, data []byte, _ bool) error {
			if stream.FromServer {
				got = append(got, data...)
			}
			return nil
		})
		send := func(fromServer bool, seq uint32, data []byte) {
			a.accept(Stream{FromServer: fromServer}, seq, segment{data: data, length: uint32(len(data))}, sender{})
		}
		send(false, 100, make([]byte, others))
		send(true, 100, []byte("aaaa"))
		send(true, 101, []byte("bbbb"))
		if err := a.Finish(); err != nil || !bytes.Equal(got, []byte("aaaab")) {
			t.Errorf("beside %d held bytes: got %q, %v", others, got, err)
		}
	}
}
