package index

import (
	"math"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/index/internal/sorted"
	"github.com/capsplit/capsplit/internal/zstdenc"
	"github.com/capsplit/capsplit/split/names"
)

// HasNames reports whether the index has the names and protocols that a scan finds at the
// default tunnel depth.
func (ix *Index) HasNames() bool {
	return ix.root.present[namePageSection] && ix.confirmed && ix.facts.namesRevision == names.Revision
}

// Named returns, in order, the IDs of the sessions that have names or a protocol
// and that match accepts. It looks only near those that have one of the
// fingerprints, or a name that is or is under one of the domains, if these keys
// are complete. The names that are kept are valid until match returns.
func (ix *Index) Named(domains []string, fingerprints []names.JA4, complete bool, keep names.Keep, match func(*names.Names) bool) (ids []uint64, err error) {
	if !complete {
		groups := new(sorted.Set)
		groups.AddRange(0, ix.nameGroups())
		return ix.Names(keep).matching(groups, match)
	}
	texts := slices.Clone(domains)
	for _, ja4 := range fingerprints {
		texts = append(texts, ja4.Folded().String())
	}
	return ix.Names(keep).matching(ix.groupsPosted(texts), match)
}

// WithApps returns, in order, the IDs of the sessions that have any of some protocols.
func (ix *Index) WithApps(apps []names.App) (ids []uint64, err error) {
	var texts []string
	for _, app := range apps {
		texts = append(texts, appText(app))
	}
	return ix.Names(names.Keep{}).matching(ix.groupsPosted(texts), func(n *names.Names) bool { return slices.Contains(apps, n.App) })
}

func (ix *Index) nameGroups() uint64 { return ix.root.sessions/nameGroupSessions + 1 }

// groupsPosted returns the name groups that may have any of some texts.
func (ix *Index) groupsPosted(texts []string) *sorted.Set {
	groups := new(sorted.Set)
	keys := keysOf(texts, func(text string) sorted.Range { return only(nameKey(text, ix.root.hashBits)) })
	ix.pages.Lookup(ix.root.refs[nameSection], sorted.Join(keys), ix.nameGroups(), groups)
	return groups
}

// matching returns the sessions of some name groups that match accepts.
func (r *NameReader) matching(groups *sorted.Set, match func(*names.Names) bool) (ids []uint64, err error) {
	for group := range groups.All() {
		for end := (group + 1) * nameGroupSessions; r.seek(group*nameGroupSessions, end); {
			if id := r.session(); id >= end {
				break
			} else if match(r.take()) {
				ids = append(ids, id)
			}
		}
	}
	return ids, r.ix.pages.Err
}

// namePageAt returns where the page of names is that a row of their table describes.
func namePageAt(row *sorted.Cursor) sorted.Ref {
	return sorted.Ref{Offset: row.At(namePageOffset), Length: row.At(namePageLength), Checksum: row.At(namePageChecksum)}
}

// A NameReader gives the names of sessions, in order of ID.
type NameReader struct {
	ix    *Index
	keep  names.Keep
	table *sorted.Cursor
	// opened says that the table is at a page, whose entries from at on are left.
	opened, ended bool
	entries       [entryColumns][]uint64
	at            int
	// texts begins with "" for none. The entries have places in it.
	texts []string

	names names.Names
	// kept has those of names.List, unless all are kept. Many names may have one pick.
	kept map[string]bool

	plain   []byte
	columns column.Decoder
	frames  *zstd.Decoder
}

// Names returns a reader for an index that HasNames.
func (ix *Index) Names(keep names.Keep) *NameReader {
	return &NameReader{ix: ix, keep: keep, kept: map[string]bool{}, table: ix.pages.Cursor(ix.root.refs[namePageSection], namePageSchema())}
}

// Of returns a session's names. Each ID must be higher than the last.
func (r *NameReader) Of(id uint64) (names.Names, error) {
	if !r.seek(id, math.MaxUint64) || r.session() != id {
		return names.Names{}, r.ix.pages.Err
	}
	r.names.List = nil // the caller may keep it
	return *r.take(), r.ix.pages.Err
}

