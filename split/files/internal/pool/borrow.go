package pool

const (
	// maxBorrowed lets most sessions end, and be written in one go, before their
	// first packets must be given back.
	maxBorrowed = 96 << 20
	// With more buckets than maxBorrowers under way, few end in that time. Copies
	// then give larger writes, since they leave no gaps in memory.
	maxBorrowers = 12 << 10
	// worthWriting is the size from which a file's loans are written and not copied.
	worthWriting = 16 << 10
)

// Borrow lets Write leave data where it is if it lies in this memory, until the
// next call. The pool calls release when it needs the memory no longer, at the
// latest in Flush or Close. So many pools, this one among them, borrow the same.
func (p *Pool) Borrow(memory []byte, release func(), pools int) error {
	// What the buffers have never used is not resident, and may be borrowed instead.
	allowed := min(maxBorrowed, pools*p.chunks.untouched())
	if 2*len(memory) > allowed || pools*p.heldBuckets > maxBorrowers {
		release()
		return p.giveBack(p.lenders.count, 0)
	}
	if err := p.giveBack(p.lenders.excess(allowed-len(memory)), p.lenders.count/2); err != nil {
		release()
		return err
	}
	p.lenders.add(memory, release)
	return nil
}

// giveBack ends the loans from so many of the oldest lenders. A bucket that has
// had nothing since the stale ones has most likely ended, so copying it would be wasted.
func (p *Pool) giveBack(lenders, stale int) (err error) {
	for i := 0; lenders > 0 && i < p.oldest.Len(); i++ {
		for file := p.files.Value(*p.oldest.At(i)); file != nil; file = file.Next {
			if file.borrowed.size == 0 {
				continue
			}
			switch first, last := p.ages(&file.borrowed); {
			case first >= lenders:
			case last < stale || file.waiting() >= worthWriting:
				err = p.drain(file)
			default:
				err = p.settle(file, 0)
			}
			if err != nil {
				return err
			}
		}
	}
	p.lenders.release(lenders)
	return nil
}

// settle ends a file's loans by copying them, if that leaves room for so many
// more bytes, and else by writing the file out.
func (p *Pool) settle(file *File, more int) error {
	if file.borrowed.size == 0 {
		return nil
	}
	if (int(file.borrowed.size)+more)/chunkSize+1 >= p.chunks.available {
		return p.drain(file)
	}
	p.gathered = p.collect(p.gathered[:0], &file.borrowed)
	p.chunks.append(&file.copied, p.gathered)
	return nil
}
