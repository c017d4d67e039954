package pool

import (
	"unsafe"

	"github.com/capsplit/capsplit/internal/memory"
)

// A loan is less than directSize bytes of a lender's memory.
type loan struct {
	offset uint32
	size   uint16
	lender uint8
}

const loanSize = int32(unsafe.Sizeof(loan{}))

// A debt is one file's loans, and the size of all. The zero debt is empty.
type debt struct {
	loans chain
	size  int32
}

// loanAt returns the loan that has this place in its chain, and lies in this chunk.
func (a *arena) loanAt(chunk, place int32) *loan {
	return (*loan)(unsafe.Pointer(&a.memory[int(chunk)*chunkSize+int(place&(chunkSize-1))]))
}

// addLoan takes data that lies at this offset in the current lender's memory.
func (p *Pool) addLoan(d *debt, offset uintptr, size int) {
	if !d.hasPlace() {
		p.chunks.extend(&d.loans)
	}
	p.putLoan(d, offset, size)
}

// hasPlace reports whether the debt's last chunk can take another loan.
func (d *debt) hasPlace() bool { return d.loans.size&(chunkSize-1) != 0 }

// putLoan is addLoan for a debt that hasPlace. It is small enough to be inlined.
func (p *Pool) putLoan(d *debt, offset uintptr, size int) {
	*p.chunks.loanAt(d.loans.last, d.loans.size) = loan{uint32(offset), uint16(size), p.lenders.latest}
	d.loans.size += loanSize
	d.size += int32(size)
}

// expectLoans brings some files into the cache, and asks for the places of their next loans.
func (p *Pool) expectLoans(files []*File) {
	var places [lookahead]unsafe.Pointer
	for i, file := range files {
		places[i%lookahead] = unsafe.Pointer(p)
		if file != nil {
			places[i%lookahead] = unsafe.Pointer(p.chunks.loanAt(file.borrowed.loans.last, file.borrowed.loans.size))
		}
	}
	memory.PrefetchLines(places[:len(files)])
}

// ages returns those of the lenders of the first and the last loan of a debt that is not empty.
func (p *Pool) ages(d *debt) (first, last int) {
	return p.lenders.age(p.chunks.loanAt(d.loans.first, 0).lender), p.lenders.age(p.chunks.loanAt(d.loans.last, d.loans.size-loanSize).lender)
}

// collect appends a debt's bytes to dst, and empties it.
func (p *Pool) collect(dst []byte, d *debt) []byte {
	if d.size == 0 {
		return dst
	}
	p.listed = p.chunks.take(p.listed[:0], &d.loans)
	loans := unsafe.Slice((*loan)(unsafe.Pointer(&p.listed[0])), len(p.listed)/int(loanSize))
	pieces := p.pieces[:0]
	for _, each := range loans {
		pieces = append(pieces, p.lenders.ring[each.lender].memory[each.offset:][:each.size])
	}
	p.pieces, d.size = pieces, 0
	return memory.Gather(dst, pieces)
}
