package report

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"io"
	"slices"
	"sync"

	"github.com/capsplit/capsplit/internal/fsys"
)

const (
	// censusParts is the number of logs. Each keeps up to 256 KiB in memory, and the rest in a scratch file.
	censusParts = 128
	// censusPassBytes is how much of a part is counted at a time.
	censusPassBytes = 16 << 20
)

// A Census counts the sessions of each name exactly, in memory that does not grow
// with the number of names. It notes each name in the part that its hash picks,
// and then counts one part at a time. It is safe for concurrent use.
type Census struct {
	space     fsys.ScratchSpace
	seed      maphash.Seed
	passBytes int64
	parts     [censusParts]censusPart
}

// A censusPart is a log of entries: session (uvarint) | size of the name (uvarint) | name.
type censusPart struct {
	sync.Mutex
	log   *fsys.Spool
	entry []byte
	err   error
}

// NewCensus returns an empty census, which must be closed.
func NewCensus() *Census {
	c := &Census{seed: maphash.MakeSeed(), passBytes: censusPassBytes}
	for i := range c.parts {
		c.parts[i].log = c.space.NewSpool()
	}
	return c
}

// Close removes the scratch file, if one was needed.
func (c *Census) Close() error { return c.space.Close() }

// Add notes that a session has a name, which it may have had before. Sessions have
// small numbers of the caller's choice.
func (c *Census) Add(session uint64, name string) {
	part := &c.parts[maphash.String(c.seed, name)%censusParts]
	part.Lock()
	defer part.Unlock()
	if part.err == nil {
		part.entry = append(binary.AppendUvarint(binary.AppendUvarint(part.entry[:0], session), uint64(len(name))), name...)
		_, part.err = part.log.Write(part.entry)
	}
}

// each calls use with every name and its sorted sessions.
func (c *Census) each(use func(name string, sessions []uint64)) error {
	reader := bufio.NewReaderSize(nil, 32<<10)
	for i := range c.parts {
		part := &c.parts[i]
		if part.err != nil {
			return part.err
		}
		passes := uint64((part.log.Size() + c.passBytes - 1) / c.passBytes)
		for pass := range passes {
			reader.Reset(io.NewSectionReader(part.log, 0, part.log.Size()))
			byName, err := readCensus(reader, func(name []byte) bool { return maphash.Bytes(c.seed, name)/censusParts%passes == pass })
			if err != nil {
				return err
			}
			for name, sessions := range byName {
				sessions.compact()
				use(name, *sessions)
			}
		}
	}
	return nil
}

// A sessionList has the numbers of the sessions with one name.
type sessionList []uint64

func (l *sessionList) add(session uint64) {
	if len(*l) == cap(*l) && len(*l) > 1 { // so that repeats take no more room than the rest
		l.compact()
		*l = slices.Grow(*l, len(*l))
	}
	*l = append(*l, session)
}

func (l *sessionList) compact() {
	slices.Sort(*l)
	*l = slices.Compact(*l)
}

// readCensus reads a part's log, and returns the sessions of the wanted names.
func readCensus(reader *bufio.Reader, isWanted func(name []byte) bool) (map[string]*sessionList, error) {
	byName := map[string]*sessionList{}
	var name []byte
	for {
		session, err := binary.ReadUvarint(reader)
		if errors.Is(err, io.EOF) {
			return byName, nil
		}
		size, sizeErr := binary.ReadUvarint(reader)
		name = slices.Grow(name[:0], int(size))[:size]
		_, nameErr := io.ReadFull(reader, name)
		if err := errors.Join(err, sizeErr, nameErr); err != nil {
			return nil, err
		}
		if !isWanted(name) {
			continue
		}
		sessions := byName[string(name)]
		if sessions == nil {
			sessions = new(sessionList)
			byName[string(name)] = sessions
		}
		sessions.add(session)
	}
}
