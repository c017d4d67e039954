package split

import (
	"context"
	"fmt"
	"strings"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/split/filter"
)

// unknownLinks counts the packets of each link type that cannot be dissected.
type unknownLinks []unknownLink

type unknownLink struct {
	linkType uint16
	packets  uint64
}

func (u *unknownLinks) add(linkType uint16, packets uint64) {
	for i := range *u {
		if link := &(*u)[i]; link.linkType == linkType {
			link.packets += packets
			return
		}
	}
	*u = append(*u, unknownLink{linkType, packets})
}

func selectsByHeader(s *filter.Selection) bool {
	return len(s.Networks)+len(s.Ports)+len(s.Protocols)+len(s.CommunityIDs) > 0 || s.Expression != nil
}

// giveNotices tells the user what the run could not do as asked.
func (p *pipeline) giveNotices(ctx context.Context) {
	if len(p.account.unknownLinks) > 0 && selectsByHeader(p.Asked) {
		var counts []string
		for _, link := range p.account.unknownLinks {
			counts = append(counts, fmt.Sprintf("%s of link type %d", units.Counted(link.packets, "packet"), link.linkType))
		}
		notice.Warn(ctx, "the selection could not look inside "+strings.Join(counts, " and ")+
			", which capsplit does not know; if they may matter, select with tshark, or by time or frame number")
	}
	if abandoned := max(p.first.resolver.abandoned.count, p.lastFragments.resolver.abandoned.count); abandoned > 0 {
		notice.Note(ctx, fmt.Sprintf("the live input paused, so %s went on without the first fragment of the datagram", units.Counted(abandoned, "fragment")))
	}
	if waits := p.sinks.endedWaits(); waits > 0 {
		notice.Note(ctx, fmt.Sprintf("the live input paused, so %s without a SYN began at the earliest byte seen by then", units.Counted(waits, "TCP stream")))
	}
}