func (r *NameReader) session() uint64 { return r.entries[entrySession][r.at] }

// seek moves to the first entry of a session from this one on, and reports
// whether there is one. It reads no page that ends in a later name group than end does.
func (r *NameReader) seek(id, end uint64) bool {
	for r.ix.pages.Err == nil && !r.ended {
		for sessions := r.entries[entrySession]; r.at < len(sessions); r.at++ {
			if sessions[r.at] >= id {
				return true
			}
		}
		r.ended = r.opened && !r.table.Next() || !r.table.Seek(id)
		if r.ended {
			break
		}
		r.opened = r.table.At(namePageLast) < end
		if !r.opened {
			break
		}
		r.decode(namePageAt(r.table))
	}
	return false
}

// take returns the names of the session at hand, and moves past it.
func (r *NameReader) take() *names.Names {
	id, n := r.session(), &r.names
	app := r.entries[entryApp][r.at]
	n.App = names.App(app &^ unfinishedBit)
	n.JA4 = names.JA4{}
	n.List = n.List[:0]
	n.Unfinished = app&unfinishedBit != 0
	copy(n.JA4[:], r.texts[r.entries[entryJA4][r.at]])
	clear(r.kept)
	for more, isFirst := true, true; more; more, isFirst = r.seek(id, (id/nameGroupSessions+1)*nameGroupSessions) && r.session() == id, false {
		if name := r.texts[r.entries[entryName][r.at]]; name != "" {
			r.addName(r.keep.Choose(name, isFirst))
		}
		r.at++
	}
	return n
}

func (r *NameReader) addName(name string) {
	switch {
	case r.keep.All:
		r.names.List = append(r.names.List, name)
	case name != "" && !r.kept[name]:
		name = strings.Clone(name) // or it would keep its whole page in memory
		r.names.List = append(r.names.List, name)
		r.kept[name] = true
	}
}

func (r *NameReader) decode(ref sorted.Ref) {
	in := column.NewFieldReader(r.ix.pages.Get(ref))
	count := in.Int(maxNameEntries)
	size := in.Int(maxNameTexts)
	if !r.decodeTexts(in.Bytes(), size) || count == 0 || !r.decodeEntries(in.Rest(), count) {
		r.ix.pages.Fail(ref, "a page of names in the index is malformed")
	}
}

func (r *NameReader) decodeTexts(frame []byte, size int) bool {
	r.texts = append(r.texts[:0], "")
	if size == 0 {
		return true
	}
	if r.frames == nil {
		r.frames = zstdenc.NewDecoder(maxNameTexts)
	}
	var err error
	r.plain, err = r.frames.DecodeAll(frame, slices.Grow(r.plain[:0], size+zstdenc.Slack))
	if err != nil || len(r.plain) != size {
		return false
	}
	all := string(r.plain)
	in := column.NewFieldReader(r.plain)
	for len(in.Rest()) > 0 {
		length := len(in.Bytes())
		r.texts = append(r.texts, all[size-len(in.Rest())-length:][:length])
	}
	return !in.Failed()
}

func (r *NameReader) decodeEntries(rest []byte, count int) bool {
	for c := range r.entries {
		r.entries[c] = slices.Grow(r.entries[c][:0], count)[:count]
		var err error
		if rest, err = r.columns.Decode(r.entries[c], rest); err != nil {
			return false
		}
	}
	seen := uint64(0)
	for i := range count {
		for _, code := range [...]*uint64{&r.entries[entryJA4][i], &r.entries[entryName][i]} {
			switch {
			case *code == 1 && seen+1 < uint64(len(r.texts)):
				seen++
				*code = seen
			case *code > 1 && *code-2 < seen:
				*code = seen - (*code - 2)
			case *code != 0:
				return false
			}
		}
	}
	r.at = 0
	sessions := r.entries[entrySession]
	return slices.IsSorted(sessions) && sessions[count-1] < r.ix.root.sessions
}
