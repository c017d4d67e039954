package metadata

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// secrets gives each file the secrets of its own sessions, whether they come before
// or after the packets. If All are asked for, it gives each file every block instead.
type secrets struct {
	shared        *Shared
	subscriptions *subscriptions

	// These are set if only the Needed secrets are given.
	log    *logReader
	finder *finder
	// prefixSizes lists the sizes of the cut client randoms that have been seen.
	prefixSizes []uint8
	// unmatched has the sessions that may need a key under another identifier, and have had none under their own.
	unmatched container.Generations[topic, struct{}]
	lines     []entry // scratch space

	// These are used if All are given.
	blocks      []secretsBlock
	blockHashes map[uint64]bool
}

type secretsBlock struct {
	kind secretType
	data []byte
}

// hiddenSession is a topic that serves only to count each such session once.
type hiddenSession struct{ flow dissect.Flow }

// allSecrets is the topic of a file that gets them all.
type allSecrets struct{}

// supply appends the known secrets that a packet's file lacks.
func (s *secrets) supply(dst []byte, format pcapio.PcapngFormat, p *packet) []byte {
	switch s.shared.Secrets {
	case None:
		return dst
	case All:
		return s.supplyAll(dst, format, p.file)
	}
	found := s.finder.find(p)
	hidden := found.hidden
	for _, h := range found.handshakes {
		if h.id.isPrefix() {
			if !slices.Contains(s.prefixSizes, h.id.size) {
				s.prefixSizes = append(s.prefixSizes, h.id.size)
			}
			whole, ambiguous := s.log.complete(h.id)
			if ambiguous { // all but one of the keys are of other sessions
				hidden = true
				continue
			}
			h.id = whole
		}
		dst = s.supplyLines(dst, format, p.file, h)
	}
	if hidden && s.subscriptions.subscribe(p.file, topicOf(hiddenSession{p.layers.Flow.Session()})) {
		s.shared.unmatched.Add(1)
	}
	return dst
}

func (s *secrets) supplyLines(dst []byte, format pcapio.PcapngFormat, file *session.Key, h handshake) []byte {
	t := topicOf(h.id)
	isNew := s.subscriptions.subscribe(file, t)
	if !isNew && !h.offersECH {
		return dst
	}
	lines := s.claim(t, h)
	if !isNew {
		return dst
	}
	var text []byte
	for _, line := range lines {
		text = append(text, line.data...)
	}
	return appendKeyLog(dst, format, h.id.secretType(), text)
}

// claim returns the lines of a handshake that files know under a topic, and notes whether they can decrypt it.
func (s *secrets) claim(t topic, h handshake) []entry {
	s.lines = s.log.claim(s.lines, h.id)
	if slices.ContainsFunc(s.lines, decryptsSession) {
		s.unmatched.Delete(t)
	} else if h.offersECH || len(s.lines) > 0 {
		s.unmatched.Set(t, struct{}{})
	}
	return s.lines
}

// decryptsSession is false for a line that only opens an encrypted client hello. The
// session's keys are then logged under the random inside that.
func decryptsSession(line entry) bool { return !bytes.HasPrefix(line.data, []byte("ECH_")) }

// observe reads a block's secrets, and passes them to the files that have subscribed.
func (s *secrets) observe(format pcapio.PcapngFormat, block pcapio.Block, late deliveries) {
	number, data := block.Secrets()
	switch kind := secretType(number); {
	case s.shared.Secrets == None:
	case s.shared.Secrets == All:
		s.observeAll(format, secretsBlock{kind, data}, late)
	case kind.isKnown():
		s.observeKeyLog(format, kind, data, late)
	default:
		s.shared.unknown.Store(true)
	}
}

func (s *secrets) observeKeyLog(format pcapio.PcapngFormat, kind secretType, data []byte, late deliveries) {
	texts := map[session.Key][]byte{}
	claimed := map[topic]bool{}
	deliver := func(line entry, t topic) {
		for file := range s.subscriptions.subscribers(t) {
			if !bytes.HasSuffix(texts[*file], line.data) { // a file may have subscribed to a random and to its prefix
				texts[*file] = append(texts[*file], line.data...)
			}
			if !claimed[t] {
				claimed[t] = true
				s.claim(t, handshake{id: line.id})
			}
		}
	}
	for _, line := range s.log.readBlock(kind.lines(data, s.shared.noteWithheld)) {
		deliver(line, topicOf(line.id))
		if line.id.kind != clientRandom {
			continue
		}
		for _, size := range s.prefixSizes {
			prefix := line.id.prefix(size)
			t := topicOf(prefix)
			if _, ambiguous := s.log.complete(prefix); !ambiguous {
				deliver(line, t)
			} else if s.subscriptions.hasSubscriber(t) {
				s.unmatched.Set(t, struct{}{})
			}
		}
	}
	for file, text := range texts {
		late[file] = appendKeyLog(nil, format, kind, text)
	}
}

// rotateUnmatched counts and forgets the sessions that have been without their keys since its last call.
func (s *secrets) rotateUnmatched() {
	s.shared.unmatched.Add(uint64(len(s.unmatched.Older)))
	s.unmatched.Rotate()
}

func (s *secrets) supplyAll(dst []byte, format pcapio.PcapngFormat, file *session.Key) []byte {
	if s.subscriptions.subscribe(file, topicOf(allSecrets{})) {
		for _, block := range s.blocks {
			dst = format.AppendSecrets(dst, uint32(block.kind), block.data)
		}
	}
	return dst
}

func (s *secrets) observeAll(format pcapio.PcapngFormat, block secretsBlock, late deliveries) {
	hash := maphash.Bytes(seed, block.data) + uint64(block.kind)
	if s.blockHashes[hash] {
		return
	}
	if s.blockHashes == nil {
		s.blockHashes = map[uint64]bool{}
	}
	s.blockHashes[hash] = true
	block.data = bytes.Clone(block.data)
	s.blocks = append(s.blocks, block)
	for file := range s.subscriptions.subscribers(topicOf(allSecrets{})) {
		late[*file] = format.AppendSecrets(late[*file], uint32(block.kind), block.data)
	}
}

// appendKeyLog appends lines in blocks of a size that every reader accepts.
func appendKeyLog(dst []byte, format pcapio.PcapngFormat, kind secretType, lines []byte) []byte {
	const blockBytes = 1 << 20
	for len(lines) > 0 {
		end := min(len(lines), blockBytes) - 1
		end += bytes.IndexByte(lines[end:], '\n') + 1
		dst = format.AppendSecrets(dst, uint32(kind), lines[:end])
		lines = lines[end:]
	}
	return dst
}
