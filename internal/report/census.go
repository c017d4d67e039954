package report

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"io"
	"math/bits"
	"slices"
	"strings"
	"sync"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/fsys"
)

const (
	// Each part keeps up to 256 KiB in memory, and the rest in a scratch file.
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

// A censusPart is a log of entries: session (number) | size (number) | name.
type censusPart struct {
	sync.Mutex
	log   *fsys.ScratchLog
	entry []byte
	err   error
}

// NewCensus returns an empty census, which must be closed.
func NewCensus() *Census {
	c := &Census{seed: maphash.MakeSeed(), passBytes: censusPassBytes}
	for i := range c.parts {
		c.parts[i].log = c.space.NewLog()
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

// each calls use with every name, and its sessions in order.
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

// CountNames finds the commonest names. A session counts for each of its names.
func (o *Overview) CountNames(census *Census, trafficOf func(session uint64) index.Traffic) error {
	best := leaders[share]{count: listed, compare: commonestFirst}
	var vote domainVote
	var named []uint64 // a bit for each session
	o.nameCount, o.named = 0, 0
	err := census.each(func(name string, sessions []uint64) {
		s := share{name: name}
		for _, session := range sessions {
			s.amount = s.plus(&Conversation{Traffic: trafficOf(session)})
			named = append(named, make([]uint64, max(int(session/64)+1-len(named), 0))...)
			named[session/64] |= 1 << (session % 64)
		}
		best.offer(&s)
		vote.cast(name)
		o.nameCount++
	})
	if err != nil {
		return err
	}
	for _, word := range named {
		o.named += uint64(bits.OnesCount64(word))
	}
	o.names = best.take()
	if o.nameCount >= 4*listed {
		err = census.each(func(name string, _ []uint64) { vote.recount(name) })
	}
	o.commonDomain, o.underCommon = vote.winner(o.nameCount)
	return err
}

// A domainVote finds the longest domain that most of many names are under. That gives
// away made-up domains and tunnels through DNS, in which no one name stands out.
// It has a candidate of one label, one of two and one of three.
type domainVote [3]struct {
	domain      string
	lead, count uint64
}

// cast takes each name once. If any domain has a majority, it is the one that is left.
func (v *domainVote) cast(name string) {
	for i := range v {
		candidate, parent := &v[i], lastLabels(name, i+1)
		if candidate.lead == 0 || parent == candidate.domain {
			candidate.domain = parent
			candidate.lead++
		} else {
			candidate.lead--
		}
	}
}

// recount takes each name again, after all were cast.
func (v *domainVote) recount(name string) {
	for i := range v {
		if lastLabels(name, i+1) == v[i].domain {
			v[i].count++
		}
	}
}

func (v *domainVote) winner(names uint64) (domain string, count uint64) {
	for _, candidate := range slices.Backward(v[:]) {
		if candidate.domain != "" && 2*candidate.count > names {
			return candidate.domain, candidate.count
		}
	}
	return "", 0
}

// lastLabels returns "" unless the name has more labels than that.
func lastLabels(name string, labels int) string {
	at := len(name)
	for ; labels > 0; labels-- {
		at = strings.LastIndexByte(name[:at], '.')
		if at < 0 {
			return ""
		}
	}
	return name[at+1:]
}
