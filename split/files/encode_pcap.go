package files

import (
	"bytes"
	"fmt"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/files/internal/pool"
	"github.com/capsplit/capsplit/split/session"
)

const classicHeaderSize = 24

// A pcapEncoder writes classic pcap, in which a file has one link type, time resolution and
// snap length. A file's State is the index of its format in formats; 0 means that the file
// has not been looked at yet.
type pcapEncoder struct {
	*writer
	formats []classicFormat
	// varied is set once the formats have more than one header among them.
	varied bool

	// current is the interface of the last packet, and currentState the State of a file in
	// its format. verbatim says that its records can be copied into such a file unchanged.
	current      *pcapio.Interface
	currentState uint32
	verbatim     bool

	// declared has an interface of each format that came before the first packet.
	declared map[pcapio.ClassicFormat]*pcapio.Interface
	// first is the capture's first interface, which gives an empty file its header.
	first   *pcapio.Interface
	written bool
	record  []byte // scratch space
}

type classicFormat struct {
	pcapio.ClassicFormat
	header []byte
}

func newPcapEncoder(w *writer) encoder {
	return &pcapEncoder{writer: w, formats: make([]classicFormat, 1, 2)}
}

func (e *pcapEncoder) burstSplitter() burstSplitter {
	return burstSplitter{writers: e.count, sole: e.sole != nil}
}

// observeBlocks takes what a classic file can use of a batch's blocks, and counts the rest as lost.
func (e *pcapEncoder) observeBlocks(blocks []pcapio.Block, bursts []pool.Burst) {
	for _, block := range blocks {
		e.result.Lost |= block.ClassicLoss()
		if e.first == nil {
			e.first = block.Interface
		}
		beforeFirstPacket := !e.written && (len(bursts) == 0 || block.Before <= int(bursts[0].First))
		if block.Interface != nil && e.path != "" && beforeFirstPacket {
			e.noteInterface(block.Interface)
		}
	}
}

func (e *pcapEncoder) encode(batch *session.Batch) error {
	list := e.burstsOf(batch)
	bursts := list.bursts
	e.observeBlocks(batch.Blocks, bursts)
	if len(bursts) == 0 {
		return nil
	}
	e.written = true
	// Records are copied unchanged into a file that has this State.
	verbatimState := uint32(pool.NoState)
	if !list.mixed && list.only != e.current {
		e.useInterface(list.only)
	}
	if !list.mixed && e.verbatim {
		verbatimState = e.currentState
	}
	write := func(i int, file *pool.File) error {
		burst := &bursts[i]
		if file.State == verbatimState {
			return e.pool.Write(file, burst.Bytes())
		}
		if e.spooled != nil && file.Handle == 0 {
			file.Handle = e.registerBucket(batch, burst.First, burst.Second, file.Key, file.Hash)
		}
		return e.convert(batch.Packets[burst.First:][:burst.Count], file, list, i)
	}
	if e.sole == nil {
		return e.pool.WriteBursts(bursts, list.longKeys, verbatimState, write)
	}
	for i := 0; i < len(bursts); {
		file, err := e.fileOf(list, i)
		count := 1
		switch {
		case err != nil:
		case file.State == verbatimState:
			count, err = e.pool.WriteLeading(file, bursts[i:])
		default:
			err = write(i, file)
		}
		if err != nil {
			return err
		}
		i += count
	}
	return nil
}

// fileOf returns the first file of a burst's bucket, with room for one write.
func (e *pcapEncoder) fileOf(list *burstList, i int) (*pool.File, error) {
	if e.sole != nil {
		return e.pool.Bucket(e.sole, 0)
	}
	return e.pool.BucketOf(&list.bursts[i], list.longKeys)
}

