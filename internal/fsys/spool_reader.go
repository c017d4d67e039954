package fsys

import "slices"

// A SpoolReader reads many small ranges of spools. Where they lie close together, it
// caches whole pages, which saves most system calls. The zero value is ready.
type SpoolReader struct {
	// pages is a ring, in which nextPage is replaced next. last was used last.
	pages    [cachedPages]page
	nextPage int
	last     *page
	// missed is a ring of the pages that were wanted once and not cached.
	missed   [cachedPages]pageID
	nextMiss int
}

const (
	pageSize    = 16 << 10
	cachedPages = 64
)

type pageID struct {
	spool  *Spool
	number int64
}

type page struct {
	pageID
	data []byte
}

// Read fills data from a spool that has stopped growing.
func (r *SpoolReader) Read(spool *Spool, data []byte, offset int64) error {
	id := pageID{spool, offset / pageSize}
	within := int(offset % pageSize)
	if within+len(data) <= pageSize && (id.number+1)*pageSize <= spool.filedBytes() {
		p, err := r.page(id)
		if err != nil {
			return err
		}
		if p != nil {
			copy(data, p.data[within:])
			return nil
		}
	}
	_, err := spool.ReadAt(data, offset)
	return err
}

// page returns a cached page. It loads one the second time that it is wanted, and returns
// nil the first time.
func (r *SpoolReader) page(id pageID) (*page, error) {
	if r.last != nil && r.last.pageID == id {
		return r.last, nil
	}
	for back := 1; back <= cachedPages; back++ {
		if p := &r.pages[(r.nextPage+cachedPages-back)%cachedPages]; p.pageID == id {
			r.last = p
			return p, nil
		}
	}
	if slices.Contains(r.missed[:], id) {
		return r.load(id)
	}
	r.missed[r.nextMiss] = id
	r.nextMiss = (r.nextMiss + 1) % cachedPages
	return nil, nil
}

func (r *SpoolReader) load(id pageID) (*page, error) {
	p := &r.pages[r.nextPage]
	r.nextPage = (r.nextPage + 1) % cachedPages
	p.pageID = pageID{} // until the read has succeeded
	if p.data == nil {
		p.data = make([]byte, pageSize)
	}
	if _, err := id.spool.ReadAt(p.data, id.number*pageSize); err != nil {
		return nil, err
	}
	p.pageID = id
	return p, nil
}
