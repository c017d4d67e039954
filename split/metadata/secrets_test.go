package metadata

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split/session"
)

const client, server = "10.0.0.1:1001", "10.0.0.9:443"

// randomNumbered returns randoms that differ in every byte.
func randomNumbered(n byte) []byte { return bytes.Repeat([]byte{0x40 + n}, 32) }

func keyLines(sessions ...byte) (lines string) {
	for _, n := range sessions {
		lines += fmt.Sprintf("CLIENT_HANDSHAKE_TRAFFIC_SECRET %x %02x\nCLIENT_TRAFFIC_SECRET_0 %[1]x %02x\n", randomNumbered(n), n)
	}
	return lines
}

func helloNumbered(n byte) testcap.Hello {
	return testcap.Hello{Name: "a.example", Random: [32]byte(randomNumbered(n))}
}

func tlsHello(n byte) []byte { return helloNumbered(n).Record() }

func tlsRecord(kind byte, content []byte) []byte {
	return append([]byte{kind, 3, 3, byte(len(content) >> 8), byte(len(content))}, content...)
}

func segment(from string, offset int, payload []byte) []byte {
	// The sequence numbers wrap inside a hello.
	return testcap.TCP(from, server, testcap.Segment{Seq: uint32(offset - 10), Flags: "A", Payload: payload})
}

func quicInitial(version uint32, frames ...[]byte) []byte {
	return testcap.UDP(client, server, testcap.QUICInitial{Version: version, Connection: []byte("8 octets"), Frames: slices.Concat(frames...)}.Packet())
}

// snapped is a packet block whose frame ends this far into a TCP payload over IPv4.
func snapped(frame []byte, payloadBytes int) []byte {
	return ng.PacketBlock(testcap.Packet{Time: testcap.Start, Frame: frame[:54+payloadBytes], WireLength: len(frame)})
}

func secretsOf(kind secretType, text string) []byte {
	return ng.Block(10, ng.Words(uint32(kind), uint32(len(text))), []byte(text))
}

