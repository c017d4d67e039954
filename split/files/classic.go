package files

import (
	"bytes"
	"fmt"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/files/internal/pool"
	"github.com/capsplit/capsplit/split/session"
)

const classicHeaderSize = 24

// classic writes classic pcap. A file's State is its place in formats; 0 means
// that the file has not been looked at yet.
type classic struct {
	*lane
	formats []classicFormat
	// varied is set once the formats have more than one header among them.
	varied bool

	// The interface of the last packet, its own format, and whether its records
	// can be copied into a file of that format.
	current  *pcapio.Interface
	own      uint32
	verbatim bool

	// declared has an interface of each format that came before the first packet.
	declared map[pcapio.ClassicFormat]*pcapio.Interface

	first   *pcapio.Interface
	written bool
	record  []byte
}

type classicFormat struct {
	pcapio.ClassicFormat
	header []byte
}

func newClassic(l *lane) *classic {
	return &classic{lane: l, formats: make([]classicFormat, 1, 2)}
}

func (c *classic) encode(w *session.Batch) error { return c.encodeRuns(w, c.runsOf(w)) }

func (c *classic) encodeRuns(w *session.Batch, list *runList) error {
	runs := list.runs
	for _, block := range w.Blocks {
		c.result.Lost |= block.ClassicLoss()
		if c.first == nil {
			c.first = block.Interface
		}
		if block.Interface != nil && c.path != "" && !c.written && (len(runs) == 0 || block.Before <= int(runs[0].First)) {
			c.noteInterface(block.Interface)
		}
	}
	if len(runs) == 0 {
		return nil
	}
	c.written = true
	// Records go as they are into a file that has their own format.
	fitting := uint32(pool.NoState)
	if !list.mixed && list.only != c.current {
		c.turnTo(list.only)
	}
	if !list.mixed && c.verbatim {
		fitting = c.own
	}
	write := func(i int, file *pool.File) error {
		run := &runs[i]
		if file.State == fitting {
			return c.pool.Write(file, run.Bytes())
		}
		if c.gathered != nil && file.Handle == 0 {
			file.Handle = c.arrive(w, run.First, run.Second, file.Key, file.Hash)
		}
		return c.convert(w.Packets[run.First:][:run.Count], file, list, i)
	}
	if c.sole == nil {
		return c.pool.WriteRuns(runs, list.longKeys, fitting, write)
	}
	for i := range runs {
		file, err := c.fileOf(list, i)
		if err == nil {
			err = write(i, file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fileOf returns the first file of a run's bucket, with room for one write.
func (c *classic) fileOf(list *runList, run int) (*pool.File, error) {
	if c.sole != nil {
		return c.pool.Bucket(c.sole, 0)
	}
	return c.pool.BucketOf(&list.runs[run], list.longKeys)
}

// convert writes a run whose file is new or of another format, or whose records
// are. It goes a packet at a time, unless they turn out to fit as they are.
func (c *classic) convert(packets []pcapio.Packet, file *pool.File, list *runList, run int) (err error) {
	for i := range packets {
		// The last packet may have gone to a later file, filled the pool, or had it emptied.
		if i > 0 && (file.Part > 0 || !c.pool.HasRoom() || c.sole != nil) {
			if file, err = c.fileOf(list, run); err != nil {
				return err
			}
		}
		packet, first := &packets[i], file
		if packet.Interface != c.current || file.State != c.own {
			if file, err = c.holder(file, packet); err != nil {
				return err
			}
		}
		data := packet.Record
		if file.State != c.own || !c.verbatim {
			c.result.Lost |= packet.ClassicLoss()
			c.record = c.formats[file.State].AppendRecord(c.record[:0], *packet)
			data = c.record
		} else if i == 0 && file == first {
			return c.pool.Write(file, list.runs[run].Bytes())
		}
		if err := c.pool.Write(file, data); err != nil {
			return err
		}
	}
	return nil
}

// holder returns the first of a bucket's files that can hold a packet.
func (c *classic) holder(file *pool.File, packet *pcapio.Packet) (*pool.File, error) {
	if packet.Interface != c.current {
		c.turnTo(packet.Interface)
	}
	for {
		if file.State == 0 {
			if err := c.learnFormat(file); err != nil {
				return nil, err
			}
		}
		if file.State == c.own {
			return file, nil
		}
		fits, err := c.fit(file, packet)
		if fits || err != nil {
			return file, err
		}
		if c.path == "" {
			file = file.Continue()
			continue
		}
		if err := c.refine(file, packet); err != nil {
			return nil, err
		}
		if file, err = c.file(c.sole, 0); err != nil { // refining has emptied the pool
			return nil, err
		}
	}
}

func (c *classic) turnTo(iface *pcapio.Interface) {
	format := pcapio.ClassicFormatOf(iface)
	if c.format.Compat {
		format = pcapio.CompatFormatOf(iface)
	}
	c.current, c.own, c.verbatim = iface, c.register(format), format.Verbatim(iface)
}

func (c *classic) register(format pcapio.ClassicFormat) uint32 {
	for state := 1; state < len(c.formats); state++ {
		if c.formats[state].ClassicFormat == format {
			return uint32(state)
		}
	}
	state, header := uint32(len(c.formats)), format.Header()
	c.formats = append(c.formats, classicFormat{format, header})
	c.varied = c.varied || !bytes.Equal(header, c.formats[1].header)
	return state
}

// stateOf returns the latest format that has a header, or 0.
func (c *classic) stateOf(header []byte) uint32 {
	state := len(c.formats) - 1
	for state > 0 && !bytes.Equal(c.formats[state].header, header) {
		state--
	}
	return uint32(state)
}

// learnFormat gives a file the current format, unless it exists with another.
// Reading a header back is what lets the pool forget files; it is needed only
// once there is more than one format about.
func (c *classic) learnFormat(file *pool.File) error {
	file.State, file.Header = c.own, c.formats[c.own].header
	c.foresee(file)
	if !c.varied && !c.appending {
		return nil
	}
	header, err := c.store.Head(file, classicHeaderSize)
	if header == nil || err != nil {
		return err
	}
	state := c.stateOf(header)
	if state == 0 {
		format, err := pcapio.ParseClassicHeader(header)
		if err != nil {
			return fmt.Errorf("an output file has changed during the run: %w", err)
		}
		state = c.register(format)
	}
	file.State, file.Header = state, c.formats[state].header
	return nil
}

func (c *classic) finish() error {
	if c.written || !c.wantsEmptyFile() {
		return nil
	}
	if c.first == nil {
		const ethernet = 1
		c.first = &pcapio.Interface{Section: &pcapio.Section{Pcapng: true}, LinkType: ethernet}
	}
	c.turnTo(c.first)
	file, err := c.file(c.sole, 0)
	if err != nil {
		return err
	}
	file.Header = c.formats[c.own].header
	return c.pool.Write(file, nil)
}
