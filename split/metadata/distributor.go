package metadata

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// An epoch is a run of so many packets. In a stream, a file is remembered until the
// end of the next epoch, for its interfaces and for secrets and names that come late.
const (
	epochPackets = 1 << 17
	keptEpochs   = 2
)

// A retention says when metadata and files are forgotten, to bound memory.
type retention uint8

const (
	// forgetNothing is for a file, in which metadata may be any distance from its packets.
	forgetNothing retention = iota
	// forgetInStream rotates the logs when they are full, and forgets files by epochs.
	forgetInStream
	// forgetWithKeys is for any number of files in a row. It rotates the key log when that
	// is full, and forgets files only then. A key log that lies in one place stays whole.
	forgetWithKeys
)

func retentionOf(stream bool) retention {
	if stream {
		return forgetInStream
	}
	return forgetNothing
}

// A distributor holds back a capture's names and secrets, and gives each file those of its own packets.
type distributor struct {
	retention retention
	// These are the sizes of the logs' generations.
	keyLimit, nameLimit int
	// position is the number of the next packet, and secretsAt what it was at the last block of secrets.
	position, secretsAt uint64
	epoch               uint64

	subscriptions subscriptions
	names         nameRecords
	secrets       secrets
}

// A packet is one that is being written to a file.
type packet struct {
	file     *session.Key
	frame    []byte
	layers   *dissect.Layers
	linkType uint16
	// snapped is set if the frame was longer on the wire.
	snapped bool
	// startsFile is set for the first packet of a file, or of a new section in it.
	startsFile bool
}

func packetOf(file *session.Key, batch *session.Batch, index uint32, startsFile bool) packet {
	stored := &batch.Packets[index]
	frame := stored.Frame()
	return packet{
		file: file, frame: frame, layers: &batch.Layers[index], linkType: stored.Interface.LinkType,
		snapped: stored.WireLength() > uint32(len(frame)), startsFile: startsFile,
	}
}

// payload returns what follows the last header that was understood.
func (p *packet) payload() []byte {
	if p.layers.Flow.Version == 0 {
		return p.frame[p.layers.Payload:]
	}
	return p.frame[p.layers.Payload:p.layers.End]
}

// deliveries holds the blocks to append to files that exist already.
type deliveries map[session.Key][]byte

// newDistributor reads the logs of the kinds of metadata that are Needed. It must
// then be given every block of those kinds, or their logs could forget nothing.
func newDistributor(policy Policy, retention retention, shared *Sharing) *distributor {
	d := &distributor{retention: retention, keyLimit: keyGenerationBytes, nameLimit: nameGenerationBytes}
	d.names.subscriptions = &d.subscriptions
	d.secrets.subscriptions = &d.subscriptions
	d.secrets.shared = shared
	if policy.Names == Needed {
		d.names.log = shared.nameLog.newReader()
	}
	if policy.Secrets == Needed {
		d.secrets.log = shared.keyLog.newReader()
		d.secrets.finder = newFinder()
	}
	return d
}

// observe reads a block of names or secrets, and returns what files that exist already need of it.
func (d *distributor) observe(format pcapio.PcapngFormat, block pcapio.Block) deliveries {
	late := deliveries{}
	if block.Type == pcapio.NamesBlock {
		if d.retention == forgetInStream {
			d.names.log.rotateIfFull(d.nameLimit)
		}
		d.names.observe(format, block, late)
	} else {
		d.rotateKeyLog()
		d.secrets.observe(format, block, late)
	}
	return late
}

func (d *distributor) rotateKeyLog() {
	followsPackets := d.position > d.secretsAt
	d.secretsAt = d.position
	switch log := d.secrets.log; {
	case log == nil:
	case d.retention == forgetInStream:
		log.rotateIfFull(d.keyLimit)
	case d.retention == forgetWithKeys && followsPackets && log.rotateIfFull(d.keyLimit):
		d.forgetFiles()
	}
}

// advance is given the number of the next packet, so that all encoders forget at
// the same places. It returns how many epochs of a stream have ended.
func (d *distributor) advance(number uint64) (ended int) {
	d.position = number
	epoch := number / epochPackets
	if epoch <= d.epoch {
		return 0
	}
	for range min(epoch-d.epoch, keptEpochs) {
		if d.secrets.finder != nil {
			d.secrets.finder.rotate()
		}
		if d.retention == forgetInStream {
			d.forgetFiles()
			ended++
		}
	}
	d.epoch = epoch
	return ended
}

// forgetFiles forgets what files have asked for before its last call.
func (d *distributor) forgetFiles() {
	d.subscriptions.rotate()
	d.names.rotateFiles()
	d.secrets.rotateUnmatched()
}

// finish counts the sessions that are still without their keys.
func (d *distributor) finish() {
	for range keptEpochs {
		d.secrets.rotateUnmatched()
	}
}

// numberAfter returns the number of the packet that follows a block.
func numberAfter(batch *session.Batch, block pcapio.Block) uint64 {
	if block.Before > 0 {
		return batch.Number(block.Before-1) + 1
	}
	return batch.First
}
