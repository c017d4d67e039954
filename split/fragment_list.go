package split

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A fragmentList has the packets of a batch that are IP fragments, with their fragmented headers.
// Those are found while batches are prepared in parallel, since resolving them is serial.
type fragmentList struct {
	packets []listedFragment
	pieces  []dissect.Piece
}

// A listedFragment is the packet at an index of its batch, with a range of the list's pieces.
type listedFragment struct{ index, firstPiece, endPiece int }

func (l *fragmentList) isEmpty() bool { return len(l.packets) == 0 }

func (l *fragmentList) clear() { l.packets, l.pieces = l.packets[:0], l.pieces[:0] }

// add takes a packet that has been dissected to the depth tunnel.
func (l *fragmentList) add(index int, packet *pcapio.Packet, tunnel dissect.Tunnel) {
	first := len(l.pieces)
	l.pieces = dissect.AppendPieces(l.pieces, packet.Interface.LinkType, packet.Frame(), tunnel)
	l.packets = append(l.packets, listedFragment{index, first, len(l.pieces)})
}

// piecesOf returns a fragment's headers, outermost first.
func (l *fragmentList) piecesOf(f listedFragment) []dissect.Piece {
	return l.pieces[f.firstPiece:f.endPiece]
}
