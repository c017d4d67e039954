package metadata

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// keys gives each file the secrets of its own sessions, whether they come before
// or after the packets.
type keys struct {
	*Sharing
	audience *audience
	finder   *Finder
	stream   bool
	// reader is made by keyLog.
	reader *KeyLogReader
	// partials lists the sizes of the partial tokens that files are waiting on.
	partials []int
	// unserved has the hellos that may hide another, and have had no key of their own.
	unserved recent[topic, struct{}]

	// blocks has every secret, if All are given.
	blocks []secretsBlock
	seen   map[uint64]bool

	lines []KeyLine // scratch
}

type secretsBlock struct {
	kind SecretType
	data []byte
}

// hiddenSession is a topic that serves only to count each session once.
type hiddenSession struct{ flow dissect.Flow }

// allSecrets is the topic of a file that gets them all.
type allSecrets struct{}

// keyLog joins the readers of the capture's log. A reader that is given no
// blocks would keep the log from forgetting, so none is made before it is needed.
func (k *keys) keyLog() *KeyLogReader {
	if k.reader == nil {
		k.reader = k.log.NewReader(k.stream)
	}
	return k.reader
}

// supply appends the known secrets that a packet's file lacks.
func (k *keys) supply(dst []byte, format pcapio.PcapngFormat, seen *sighting) []byte {
	switch k.Secrets {
	case None:
		return dst
	case All:
		return k.supplyWhole(dst, format, seen.File)
	}
	if k.finder == nil {
		k.finder = NewFinder()
	}
	found := k.finder.Find(&seen.Packet)
	hidden := found.Hidden
	for _, clue := range found.Clues {
		var ambiguous bool
		if size := clue.Token.Partial(); size > 0 {
			clue.Token, ambiguous = k.keyLog().Complete(clue.Token)
			if !slices.Contains(k.partials, size) {
				k.partials = append(k.partials, size)
			}
		}
		hidden = hidden || ambiguous
		if !ambiguous {
			dst = k.supplyLines(dst, format, seen.File, clue)
		}
	}
	if hidden && k.audience.ask(seen.File, topicOf(hiddenSession{seen.Layers.Flow.Session()})) {
		k.untold.Add(1)
	}
	return dst
}

func (k *keys) supplyLines(dst []byte, format pcapio.PcapngFormat, file *session.Key, clue Clue) []byte {
	t := topicOf(clue.Token)
	isNew := k.audience.ask(file, t)
	if !isNew && !clue.ECH {
		return dst
	}
	k.lines = k.keyLog().Claim(k.lines, clue.Token)
	k.noteService(t, clue.ECH)
	if !isNew {
		return dst
	}
	var text []byte
	for _, line := range k.lines {
		text = append(text, line.Text...)
	}
	return appendKeyLog(dst, format, clue.Token.Type(), text)
}

// noteService goes by the lines that have just been claimed for a topic.
func (k *keys) noteService(t topic, offersECH bool) {
	if slices.ContainsFunc(k.lines, func(line KeyLine) bool { return line.Decrypts() }) {
		k.unserved.remove(t)
	} else if offersECH || len(k.lines) > 0 {
		k.unserved.set(t, struct{}{})
	}
}

func (k *keys) supplyWhole(dst []byte, format pcapio.PcapngFormat, file *session.Key) []byte {
	if k.audience.ask(file, topicOf(allSecrets{})) {
		for _, block := range k.blocks {
			dst = format.AppendSecrets(dst, uint32(block.kind), block.data)
		}
	}
	return dst
}

// observe learns a block's secrets, and passes them to the files that have asked.
func (k *keys) observe(format pcapio.PcapngFormat, block pcapio.Block, late deliveries) {
	number, data := block.Secrets()
	switch kind := SecretType(number); {
	case k.Secrets == None:
	case k.Secrets == All:
		k.observeWhole(format, secretsBlock{kind, data}, late)
	case kind.IsKnown():
		k.observeKeyLog(format, kind, data, late)
	default:
		k.unknown.Store(true)
	}
}

func (k *keys) observeWhole(format pcapio.PcapngFormat, block secretsBlock, late deliveries) {
	hash := maphash.Bytes(topicSeed, block.data) + uint64(block.kind)
	if k.seen[hash] {
		return
	}
	if k.seen == nil {
		k.seen = map[uint64]bool{}
	}
	k.seen[hash], block.data = true, bytes.Clone(block.data)
	k.blocks = append(k.blocks, block)
	for file := range k.audience.of(topicOf(allSecrets{})) {
		late[*file] = format.AppendSecrets(late[*file], uint32(block.kind), block.data)
	}
}

func (k *keys) observeKeyLog(format pcapio.PcapngFormat, kind SecretType, data []byte, late deliveries) {
	fresh := k.keyLog().Learn(kind, data)
	texts, claimed := deliveries{}, map[topic]bool{}
	give := func(line KeyLine, t topic) {
		for file := range k.audience.of(t) {
			if !bytes.HasSuffix(texts[*file], line.Text) { // a file may have asked in two ways
				texts[*file] = append(texts[*file], line.Text...)
			}
			if !claimed[t] {
				claimed[t], k.lines = true, k.keyLog().Claim(k.lines, line.Token)
				k.noteService(t, false)
			}
		}
	}
	for _, line := range fresh {
		give(line, topicOf(line.Token))
		for _, size := range k.partials {
			start := line.Token.Start(size)
			if start == line.Token {
				break
			}
			t := topicOf(start)
			if _, ambiguous := k.keyLog().Complete(start); !ambiguous {
				give(line, t)
				continue
			}
			for range k.audience.of(t) {
				k.unserved.set(t, struct{}{})
				break
			}
		}
	}
	for file, text := range texts {
		late[file] = appendKeyLog(nil, format, kind, text)
	}
}

// forget ends an epoch of a stream.
func (k *keys) forget() {
	k.untold.Add(uint64(len(k.unserved.before)))
	k.unserved.age()
}

// appendKeyLog appends lines in blocks of a size that every reader takes.
func appendKeyLog(dst []byte, format pcapio.PcapngFormat, kind SecretType, lines []byte) []byte {
	const blockBytes = 1 << 20
	for len(lines) > 0 {
		end := min(len(lines), blockBytes) - 1
		end += bytes.IndexByte(lines[end:], '\n') + 1
		dst, lines = format.AppendSecrets(dst, uint32(kind), lines[:end]), lines[end:]
	}
	return dst
}