// convert writes a burst a packet at a time, because its file is new or has another format,
// or its records need converting. If they turn out to fit, it writes them all at once.
func (e *pcapEncoder) convert(packets []pcapio.Packet, file *pool.File, list *burstList, burst int) (err error) {
	for i := range packets {
		// The last packet may have gone to a later file, filled the pool, or had it flushed.
		if i > 0 && (file.Part > 0 || !e.pool.HasRoom() || e.sole != nil) {
			if file, err = e.fileOf(list, burst); err != nil {
				return err
			}
		}
		packet := &packets[i]
		first := file
		if packet.Interface != e.current || file.State != e.currentState {
			if file, err = e.fileFor(file, packet); err != nil {
				return err
			}
		}
		data := packet.Record
		if file.State != e.currentState || !e.verbatim {
			e.result.Lost |= packet.ClassicLoss()
			e.record = e.formats[file.State].AppendRecord(e.record[:0], *packet)
			data = e.record
		} else if i == 0 && file == first {
			return e.pool.Write(file, list.bursts[burst].Bytes())
		}
		if err := e.pool.Write(file, data); err != nil {
			return err
		}
	}
	return nil
}

// fileFor returns the first of a bucket's files that can hold a packet.
func (e *pcapEncoder) fileFor(file *pool.File, packet *pcapio.Packet) (*pool.File, error) {
	if packet.Interface != e.current {
		e.useInterface(packet.Interface)
	}
	for {
		if file.State == 0 {
			if err := e.initFormat(file); err != nil {
				return nil, err
			}
		}
		if file.State == e.currentState {
			return file, nil
		}
		fits, err := e.accommodate(file, packet)
		if fits || err != nil {
			return file, err
		}
		if e.path == "" {
			file = file.Continue()
			continue
		}
		if err := e.convertToNanoseconds(file, packet); err != nil {
			return nil, err
		}
		if file, err = e.file(e.sole, 0); err != nil { // converting has flushed the pool
			return nil, err
		}
	}
}

// useInterface makes an interface the current one.
func (e *pcapEncoder) useInterface(iface *pcapio.Interface) {
	format := pcapio.ClassicFormatOf(iface)
	if e.format.Compat {
		format = pcapio.CompatFormatOf(iface)
	}
	e.current = iface
	e.currentState = e.register(format)
	e.verbatim = format.Verbatim(iface)
}

// register returns the State of a format, which it adds if it is new.
func (e *pcapEncoder) register(format pcapio.ClassicFormat) uint32 {
	for state := 1; state < len(e.formats); state++ {
		if e.formats[state].ClassicFormat == format {
			return uint32(state)
		}
	}
	state := uint32(len(e.formats))
	header := format.Header()
	e.formats = append(e.formats, classicFormat{format, header})
	e.varied = e.varied || !bytes.Equal(header, e.formats[1].header)
	return state
}

// stateOf returns the latest format that has a header, or 0.
func (e *pcapEncoder) stateOf(header []byte) uint32 {
	state := len(e.formats) - 1
	for state > 0 && !bytes.Equal(e.formats[state].header, header) {
		state--
	}
	return uint32(state)
}

// initFormat gives a file the current format, unless it exists with another. The pool may
// have forgotten the file, so its header is read back, but only if it could differ.
func (e *pcapEncoder) initFormat(file *pool.File) error {
	file.State = e.currentState
	file.Header = e.formats[e.currentState].header
	e.chooseResolution(file)
	if !e.varied && !e.appending {
		return nil
	}
	header, err := e.store.Head(file, classicHeaderSize)
	if header == nil || err != nil {
		return err
	}
	state := e.stateOf(header)
	if state == 0 {
		format, err := pcapio.ParseClassicHeader(header)
		if err != nil {
			return fmt.Errorf("an output file has changed during the run: %w", err)
		}
		state = e.register(format)
	}
	file.State, file.Header = state, e.formats[state].header
	return nil
}

func (e *pcapEncoder) finish() error {
	if e.written || !e.wantsEmptyFile() {
		return nil
	}
	if e.first == nil {
		const ethernet = 1
		e.first = &pcapio.Interface{Section: &pcapio.Section{Pcapng: true}, LinkType: ethernet}
	}
	e.useInterface(e.first)
	file, err := e.file(e.sole, 0)
	if err != nil {
		return err
	}
	file.Header = e.formats[e.currentState].header
	return e.pool.Write(file, nil)
}
