package metadata

import (
	"crypto/ecdh"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split/session"
)

// expectSecrets checks what the client's file gets, with the blocks before and after its packets.
func expectSecrets(t *testing.T, blocks, packets []byte, want string, withheld ...string) {
	t.Helper()
	for _, input := range [][]byte{capture(blocks, packets), capture(packets, blocks)} {
		for _, stream := range []bool{false, true} {
			parts, trim := run{writers: 2, stream: stream}, run{trim: true, stream: stream}
			for _, file := range [][]byte{parts.split(t, input).of(t, client), trim.split(t, input)[session.Key{}]} {
				if got := testcap.Read(t, file).Secrets; got != want {
					t.Errorf("got\n%swant\n%s", got, want)
				}
			}
			if !slices.Equal(parts.report.Withheld, withheld) || !slices.Equal(trim.report.Withheld, withheld) {
				t.Errorf("withheld %q and %q, want %q", parts.report.Withheld, trim.report.Withheld, withheld)
			}
		}
	}
}

func TestWireGuardGivesOnlyTheEphemeralKeysOfItsHandshakes(t *testing.T) {
	line := func(label string, n byte) string {
		return label + " = " + base64.StdEncoding.EncodeToString(randomNumbered(n)) + "\n"
	}
	message := func(kind byte, keyAt, size int, n byte) []byte {
		key, err := ecdh.X25519().NewPrivateKey(randomNumbered(n))
		if err != nil {
			t.Fatal(err)
		}
		payload := append([]byte{kind}, make([]byte, size-1)...)
		copy(payload[keyAt:], key.PublicKey().Bytes())
		return payload
	}
	const ephemeral = "LOCAL_EPHEMERAL_PRIVATE_KEY"
	log := line("LOCAL_STATIC_PRIVATE_KEY", 8) + line("REMOTE_STATIC_PUBLIC_KEY", 9) + line(ephemeral, 1) + line("PRESHARED_KEY", 7) + line(ephemeral, 2) + line(ephemeral, 3)
	packets := packetBlocks(testcap.UDP(client, server, message(1, 8, 148, 1)), testcap.UDP(server, client, message(2, 12, 92, 2)),
		testcap.UDP("10.0.0.2:2", server, message(1, 8, 148, 3)))
	expectSecrets(t, secretsOf(wireGuardKeyLog, log), packets, line(ephemeral, 1)+line(ephemeral, 2), "WireGuard")
}

func TestESPGivesOnlyTheAssociationsOfItsPackets(t *testing.T) {
	row := func(source, destination, spi string) string {
		return fmt.Sprintf(`"IPv4",%q,%q,%q,"AES-CBC [RFC3602]","0x01","NULL",""`+"\n", source, destination, spi)
	}
	own, bare := row("10.0.0.1", "10.0.0.9", "0x00000100"), row("10.0.0.3", "10.0.0.9", "256")
	table := row("10.0.0.2", "10.0.0.9", "0x100") + own + bare + row("10.0.0.1", "10.0.0.9", "0x101") + row("*", "10.0.0.9", "0x100") + row("10.0.0.1", "10.0.0.9", "*")
	esp := []byte("\x00\x00\x01\x00\x00\x00\x00\x01encrypted")
	blocks, packets := secretsOf(espAssociations, table), packetBlocks(testcap.UDP(client, "10.0.0.9:4500", esp), testcap.IP("10.0.0.3", "10.0.0.9", 50, esp))
	expectSecrets(t, blocks, packets, own, "ESP")
	if got := testcap.Read(t, new(run).split(t, capture(blocks, packets)).of(t, "10.0.0.3:0")).Secrets; got != bare {
		t.Errorf("ESP without UDP got %q", got)
	}
}

func TestKeysOfWholeNetworksAreLeftOut(t *testing.T) {
	const zigBeeNetwork, zigBeeLink, opcUA = 0x5a4e574b, 0x5a415053, 0x55414b4c
	blocks := slices.Concat(secretsOf(zigBeeNetwork, "0123456789abcdef.."), secretsOf(zigBeeLink, "0123456789abcdef......"), secretsOf(opcUA, "client_key_1_1: 01\n"))
	packets := packetBlocks(testcap.UDP(client, "10.0.0.9:17754", []byte("EX and more")), segment(client, 0, []byte("HELF and more")))
	expectSecrets(t, blocks, packets, "", "ZigBee", "OPC UA")
}

func TestNoOtherKeyRidesOnALine(t *testing.T) {
	own, other := fmt.Sprintf("CLIENT_RANDOM %x 01", randomNumbered(1)), fmt.Sprintf("CLIENT_RANDOM %x 02", randomNumbered(2))
	hello := packetBlocks(segment(client, 0, tlsHello(1)))
	for _, between := range []string{"\r", "\x00", " # ", "\n#"} {
		expectSecrets(t, ng.SecretsBlock(own+between+other), hello, own+"\n")
	}
	for _, joined := range []string{own + other, own + " " + other, strings.Repeat("02", 48) + own} {
		expectSecrets(t, ng.SecretsBlock(joined), hello, "", "TLS")
	}

	cookie, otherCookie := randomNumbered(1)[:16], randomNumbered(2)[:16]
	exchange := packetBlocks(segment(client, 0, slices.Concat([]byte("\x00\x00\x01\x00\x04\x14"), cookie, []byte{0, 0, 0, 9})))
	expectSecrets(t, secretsOf(sshKeyLog, fmt.Sprintf("%x 01%x 02", cookie, otherCookie)), exchange, "", "SSH")

	shortID := packetBlocks(segment(client, 0, tlsRecord(22, slices.Concat([]byte{2, 0, 0, 39, 3, 3}, randomNumbered(7), []byte{1, 9, 0, 5, 0}))))
	expectSecrets(t, ng.SecretsBlock("RSA Session-ID:09 Master-Key:01"), shortID, "", "TLS")
}

func TestAnICMPErrorGetsNoKeyOfTheHelloThatItQuotes(t *testing.T) {
	quote := testcap.ICMP("10.0.0.7", "10.0.0.1", 3, 4, testcap.RawIP(segment(client, 0, tlsHello(1))))
	for _, file := range new(run).split(t, capture(ng.SecretsBlock(keyLines(1)), packetBlocks(quote))) {
		if got := testcap.Read(t, file).Secrets; got != "" {
			t.Errorf("got %q", got)
		}
	}
}
