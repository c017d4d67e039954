package intake

import (
	"errors"
	"fmt"

	"github.com/capsplit/capsplit/pcapio"
)

// A fault is how a file ends: an offset times faultKinds, plus one of these kinds.
// Ledgers store faults, so the values must never change.
const (
	endsCut     = 1
	endsDamaged = 2
	faultKinds  = 4
)

// faultOf returns the fault for an error about a file's content, and 0 for any other.
func faultOf(end error) uint64 {
	if cut, ok := errors.AsType[*pcapio.CutError](end); ok {
		return uint64(cut.Offset)*faultKinds + endsCut
	}
	if damage, ok := errors.AsType[*pcapio.DamageError](end); ok {
		return uint64(damage.Offset)*faultKinds + endsDamaged
	}
	return 0
}

// errorOf is the reverse of faultOf.
func errorOf(name string, fault uint64) error {
	offset := int64(fault / faultKinds)
	switch fault % faultKinds {
	case endsCut:
		return &pcapio.CutError{Name: name, Offset: offset}
	case endsDamaged:
		return &pcapio.DamageError{Name: name, Offset: offset, Cause: "the packets before that are stored; use --salvage to add those after it"}
	}
	return nil
}

func errChanged(name string) error {
	return fmt.Errorf("%s was replaced while it was read, so some of its packets may be lost; record more often, or keep more files in the ring", name)
}

func errOptionNeeded(in *Input, option string) error {
	return fmt.Errorf("a run with %s has stored a part of %s; run it again in that way to add the rest", option, in.Name())
}
