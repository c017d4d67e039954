package workload

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// Expectation is the right output for one input and rule.
type Expectation struct {
	Packets int64 // in the input
	// Certain is false if the input has packets whose bucket is not known here,
	// so that a right output may differ in Verdict.Regrouped, and in its payload files.
	Certain bool

	rule    Rule
	wanted  []wanted
	buckets []uint64 // for each bucket, the sum of its frames' hashes
}

// bucketState gathers one bucket while the input is read.
type bucketState struct {
	frames   uint64
	payloads *xxhash.Digest // nil until there is payload
	length   int
	nonzero  bool
}

// Expect reads a capture and works out the right output under the rule.
func Expect(path string, rule Rule) (*Expectation, error) {
	e := &Expectation{rule: rule, Certain: rule.Holes == 0}
	buckets := map[key]*bucketState{}
	var d decoder
	lastSeen := map[identity]time.Time{}
	err := ReadCapture(path, func(link layers.LinkType, info gopacket.CaptureInfo, frame []byte) {
		e.Packets++
		h := d.decode(link, frame)
		p := rule.place(&h, info.Timestamp.Unix())
		if rule.Repeats > 0 {
			content := identify(&h, frame)
			if info.Timestamp.Sub(lastSeen[content]) <= rule.Repeats {
				p = placement{most: p.most}
				e.Certain = false
			}
			lastSeen[content] = info.Timestamp
		}
		info.Timestamp = info.Timestamp.Add(rule.Shift)
		e.Certain = e.Certain && (!h.opaque || p.least > 0) && !rule.AtLeast
		if rule.Content == Packets && rule.Cut > 0 {
			frame = frame[:min(len(frame), rule.Cut)]
		}
		hashes := rule.hashPacket(link, info, frame)
		if rule.Content == Packets && p.most > 0 {
			e.wanted = append(e.wanted, wanted{item: hashes, least: uint8(p.least), most: uint8(p.most)})
		}
		for _, k := range p.buckets[:p.known] {
			if buckets[k] == nil {
				buckets[k] = new(bucketState)
			}
			buckets[k].add(rule, hashes, h.payload)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("reading %s with gopacket: %w", path, err)
	}
	for k, b := range buckets {
		e.addBucket(k, b)
	}
	return e, nil
}

// identity is what stays of a packet when a router passes it on.
type identity struct {
	addresses [2]netip.Addr
	id        uint16
	content   uint64
}

func identify(h *headers, frame []byte) identity {
	if h.hasIP() {
		frame = h.ipPayload
	}
	return identity{h.addresses, h.ipID, xxhash.Sum64(frame)}
}

// Copies returns the least and the most packets that a right output has.
func (e *Expectation) Copies() (least, most int64) {
	for _, w := range e.wanted {
		least, most = least+int64(w.least), most+int64(w.most)
	}
	return least, most
}

func (b *bucketState) add(rule Rule, packet item, payload []byte) {
	b.frames += packet.content
	if rule.Content == Rows {
		payload = payload[:min(len(payload), rule.Cut-b.length)]
	}
	if rule.Content == Packets || len(payload) == 0 {
		return
	}
	if b.payloads == nil {
		b.payloads = xxhash.New()
	}
	_, _ = b.payloads.Write(payload) // a hash cannot fail
	b.length += len(payload)
	b.nonzero = b.nonzero || !isZero(payload)
}

// addBucket adds what a bucket's file should hold. An empty payload is not expected, since tools differ on whether it gets a file.
func (e *Expectation) addBucket(k key, b *bucketState) {
	switch {
	case e.rule.Content == Packets:
		e.buckets = append(e.buckets, b.frames)
		return
	case b.length == 0, e.rule.Content == Rows && !b.nonzero:
		return
	case e.rule.Content == Rows:
		_, _ = b.payloads.Write(make([]byte, e.rule.Cut-b.length))
	}
	w := wanted{item: item{content: b.payloads.Sum64()}, least: 1, most: 1}
	if e.rule.Content == Streams && k.protocol != layers.IPProtocolTCP {
		w.least = 0
	}
	e.wanted = append(e.wanted, w)
}

func (r Rule) hashPacket(link layers.LinkType, info gopacket.CaptureInfo, frame []byte) item {
	const odd = 0x9e3779b97f4a7c15 // multiplying by it spreads small differences over all bits
	content := xxhash.Sum64(frame[min(r.Skip, len(frame)):])
	record := (content ^ uint64(info.Timestamp.UnixNano())) * odd
	record = (record ^ record>>32 ^ uint64(info.Length)<<8 ^ uint64(link)) * odd
	return item{content: content, record: record ^ record>>32}
}
