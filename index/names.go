package index

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/index/internal/sorted"
	"github.com/capsplit/capsplit/internal/zstdenc"
	"github.com/capsplit/capsplit/split/names"
)

// Names are kept in pages of their own, which a table finds by their last session:
//
//	entries, size of the texts, the texts as a zstd frame, four columns
//
// An entry is a session, its protocol, its JA4 and one of its names. The last two
// are 0 for none, 1 for the next text, and else 1 + how far back their text is.
// The layout and these limits are part of the format.
const (
	// A name group is this many consecutive sessions. The postings of names point to groups.
	nameGroupSessions = 4096
	maxNameEntries    = 1 << 14
	maxNameTexts      = 2 << 20
	// unfinishedBit is added to the protocol of a session whose Names are Unfinished.
	// Its name group is posted under unfinishedText, which is no domain.
	unfinishedBit  = 1 << 7
	unfinishedText = ""
)

// The columns of a page of names.
const (
	entrySession = iota
	entryApp
	entryJA4
	entryName
	entryColumns
)

// The columns of the table of those pages.
const (
	namePageLast = iota
	namePageOffset
	namePageLength
	namePageChecksum
)

func namePageSchema() sorted.Schema {
	return sorted.Schema{Key: 1, PageRows: 256, Columns: []column.Kind{column.Delta, column.Delta, column.Plain, column.Plain}}
}

// nameKey returns the key of a domain, or of a JA4 in lower case.
func nameKey(text string, hashBits int) uint64 { return xxhash.Sum64String(text) >> (64 - hashBits) }

// appText returns the text under which the name groups of a protocol are posted. It is no
// name, since those are printable.
func appText(app names.App) string { return string([]byte{0, byte(app)}) }

// packedNames is the names of one name group.
type packedNames struct {
	pages [][]byte
	// lasts has each page's last session.
	lasts []uint64
	keys  []uint64
}

// A namePacker makes pages of names. The zero namePacker is ready.
type namePacker struct {
	packed   packedNames
	hashBits int
	recent   recentKeys
	groups   uint64
	// posted has the protocols of the group so far.
	posted [unfinishedBit]bool

	columns [entryColumns][]uint64
	texts   []byte
	// places numbers the texts from 1.
	places  map[string]uint64
	encoder column.Encoder
	frames  zstdenc.Encoder
}

func (p *namePacker) beginGroup(sessions, hashBits int) {
	p.hashBits = hashBits
	p.groups++
	clear(p.posted[:])
	for c := range p.columns {
		if cap(p.columns[c]) < sessions {
			p.columns[c] = make([]uint64, 0, sessions)
		}
	}
}

func (p *namePacker) add(id uint32, of *names.Names) {
	if of.App == names.NoApp && len(of.List) == 0 && of.JA4 == (names.JA4{}) && !of.Unfinished {
		return
	}
	if of.App != names.NoApp && !p.posted[of.App] {
		p.posted[of.App] = true
		p.addKey(appText(of.App))
	}
	app := uint64(of.App)
	if of.Unfinished {
		app |= unfinishedBit
		p.addKey(unfinishedText)
	}
	for i := range max(len(of.List), 1) {
		var ja4, name uint64
		var isNew bool
		if i == 0 && of.JA4 != (names.JA4{}) {
			ja4, isNew = p.code(of.JA4.String())
			if isNew || of.JA4 != of.JA4.Folded() {
				p.addKey(of.JA4.Folded().String())
			}
		}
		if i < len(of.List) {
			// A text that the page already has is still new as a name if it came as a JA4.
			name, isNew = p.code(of.List[i])
			if isNew || len(of.List[i]) == len(of.JA4) {
				for domain := range names.Domains(of.List[i]) {
					p.addKey(domain)
				}
			}
		}
		for c, value := range [...]uint64{entrySession: uint64(id), entryApp: app, entryJA4: ja4, entryName: name} {
			p.columns[c] = append(p.columns[c], value)
		}
		if len(p.columns[entrySession]) == maxNameEntries || len(p.texts) > maxNameTexts/2 {
			p.endPage()
		}
	}
}

// addKey drops most repeats, as of a parent domain.
func (p *namePacker) addKey(text string) {
	if key := nameKey(text, p.hashBits); p.recent.add(key, p.groups) {
		p.packed.keys = append(p.packed.keys, key)
	}
}

// code returns the value that stands for a text in an entry, and adds the text if it is new.
func (p *namePacker) code(text string) (code uint64, isNew bool) {
	if place := p.places[text]; place != 0 {
		return 2 + uint64(len(p.places)) - place, false
	}
	if p.places == nil {
		p.places = map[string]uint64{}
	}
	p.places[text] = uint64(len(p.places)) + 1
	p.texts = append(column.AppendNumbers(p.texts, uint64(len(text))), text...)
	return 1, true
}

func (p *namePacker) endPage() {
	sessions := p.columns[entrySession]
	if len(sessions) == 0 {
		return
	}
	var frame []byte
	if len(p.texts) > 0 {
		p.frames.Begin(nil, zstdenc.Small)
		p.frames.Add(p.texts, []zstdenc.Record{{Size: uint32(len(p.texts))}}, false)
		frame = p.frames.End()
	}
	page := column.AppendBytes(column.AppendNumbers(nil, uint64(len(sessions)), uint64(len(p.texts))), frame)
	p.packed.lasts = append(p.packed.lasts, sessions[len(sessions)-1])
	for c, kind := range [...]column.Kind{entrySession: column.Delta, entryApp: column.Dictionary, entryName: column.Plain} {
		page = p.encoder.Append(page, kind, p.columns[c])
		p.columns[c] = p.columns[c][:0]
	}
	p.packed.pages = append(p.packed.pages, page)
	p.texts = p.texts[:0]
	clear(p.places)
}

// endGroup returns what was added since the last call.
func (p *namePacker) endGroup() (packed packedNames) {
	p.endPage()
	packed = p.packed
	p.packed = packedNames{}
	slices.Sort(packed.keys)
	packed.keys = slices.Compact(packed.keys)
	return packed
}