func TestFileGetsTheLinesOfItsSession(t *testing.T) {
	hello, message, own := tlsHello(1), helloNumbered(1).Message(), keyLines(1)
	dtls, offersECH, hidesAnother := helloNumbered(1), helloNumbered(1), helloNumbered(9)
	dtls.DTLS, offersECH.ECH, hidesAnother.ECH = true, true, true
	part := func(from, to int) []byte { return testcap.CryptoFrame(from, message[from:to]) }
	whole, unreadable := part(0, len(message)), quicInitial(1, part(0, len(message)))
	copy(unreadable[43:], "\xff\x00\x00\x0a")
	var dtlsFragments [][]byte
	for _, record := range dtls.DTLSRecords(20) {
		dtlsFragments = append(dtlsFragments, testcap.UDP(client, server, record))
	}
	encrypted := func(kind byte, size int) []byte { return tlsRecord(kind, bytes.Repeat([]byte{0xee}, size)) }
	type example struct {
		packets   []byte
		want      string
		unmatched uint64
	}
	cases := map[string]example{
		"no hello":       {packetBlocks(segment(client, 0, []byte("\x16\x03\x03\x00\x30\x02\x00\x00\x2c\x03\x03"))), "", 0},
		"a lone 22":      {packetBlocks(segment(client, 0, []byte{22}), segment(client, 1, []byte("text"))), "", 0},
		"retransmitted":  {packetBlocks(segment(client, 0, hello), segment(client, 0, hello)), own, 0},
		"after preamble": {packetBlocks(segment(client, 0, append([]byte("PROXY UNKNOWN\r\n"), hello...))), own, 0},
		"in a tunnel":    {packetBlocks(testcap.InVXLAN(client, segment("10.1.0.1:5", 0, hello))), own, 0},
		"overlapping":    {packetBlocks(segment(client, 0, hello[:5]), segment(client, 0, hello[:5]), segment(client, 3, hello[3:])), own, 0},
		"small records":  {packetBlocks(segment(client, 0, helloNumbered(1).Records(12))), own, 0},
		"with a gap":     {packetBlocks(segment(client, 0, hello[:20]), segment(client, 30, hello[30:])), own, 0},
		"snapped":        {snapped(segment(client, 0, hello), 30), own, 0},
		"snapped short":  {snapped(segment(client, 0, hello), 12), "", 0},
		"two hellos":     {packetBlocks(segment(client, 0, hello), segment(client, 9000, tlsHello(3))), keyLines(1, 3), 0},
		"DTLS":           {packetBlocks(testcap.UDP(client, server, dtls.DTLSRecords(999)[0])), own, 0},
		"DTLS fragments": {packetBlocks(dtlsFragments...), own, 0},
		"QUIC 1":         {packetBlocks(quicInitial(1, whole)), own, 0},
		"QUIC 2":         {packetBlocks(quicInitial(0x6b3343cf, whole)), own, 0},
		"QUIC tunnelled": {packetBlocks(testcap.InVXLAN(client, quicInitial(1, whole))), own, 0},
		"QUIC shuffled":  {packetBlocks(quicInitial(1, part(20, len(message))), quicInitial(1, part(9, 20), part(0, 9))), own, 0},
		"Finished":       {packetBlocks(segment(client, 0, hello), segment(client, 900, encrypted(22, 96))), own, 0},
		"ECH as a decoy": {packetBlocks(segment(client, 0, offersECH.Record())), own, 0},

		"ECH":               {packetBlocks(segment(client, 0, hidesAnother.Record())), "", 1},
		"renegotiation":     {packetBlocks(segment(client, 0, hello), segment(client, 900, append(encrypted(23, 9), encrypted(22, 200)...)), segment(client, 2000, encrypted(22, 200))), own, 1},
		"split in a tunnel": {packetBlocks(testcap.InVXLAN(client, segment("10.1.0.1:5", 0, hello[:12]))), "", 1},
		"early gap":         {packetBlocks(segment(client, 0, hello[:5]), segment(client, 30, hello[30:])), "", 1},
		"old QUIC draft":    {packetBlocks(unreadable, unreadable), "", 1},
	}
	for at := 1; at < 50; at++ {
		cases[fmt.Sprint("split at ", at)] = example{packetBlocks(segment(client, 0, hello[:at]), segment(client, at, hello[at:])), own, 0}
	}
	log, bystander := ng.SecretsBlock("# a comment\r\n"+strings.TrimSpace(keyLines(1, 2, 3, 4))), packetBlocks(segment("10.0.0.2:2", 0, tlsHello(2)))
	for name, c := range cases {
		packets := slices.Concat(c.packets, bystander)
		for when, input := range map[string][]byte{"early": capture(log, packets), "late": capture(packets, log), "twice": capture(log, packets, log)} {
			parts, trim := run{writers: 2}, run{trim: true}
			out := parts.split(t, input)
			for _, file := range [][]byte{out.of(t, client), trim.split(t, input)[session.Key{}]} {
				if got := testcap.Read(t, file).Secrets; got != c.want {
					t.Errorf("%s, %s: got\n%swant\n%s", name, when, got, c.want)
				}
			}
			if parts.report.Unmatched != c.unmatched || trim.report.Unmatched != c.unmatched {
				t.Errorf("%s, %s: %d and %d sessions may lack keys, want %d", name, when, parts.report.Unmatched, trim.report.Unmatched, c.unmatched)
			}
			if got := testcap.Read(t, out.of(t, "10.0.0.2:2")).Secrets; got != keyLines(2) {
				t.Errorf("%s, %s: another session got\n%s", name, when, got)
			}
		}
	}
}

func TestAPartOfARandomThatFitsTwoSessionsGetsNeither(t *testing.T) {
	twin := fmt.Sprintf("CLIENT_RANDOM %x00 99\n", randomNumbered(1)[:31])
	log, packet := ng.SecretsBlock(keyLines(1)+twin), snapped(segment(client, 0, tlsHello(1)), 30)
	for _, input := range [][]byte{capture(log, packet), capture(packet, log)} {
		r := new(run)
		if got := testcap.Read(t, r.split(t, input).of(t, client)).Secrets; got != "" || r.report.Unmatched != 1 {
			t.Errorf("got %q, with the report %+v", got, r.report)
		}
	}
}

func TestSecretsThatNameNoRandom(t *testing.T) {
	rsa := func(n byte) string { return fmt.Sprintf("RSA %x 01\n", randomNumbered(n)[:8]) }
	resumed := func(n byte) string { return fmt.Sprintf("RSA Session-ID:%x Master-Key:01\n", randomNumbered(n)) }
	ssh := func(n byte) string { return fmt.Sprintf("%x SHARED_SECRET 01\n", randomNumbered(n)[:16]) }
	blocks := slices.Concat(secretsOf(tlsKeyLog, rsa(1)+rsa(2)+resumed(1)+resumed(2)), secretsOf(sshKeyLog, ssh(1)+ssh(2)),
		secretsOf(7, "of an unknown type"))
	packets := packetBlocks(
		segment("10.0.0.1:1", 0, tlsRecord(22, slices.Concat([]byte{16, 0, 0, 66, 0, 64}, randomNumbered(1), randomNumbered(1)))),
		segment("10.0.0.2:2", 0, tlsRecord(22, slices.Concat([]byte{2, 0, 0, 70, 3, 3}, randomNumbered(7), []byte{32}, randomNumbered(2), []byte{0, 5, 0}))),
		segment("10.0.0.3:3", 0, slices.Concat([]byte("SSH-2.0-x\r\n\x00\x00\x01\x00\x04\x14"), randomNumbered(2)[:16], []byte{0, 0, 0, 9})))
	for _, input := range [][]byte{capture(blocks, packets, packets), capture(packets, blocks, packets, blocks)} {
		r := new(run)
		out := r.split(t, input)
		for end, want := range map[string]string{"10.0.0.1:1": rsa(1), "10.0.0.2:2": resumed(2), "10.0.0.3:3": ssh(2)} {
			if got := testcap.Read(t, out.of(t, end)).Secrets; got != want {
				t.Errorf("%s got %q, want %q", end, got, want)
			}
		}
		if !r.report.Unknown || len(r.report.Withheld) > 0 {
			t.Errorf("the report is %+v", r.report)
		}
	}
}

