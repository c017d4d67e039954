package metadata

import (
	"cmp"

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

// A retention says when metadata and files are forgotten, to bound memory. The zero
// value forgets nothing, since in a file metadata may be any distance from its packets.
type retention struct {
	// stream says that files are forgotten by epochs.
	stream bool
	// A log rotates when its generation has reached one of these sizes, unless that is 0.
	// The last applies only at a block that follows packets, so that a key log which
	// lies in one place stays whole.
	names, keys, keysAfterPackets int
}

func retentionOf(stream bool) retention {
	if stream {
		return retention{stream: true, names: nameGenerationBytes, keys: keyGenerationBytes}
	}
	return retention{}
}

// A distributor holds back a capture's names and secrets, and gives each file those of its own packets.
type distributor struct {
	retention retention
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
func newDistributor(policy Policy, retention retention, shared *Shared) *distributor {
	d := &distributor{retention: retention}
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
		d.names.log.rotateIfFull(d.retention.names)
		d.names.observe(format, block, late)
	} else {
		d.rotateKeyLog()
		d.secrets.observe(format, block, late)
	}
	return late
}

func (d *distributor) rotateKeyLog() {
	limit := d.retention.keys
	if d.position > d.secretsAt {
		limit = cmp.Or(d.retention.keysAfterPackets, limit)
	}
	d.secretsAt = d.position
	rotated := d.secrets.log != nil && d.secrets.log.rotateIfFull(limit)
	if rotated && !d.retention.stream { // otherwise nothing would bound the subscriptions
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
		if d.retention.stream {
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
