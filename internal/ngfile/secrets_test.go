package ngfile

import (
	"bytes"
	"crypto/aes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

const client, server = "10.0.0.1:1001", "10.0.0.9:443"

// randomNumbered returns randoms that differ in every byte.
func randomNumbered(n byte) []byte { return bytes.Repeat([]byte{0x40 + n}, len(random{})) }

func keyLines(sessions ...byte) (lines string) {
	for _, n := range sessions {
		lines += fmt.Sprintf("CLIENT_HANDSHAKE_TRAFFIC_SECRET %x %02x\nCLIENT_TRAFFIC_SECRET_0 %[1]x %02x\n", randomNumbered(n), n)
	}
	return lines
}

func helloMessage(n byte) []byte {
	return slices.Concat([]byte{1, 0, 0, 43, 3, 3}, randomNumbered(n), []byte{0, 0, 2, 0x13, 1, 1, 0, 0, 0})
}

func tlsRecord(content []byte) []byte {
	return append([]byte{22, 3, 1, 0, byte(len(content))}, content...)
}
func tlsHello(n byte) []byte { return tlsRecord(helloMessage(n)) }

func dtlsHello(n byte) []byte {
	return slices.Concat([]byte{22, 254, 255, 0, 0, 0, 0, 0, 0, 0, 0, 0, 46}, []byte{1, 0, 0, 34, 0, 0, 0, 0, 0, 0, 0, 34, 254, 253}, randomNumbered(n))
}

func segment(from string, offset int, payload []byte) []byte {
	// The sequence numbers wrap inside a hello.
	return testcap.TCP(from, server, testcap.Segment{Seq: uint32(offset - 10), Flags: "A", Payload: payload})
}

func cryptoFrame(message []byte, from, to int) []byte {
	return append([]byte{6, byte(from), byte(to - from)}, message[from:to]...)
}

// quicInitial returns a client's datagram with one Initial packet.
func quicInitial(t testing.TB, number uint32, frames ...[]byte) []byte {
	version, _ := quicVersionOf(number)
	destination := []byte("8 octets")
	keys, err := version.clientKeys(destination)
	if err != nil {
		t.Fatal(err)
	}
	plain := append(slices.Concat(frames...), make([]byte, leastInitial)...)
	header := binary.BigEndian.AppendUint32([]byte{0xc1 | version.initialType<<4}, number)
	header = slices.Concat(header, []byte{8}, destination, []byte{0, 0})
	header = append(binary.BigEndian.AppendUint16(header, 0x4000|uint16(2+len(plain)+16)), 0, 7)
	keys.nonce[11] ^= 7
	packet := keys.payload.Seal(bytes.Clone(header), keys.nonce, plain, header)
	var mask [aes.BlockSize]byte
	keys.header.Encrypt(mask[:], packet[len(header)+2:])
	packet[0] ^= mask[0] & 0x0f
	packet[len(header)-2] ^= mask[1]
	packet[len(header)-1] ^= mask[2]
	return testcap.UDP(client, server, packet)
}

func TestFileGetsTheLinesOfItsSession(t *testing.T) {
	hello, message, own, all := tlsHello(1), helloMessage(1), keyLines(1), keyLines(1, 2, 3)
	whole := cryptoFrame(message, 0, len(message))
	type example struct {
		frames [][]byte
		want   string
	}
	cases := map[string]example{
		"no hello":       {[][]byte{segment(client, 0, []byte("\x16\x03\x03\x00\x30\x02\x00\x00\x2c\x03\x03"))}, ""},
		"a lone 22":      {[][]byte{segment(client, 0, []byte{22}), segment(client, 1, []byte("text"))}, ""},
		"retransmitted":  {[][]byte{segment(client, 0, hello), segment(client, 0, hello)}, own},
		"after preamble": {[][]byte{segment(client, 0, append([]byte("PROXY UNKNOWN\r\n"), hello...))}, own},
		"in a tunnel":    {[][]byte{testcap.InVXLAN(client, segment("10.1.0.1:5", 0, hello))}, own},
		"overlapping":    {[][]byte{segment(client, 0, hello[:5]), segment(client, 0, hello[:5]), segment(client, 3, hello[3:])}, own},
		"two records":    {[][]byte{segment(client, 0, append(tlsRecord(message[:12]), tlsRecord(message[12:])...))}, own},
		"with a gap":     {[][]byte{segment(client, 0, hello[:20]), segment(client, 30, hello[30:])}, own},
		"DTLS":           {[][]byte{testcap.UDP(client, server, dtlsHello(1))}, own},
		"QUIC 1":         {[][]byte{quicInitial(t, 1, whole)}, own},
		"QUIC 2":         {[][]byte{quicInitial(t, 0x6b3343cf, whole)}, own},
		"QUIC tunnelled": {[][]byte{testcap.InVXLAN(client, quicInitial(t, 1, whole))}, own},
		"QUIC shuffled":  {[][]byte{quicInitial(t, 1, cryptoFrame(message, 20, 45), []byte{1, 0, 2, 0, 0, 0, 0}, cryptoFrame(message, 0, 20))}, own},
		"QUIC, a part":   {[][]byte{quicInitial(t, 1, cryptoFrame(message, 20, 45))}, own},

		"split in a tunnel": {[][]byte{testcap.InVXLAN(client, segment("10.1.0.1:5", 0, hello[:8])), testcap.InVXLAN(client, segment("10.1.0.1:5", 0, hello[:8]))}, all},
		"early gap":         {[][]byte{segment(client, 0, hello[:5]), segment(client, 30, hello[30:])}, all},
		"old QUIC draft":    {[][]byte{quicInitial(t, 0xff000017, whole), quicInitial(t, 0xff000017, whole)}, all},
	}
	for at := 1; at < len(hello); at++ {
		cases[fmt.Sprint("split at ", at)] = example{[][]byte{segment(client, 0, hello[:at]), segment(client, at, hello[at:])}, own}
	}
	log, bystander := ng.SecretsBlock("# a comment\r\n"+strings.TrimSpace(all)), packetBlocks(segment("10.0.0.2:2", 0, tlsHello(2)))
	for name, c := range cases {
		packets := append(packetBlocks(c.frames...), bystander...)
		for when, input := range map[string][]byte{"early": capture(log, packets), "late": capture(packets, log), "twice": capture(log, packets, log)} {
			out := new(run).split(t, input)
			if got := testcap.Read(t, out.of(t, client)).Secrets; got != c.want {
				t.Errorf("%s, %s: got\n%swant\n%s", name, when, got, c.want)
			}
			if got := testcap.Read(t, out.of(t, "10.0.0.2:2")).Secrets; got != keyLines(2) {
				t.Errorf("%s, %s: another session got\n%s", name, when, got)
			}
		}
	}
}

func TestSecretsThatNameNoSession(t *testing.T) {
	secrets := func(kind secretsType, text string) []byte {
		return ng.Block(10, ng.Words(uint32(kind), uint32(len(text))), []byte(text))
	}
	blocks := slices.Concat(secrets(tlsSecrets, keyLines(1)+"RSA 0011 loose\n"), secrets(sshSecrets, "for ssh"), secrets(wireGuardSecrets, "for wg"), secrets(espSecrets, "for esp"))
	packets := packetBlocks(
		segment("10.0.0.1:1", 0, tlsHello(1)), segment("10.0.0.2:2", 0, tlsHello(2)),
		segment("10.0.0.3:3", 0, []byte("SSH-2.0-x\r\n")), testcap.UDP("10.0.0.4:4", server, append([]byte{1}, make([]byte, 147)...)),
		testcap.UDP("10.0.0.5:4500", server, []byte("an ESP packet")))
	for _, input := range [][]byte{capture(blocks, packets, packets), capture(packets, blocks, packets, blocks)} {
		out := new(run).split(t, input)
		for end, want := range map[string]string{"10.0.0.1:1": keyLines(1), "10.0.0.2:2": "RSA 0011 loose\n", "10.0.0.3:3": "for ssh", "10.0.0.4:4": "for wg", "10.0.0.5:4500": "for esp"} {
			if got := testcap.Read(t, out.of(t, end)).Secrets; got != want {
				t.Errorf("%s got %q, want %q", end, got, want)
			}
		}
	}
	for text, fits := range map[string]bool{"small": true, strings.Repeat("large", 1000): false} {
		r := new(run)
		got := testcap.Read(t, r.split(t, capture(secrets(7, text), packets)).of(t, "10.0.0.3:3")).Secrets
		if (got == text) != fits || r.omitted == fits {
			t.Errorf("of %d bytes of an unknown type, %d were given; omitted is %v", len(text), len(got), r.omitted)
		}
	}
}

func TestInitialKeysAreThoseOfTheRFCs(t *testing.T) {
	destination, _ := hex.DecodeString("8394c8f03e515708")
	for number, want := range map[uint32]string{1: "fa044b2f42a3fd3b46fb255c", 0x6b3343cf: "91f73e2351d8fa91660e909f"} {
		version, _ := quicVersionOf(number)
		if keys, err := version.clientKeys(destination); err != nil || hex.EncodeToString(keys.nonce) != want {
			t.Errorf("version %#x: the IV is %x, %v", number, keys.nonce, err)
		}
	}
}

func TestTsharkOpensTheSameInitialPackets(t *testing.T) {
	tshark, path, message := testcap.Tool(t, "tshark"), filepath.Join(t.TempDir(), "quic.pcapng"), helloMessage(1)
	for _, number := range []uint32{1, 0xff00001d} {
		if err := os.WriteFile(path, capture(packetBlocks(quicInitial(t, number, cryptoFrame(message, 0, len(message))))), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := exec.Command(tshark, "-r", path, "-d", "udp.port==443,quic", "-T", "fields", "-e", "tls.handshake.random").Output()
		if err != nil || strings.TrimSpace(string(got)) != hex.EncodeToString(randomNumbered(1)) {
			t.Errorf("version %#x: tshark found %q, %v", number, got, err)
		}
	}
}

func FuzzHellos(f *testing.F) {
	f.Add(tlsHello(1), uint8(7))
	f.Add(dtlsHello(1), uint8(0))
	f.Add(cryptoFrame(helloMessage(1), 3, 30), uint8(0))
	f.Fuzz(func(t *testing.T, payload []byte, at uint8) {
		payload = payload[:min(len(payload), 2000)]
		cut := min(int(at), len(payload))
		frames := [][]byte{
			segment(client, 0, payload[:cut]), segment(client, cut, payload[cut:]), payload,
			testcap.UDP(client, server, append(slices.Clip(payload), make([]byte, leastInitial)...)), quicInitial(t, 1, payload),
		}
		for _, file := range (&run{oneFile: true}).split(t, capture(ng.SecretsBlock(keyLines(1)+string(payload)), packetBlocks(frames...))) {
			if got := testcap.Read(t, file).Frames(); !slices.EqualFunc(got, frames, bytes.Equal) {
				t.Errorf("the frames became %x", got)
			}
		}
	})
}
