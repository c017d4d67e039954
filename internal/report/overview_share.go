package report

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"strconv"
	"strings"

	"github.com/capsplit/capsplit/index"
	indexcolumn "github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
)

// A share is the amount of one protocol, app, service, address or name.
type share struct {
	name string
	amount
	service // zero unless the share is a service's
}

// An amount is the traffic of some sessions.
type amount struct {
	sessions uint64
	index.Traffic
}

// plus adds one session.
func (a amount) plus(traffic index.Traffic) amount {
	a.sessions++
	a.Add(traffic)
	return a
}

// A service is a server's port, and what was spoken there as far as the content tells.
type service struct {
	port     uint16
	protocol uint8
	app      names.App
}

func (s service) String() string {
	return strings.TrimSpace(dissect.ProtocolName(s.protocol) + " " + strconv.Itoa(int(s.port)) + " " + s.app.String())
}

func largestFirst(a, b *share) int {
	if a.Bytes != b.Bytes {
		return cmp.Compare(b.Bytes, a.Bytes)
	}
	return strings.Compare(a.name, b.name)
}

func commonestFirst(a, b *share) int {
	if a.sessions != b.sessions {
		return cmp.Compare(b.sessions, a.sessions)
	}
	return largestFirst(a, b)
}

// append appends the form in which a share waits in a scratch file.
func (s *share) append(dst []byte) []byte {
	dst = indexcolumn.AppendNumbers(dst, s.sessions, s.Packets, s.Bytes, uint64(s.port), uint64(s.protocol), uint64(s.app), uint64(len(s.name)))
	return append(dst, s.name...)
}

// read is the reverse of append. It returns io.EOF if no share is left.
func (s *share) read(in *bufio.Reader) (err error) {
	var port, protocol, app, size uint64
	for _, number := range [...]*uint64{&s.sessions, &s.Packets, &s.Bytes, &port, &protocol, &app, &size} {
		if *number, err = binary.ReadUvarint(in); err != nil {
			return err
		}
	}
	name := make([]byte, size)
	_, err = io.ReadFull(in, name)
	s.name, s.service = string(name), service{uint16(port), uint8(protocol), names.App(app)}
	return err
}
