package ngfile

import (
	"bytes"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/pcapio"
)

// A secretsType says what a decryption secrets block holds. Frozen: they are pcapng's.
type secretsType uint32

const (
	tlsSecrets       secretsType = 0x544c534b
	sshSecrets       secretsType = 0x5353484b
	wireGuardSecrets secretsType = 0x57474b4c
	zigBeeNetworkKey secretsType = 0x5a4e574b
	zigBeeLinkKey    secretsType = 0x5a415053
	opcUASecrets     secretsType = 0x55414b4c
	espSecrets       secretsType = 0x45535053
)

// A protocol is one whose secrets cannot be told apart by session. A file that
// seems to carry it gets all of them, once.
type protocol uint8

const (
	noProtocol protocol = iota
	looseTLS            // key-log lines that name no random
	ssh
	wireGuard
	zigBee
	opcUA
	esp
	protocols
)

func (t secretsType) protocol() protocol {
	switch t {
	case sshSecrets:
		return ssh
	case wireGuardSecrets:
		return wireGuard
	case zigBeeNetworkKey, zigBeeLinkKey:
		return zigBee
	case opcUASecrets:
		return opcUA
	case espSecrets:
		return esp
	}
	return noProtocol
}

// protocolOf recognises the packet that opens a conversation.
func protocolOf(seen *sighting) protocol {
	const (
		link802154, link802154Linux, link802154PHY, link802154NoFCS, link802154TAP = 195, 191, 215, 230, 283
		zigBeeOverUDP                                                              = 17754
		wireGuardInitiation                                                        = 148
		espProtocol, espOverUDP                                                    = 50, 4500
	)
	switch seen.packet.Interface.LinkType {
	case link802154, link802154Linux, link802154PHY, link802154NoFCS, link802154TAP:
		return zigBee
	}
	flow, payload := &seen.layers.Flow, seen.payload()
	switch head := payload[:min(len(payload), 4)]; {
	case flow.Protocol == espProtocol, flow.Protocol == dissect.UDP && (flow.SrcPort == espOverUDP || flow.DstPort == espOverUDP):
		return esp
	case string(head) == "SSH-":
		return ssh
	case string(head) == "\x01\x00\x00\x00" && len(payload) == wireGuardInitiation:
		return wireGuard
	case string(head) == "HELF", string(head) == "OPNF", string(head) == "MSGF":
		return opcUA
	case flow.DstPort == zigBeeOverUDP && bytes.HasPrefix(head, []byte("EX")):
		return zigBee
	}
	return noProtocol
}

type fileClue struct {
	file bucket.Key
	clue clue
}

// secrets gives each file the secrets of its own sessions, whether they come
// before or after the packets.
type secrets struct {
	log    keyLog
	hellos hellos
	clues  []clue // scratch

	// Who has asked for what. They have all that is known, and get what follows.
	exact recentLists[random, bucket.Key]
	vague recent[fileClue, struct{}]
	users [protocols]recent[bucket.Key, struct{}]

	blocks  [protocols][]byte
	unknown []byte // blocks of unknown types, for every new file
	begun   bool   // there is a file
	omitted bool
}

func newSecrets() secrets { return secrets{log: keyLog{lines: map[random][]byte{}}} }

func (s *secrets) age() {
	s.hellos.unfinished.age()
	s.exact.epochs.age()
	s.vague.age()
	for i := range s.users {
		s.users[i].age()
	}
}

// supply appends the known secrets that a packet's file lacks.
func (s *secrets) supply(dst []byte, format pcapio.PcapngFormat, seen *sighting) []byte {
	if seen.isNew {
		dst, s.begun = append(dst, s.unknown...), true
	}
	if p := protocolOf(seen); p != noProtocol && s.users[p].add(*seen.file) {
		dst = append(dst, s.blocks[p]...)
	}
	s.clues = appendQUICClues(s.hellos.appendClues(s.clues[:0], seen), seen)
	for i := range s.clues {
		if !s.subscribe(seen.file, &s.clues[i]) {
			continue
		}
		lines := s.log.matching(&s.clues[i])
		dst = appendKeyLog(dst, format, lines)
		// A loose line may serve any session that has none of its own.
		mayNeedLoose := s.clues[i].known != allKnown || len(lines) == 0 && len(s.blocks[looseTLS]) > 0
		if mayNeedLoose && s.users[looseTLS].add(*seen.file) {
			dst = append(dst, s.blocks[looseTLS]...)
		}
	}
	return dst
}

// subscribe reports whether a file asks for these lines for the first time.
func (s *secrets) subscribe(file *bucket.Key, c *clue) bool {
	if !s.vague.isEmpty() {
		if _, hasAll := s.vague.get(fileClue{file: *file}); hasAll {
			return false
		}
	}
	if c.known != allKnown {
		return s.vague.add(fileClue{*file, *c})
	}
	for subscriber := range s.exact.list(c.bytes) {
		if subscriber == *file {
			return false
		}
	}
	s.exact.push(c.bytes, *file)
	return true
}

// observe learns a block's secrets, and passes them to files that have asked.
func (s *secrets) observe(format pcapio.PcapngFormat, block pcapio.Block, late deliveries) {
	kind, data := block.Secrets()
	if secretsType(kind) == tlsSecrets {
		s.observeKeyLog(format, data, late)
		return
	}
	encoded := format.AppendBlock(nil, block, 0)
	switch p := secretsType(kind).protocol(); {
	case p != noProtocol:
		s.share(p, encoded, late)
	case bytes.Contains(s.unknown, encoded):
	case len(s.unknown)+len(encoded) <= maxSharedBytes:
		s.unknown, s.omitted = append(s.unknown, encoded...), s.omitted || s.begun
	default:
		s.omitted = true
	}
}

func (s *secrets) share(p protocol, blocks []byte, late deliveries) {
	if bytes.Contains(s.blocks[p], blocks) {
		return
	}
	s.blocks[p] = append(s.blocks[p], blocks...)
	for file := range s.users[p].all() {
		late[file] = append(late[file], blocks...)
	}
}

func (s *secrets) observeKeyLog(format pcapio.PcapngFormat, log []byte, late deliveries) {
	fresh, loose := s.log.learn(log)
	lines := deliveries{}
	give := func(file bucket.Key, line []byte) {
		if !bytes.HasSuffix(lines[file], line) { // a file may have asked in two ways
			lines[file] = append(lines[file], line...)
		}
	}
	for _, line := range fresh {
		for file := range s.exact.list(line.random) {
			give(file, line.text)
		}
		for asked := range s.vague.all() {
			if asked.clue.matches(&line.random) {
				give(asked.file, line.text)
			}
		}
	}
	for file, text := range lines {
		late[file] = appendKeyLog(nil, format, text)
	}
	if len(loose) > 0 && len(s.blocks[looseTLS]) == 0 {
		s.enrolUnserved()
	}
	s.share(looseTLS, appendKeyLog(nil, format, loose), late)
}

// enrolUnserved makes the files with a session that has no lines users of loose
// ones. Few key logs have any, so this waits until the first appears.
func (s *secrets) enrolUnserved() {
	for r, files := range s.exact.epochs.all() {
		if len(s.log.lines[r]) > 0 {
			continue
		}
		for _, file := range files {
			s.users[looseTLS].add(file)
		}
	}
}
