package workload

import (
	"encoding/binary"
	"testing"
)

func TestEachRoundHasNewSessions(t *testing.T) {
	seed, store := new(Seed), NewStore(t.TempDir(), t.TempDir())
	packets, err := seed.packets(true)
	if err != nil {
		t.Fatal(err)
	}
	var round int64
	for _, p := range packets {
		round += int64(RecordHeaderBytes + len(p.frame))
	}
	census := func(rounds int64) *Inventory {
		path, err := store.Path(Input{Seed: seed, Openings: true, Bytes: rounds * round, Format: Classic})
		if err != nil {
			t.Fatal(err)
		}
		c, err := TakeInventory(path)
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	one, three := census(1), census(3)
	if _, _, named := three.RareName(); !named || one.Streams == 0 || three.Sessions != 3*one.Sessions || three.Streams != 3*one.Streams {
		t.Errorf("one round has %d sessions, %d streams; three have %d and %d; a rare name: %t", one.Sessions, one.Streams, three.Sessions, three.Streams, named)
	}
}

func TestNewAddressesKeepTheirChecksum(t *testing.T) {
	sum := func(words []byte) int {
		return (int(binary.BigEndian.Uint16(words)) + int(binary.BigEndian.Uint16(words[2:]))) % 0xffff
	}
	for _, address := range [][4]byte{{10, 0, 0, 7}, {0, 0, 0, 0}, {255, 255, 255, 255}} {
		for _, round := range []int{1, 300, 0xfffe} {
			changed := address
			readdress(changed[:], round)
			if changed == address || sum(changed[:]) != sum(address[:]) {
				t.Errorf("%v became %v in round %d", address, changed, round)
			}
		}
	}
}