func TestAllOrNoSecrets(t *testing.T) {
	input := capture(ng.SecretsBlock(keyLines(1, 2)), packetBlocks(segment(client, 0, tlsHello(1))), secretsOf(7, "late"))
	for keep, want := range map[Keep]string{All: keyLines(1, 2) + "late", None: ""} {
		parts, trim := run{keep: keep}, run{keep: keep, trim: true}
		for _, file := range [][]byte{parts.split(t, input).of(t, client), trim.split(t, input)[session.Key{}]} {
			if got := testcap.Read(t, file).Secrets; got != want || parts.report.Unknown || trim.report.Unknown {
				t.Errorf("choice %d: got %q", keep, got)
			}
		}
	}
}

func TestAKeyComesAheadOfItsHello(t *testing.T) {
	other, hello := packetBlocks(segment(client, 0, nil)), packetBlocks(segment(client, 0, tlsHello(1)))
	got := (&run{trim: true}).split(t, capture(ng.SecretsBlock(keyLines(1, 2)), other, hello))[session.Key{}]
	if !bytes.Equal(got, capture(other, ng.SecretsBlock(keyLines(1)), hello)) {
		t.Errorf("got %q", got)
	}
}

func TestOneFileKeepsOnlyItsNamesAndWhatMayBeCopied(t *testing.T) {
	build := func(local ...[]byte) []byte {
		options := slices.Concat(local, [][]byte{ng.Option(2988, []byte("\x01\x00\x00\x00copy"))})
		frame := segment(client, 0, nil)
		return slices.Concat(ng.SectionBlock(options...), ng.InterfaceBlock(1, options...), ng.Block(0xbad, ng.Words(1)),
			ng.Block(6, ng.Words(0, 0, 0, uint32(len(frame)), uint32(len(frame))), frame, slices.Concat(options...), ng.Option(0, nil)),
			ng.Block(5, ng.Words(0, 0, 0), slices.Concat(options...), ng.Option(0, nil)))
	}
	input := slices.Concat(build(ng.Option(19372, []byte("1234text")), ng.Option(19373, []byte("1234bytes"))), ng.Block(0x40000bad, ng.Words(1)),
		packetBlocks(segment("10.0.0.2:2", 0, nil)), namesBlock("10.0.0.2", "other", "10.0.0.1", "own"))
	if got := (&run{trim: true}).split(t, input)[session.Key{}]; !bytes.Equal(got, append(build(), namesBlock("10.0.0.1", "own")...)) {
		t.Errorf("got %q", got)
	}
}

func FuzzHellos(f *testing.F) {
	f.Add(tlsHello(1), uint8(7))
	f.Add(testcap.Hello{DTLS: true}.DTLSRecords(30)[0], uint8(0))
	f.Add(tlsRecord(22, []byte{16, 0, 0, 66, 0, 64}), uint8(0))
	f.Add(testcap.CryptoFrame(0, helloNumbered(1).Message()[:30]), uint8(0))
	f.Fuzz(func(t *testing.T, payload []byte, at uint8) {
		payload = payload[:min(len(payload), 2000)]
		cut := min(int(at), len(payload))
		frames := [][]byte{
			segment(client, 0, payload[:cut]), segment(client, cut, payload[cut:]), payload,
			testcap.UDP(client, server, append(slices.Clip(payload), make([]byte, 1200)...)), quicInitial(1, payload),
		}
		for _, file := range (&run{oneFile: true}).split(t, capture(ng.SecretsBlock(keyLines(1)+string(payload)), packetBlocks(frames...))) {
			if got := testcap.Read(t, file).Frames(); !slices.EqualFunc(got, frames, bytes.Equal) {
				t.Errorf("the frames became %x", got)
			}
		}
	})
}
