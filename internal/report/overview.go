package report

import (
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/fsys"
)

// An Overview is what info shows about one input.
type Overview struct {
	Name string
	// Size is that of the file as stored, or -1 for a stream.
	Size int64
	// Compression is empty for a plain capture.
	Compression      string
	Archive, Indexed bool
	// Selected says that the rest describes only the selected packets.
	Selected bool
	Summary  *index.Summary
	// Duplicates is nil if they were not counted, as when an index answers.
	Duplicates *uint64
	// Damage says what is wrong with the capture's end, and Remarks what an archive knows of its source.
	Damage  string
	Remarks []string
	// Scratch holds whole rankings, which WriteJSON needs. If it is nil, only their tops are kept.
	Scratch *fsys.ScratchSpace

	sessions uint64
	// unanswered counts, by IP protocol, the sessions that got no answer.
	unanswered                                map[uint8]uint64
	protocols, apps, services, talkers, names *ranking
	// nameCount counts distinct names, and named the sessions that have any.
	nameCount, named uint64
	// commonDomain is a domain that most names are under, if there is one, and
	// underCommon counts those names.
	commonDomain string
	underCommon  uint64
}

func (o *Overview) format() string {
	if o.Summary.Pcapng {
		return "pcapng"
	}
	return "pcap"
}

// seconds returns the time from the earliest packet to the latest.
func (o *Overview) seconds() float64 { return secondsBetween(o.Summary.First, o.Summary.Last) }
