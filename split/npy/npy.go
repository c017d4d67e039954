// Package npy writes a split as one NumPy array.
// It is a thin layer over an internal package, and gains no new names.
//
// Deprecated: use package github.com/capsplit/capsplit. Programs that use this one keep working.
package npy

import (
	"github.com/capsplit/capsplit/internal/npy"
)

// A Layer says where each packet starts in a row.
type Layer = npy.Layer

// A File is where an array goes. It must be empty at first, and read as zeros
// where it has not been written, as an *os.File does.
type File = npy.File

// Options give the shape of a row, which is padded with zeros.
//
// With Bytes, the array is rows × Bytes: packets are joined, and the other two
// limits apply if they are not 0. Without it, the array is rows × Packets ×
// PacketBytes, and each packet has a slot, even one with nothing at this layer.
type Options = npy.Options

// A Sink writes one array.
type Sink = npy.Sink

// The layers. All but Frame end where the IP packet does, without padding, and
// in a tunnel they are those of the session. Only TCP and UDP have a Payload.
const (
	Frame     = npy.Frame
	IP        = npy.IP
	Transport = npy.Transport
	Payload   = npy.Payload
)

// ParseLayer returns the layer with this name, in any letter case.
func ParseLayer(name string) (Layer, error) {
	return npy.ParseLayer(name)
}

// NewSink returns a sink that writes to file, which the caller closes.
func NewSink(file File, o Options) (*Sink, error) {
	return npy.NewSink(file, o)
}
