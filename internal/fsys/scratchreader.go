package fsys

// A LogReader reads many small stretches of logs. Where they lie close together, it
// reads ahead, and so spares most system calls. It is for one goroutine, and the
// zero Reader is ready.
type LogReader struct {
	pages [readerPages]page
	// recent are the last pages that were wanted and not read, and next the one to replace.
	recent           [readerPages]pageID
	next, nextRecent int
	last             *page
}

const (
	pageSize    = 16 << 10
	readerPages = 64
)

type pageID struct {
	log    *ScratchLog
	number int64
}

type page struct {
	pageID
	data []byte
}

// Read fills data from a log that has stopped growing.
func (r *LogReader) Read(l *ScratchLog, data []byte, offset int64) error {
	id, within := pageID{l, offset / pageSize}, int(offset%pageSize)
	var p *page
	if within+len(data) <= pageSize && (id.number+1)*pageSize <= int64(len(l.blocks))*blockSize {
		var err error
		if p, err = r.page(id); err != nil {
			return err
		}
	}
	if p == nil {
		_, err := l.ReadAt(data, offset)
		return err
	}
	copy(data, p.data[within:])
	return nil
}

// page reads a page the second time that it is wanted, and returns nil before that.
func (r *LogReader) page(id pageID) (*page, error) {
	if r.last != nil && r.last.pageID == id {
		return r.last, nil
	}
	for back := 1; back <= readerPages; back++ {
		if p := &r.pages[(r.next+readerPages-back)%readerPages]; p.pageID == id {
			r.last = p
			return p, nil
		}
	}
	for _, wanted := range r.recent {
		if wanted != id {
			continue
		}
		p := &r.pages[r.next]
		r.next, p.pageID = (r.next+1)%readerPages, (pageID{})
		if p.data == nil {
			p.data = make([]byte, pageSize)
		}
		if _, err := id.log.ReadAt(p.data, id.number*pageSize); err != nil {
			return nil, err
		}
		p.pageID = id
		return p, nil
	}
	r.recent[r.nextRecent], r.nextRecent = id, (r.nextRecent+1)%readerPages
	return nil, nil
}
