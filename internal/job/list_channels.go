package job

import (
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// A channel is the sum of some sessions. Its ID, flow and origin are those of the first.
type channel struct {
	index.Session
	origin     *report.Origin
	hasSeveral bool
}

func (c *channel) add(s *index.Session) {
	if s.First.Compare(c.First) < 0 {
		c.First = s.First
	}
	if s.Last.Compare(c.Last) > 0 {
		c.Last = s.Last
	}
	c.ToServer.Add(s.ToServer)
	c.ToClient.Add(s.ToClient)
	c.TCPFlags |= s.TCPFlags
	c.hasSeveral = true
}

// channelRows makes the rows of -s channel from those of whole sessions, which come in order
// of ID. So indexes can give what a scan would, without any packet being read.
func channelRows(sessions report.Rows, needs report.Needs) (report.Rows, error) {
	var channels session.Column[channel]
	numbers := map[dissect.Flow]session.Row{}
	members := &memberSummary{needs: needs}
	for row, err := range sessions {
		if err != nil {
			return nil, err
		}
		if !row.Flow.IsSession() {
			continue
		}
		key := group.ChannelOf(row.Flow)
		number, isKnown := numbers[key]
		if isKnown {
			channels.At(number).add(&row.Session)
		} else {
			number = session.Row(len(numbers))
			numbers[key] = number
			*channels.At(number) = channel{Session: row.Session, origin: row.Origin}
		}
		members.add(uint32(number), row.First, row.Names)
	}
	members.finish()
	count := session.Row(len(numbers))
	return func(yield func(report.Row, error) bool) {
		for number := range count {
			c := channels.At(number)
			row := report.Row{Session: c.Session, Origin: c.origin, Number: uint64(number)}
			if c.hasSeveral {
				row.Mixed = session.Identity | session.ClientPort
			}
			members.describe(&row)
			if !yield(row, nil) {
				return
			}
		}
	}, nil
}
