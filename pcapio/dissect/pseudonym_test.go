package dissect

import (
	"bytes"
	"crypto/aes"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
)

// referenceKey is the one in the sample of Crypto-PAn's authors.
const referenceKey = "1522178d33a4cf80130a5b1649907d10d8988f837979652762574c2d2a842202"

func keyBytes() [PseudonymKeySize]byte {
	key, _ := parseKey([]byte(referenceKey))
	return key
}

func pseudonymOf(m *Pseudonyms, address string) string {
	b := netip.MustParseAddr(address).AsSlice()
	m.IP(b)
	pseudonym, _ := netip.AddrFromSlice(b)
	return pseudonym.String()
}

func TestPublishedPseudonyms(t *testing.T) {
	// The second key and its pseudonyms are in the README of the Python package yacryptopan.
	other := [PseudonymKeySize]byte([]byte("32-char-str-for-AES-key-and-pad."))
	for _, test := range []struct {
		key           [PseudonymKeySize]byte
		address, want string
	}{
		{keyBytes(), "128.11.68.132", "135.242.180.132"},
		{other, "192.0.2.1", "192.0.125.244"},
		{other, "2001:db8::1", "27fe:8bc7:fee:1e:1e1f:f0fe:f0e1:83fd"},
	} {
		if got := pseudonymOf(NewPseudonymKey(test.key).NewPseudonyms(), test.address); got != test.want {
			t.Errorf("%s became %s, want %s", test.address, got, test.want)
		}
	}
}

// byDefinition is Crypto-PAn a bit at a time, with nothing remembered.
func byDefinition(key [PseudonymKeySize]byte, address []byte) []byte {
	cipher, _ := aes.NewCipher(key[:16])
	input, output, pseudonym := make([]byte, 16), make([]byte, 16), slices.Clone(address)
	cipher.Encrypt(input, key[16:])
	for n := range 8 * len(address) {
		cipher.Encrypt(output, input)
		bit := byte(0x80) >> (n % 8)
		pseudonym[n/8] ^= output[0] >> 7 * bit
		input[n/8] = input[n/8]&^bit | address[n/8]&bit
	}
	return pseudonym
}

func TestRememberingChangesNothing(t *testing.T) {
	m := NewPseudonymKey(keyBytes()).NewPseudonyms()
	addresses := rapid.SliceOfN(rapid.OneOf(rapid.ByteRange(0, 1), rapid.Byte()), 0, 16)
	testcap.CheckProperty(t, func(t *rapid.T) {
		address := addresses.Draw(t, "address")
		for _, size := range []int{len(address), min(len(address), 4), len(address)} {
			got := slices.Clone(address[:size])
			m.IP(got)
			if !bytes.Equal(got, byDefinition(keyBytes(), address[:size])) {
				t.Fatalf("%x became %x", address[:size], got)
			}
		}
	})
}

func TestMACsMapOneToOneAndKeepTheirKind(t *testing.T) {
	m := NewPseudonymKey(keyBytes()).NewPseudonyms()
	seen := map[[2]byte]bool{}
	for i := range 1 << 16 { // addresses so short that all can be tried
		original := [2]byte{byte(i >> 8), byte(i)}
		pseudonym := original
		m.MAC(pseudonym[:])
		if seen[pseudonym] || pseudonym[0]&1 != original[0]&1 || isFixed(original[:]) && pseudonym != original {
			t.Fatalf("%x became %x", original, pseudonym)
		}
		seen[pseudonym] = true
	}
	original := []byte{0x00, 0x1b, 0x21, 1, 2, 3}
	first, again, asIP := slices.Clone(original), slices.Clone(original), slices.Clone(original)
	m.MAC(first)
	m.MAC(again)
	m.IP(asIP)
	if !bytes.Equal(first, again) || bytes.Equal(first[:3], original[:3]) || bytes.Equal(first[1:3], asIP[1:3]) {
		t.Errorf("%x became %x, then %x, and as an IP address %x", original, first, again, asIP)
	}
}

func TestKeyFiles(t *testing.T) {
	raw, path := keyBytes(), filepath.Join(t.TempDir(), "case.key")
	for content, isKey := range map[string]bool{
		string(raw[:]):                         true,
		referenceKey:                           true,
		strings.ToUpper(referenceKey) + "\r\n": true,
		"\ufeff" + referenceKey[:60] + "\n" + referenceKey[60:]:                            true,
		"\xff\xfe" + strings.Join(strings.Split(referenceKey+"\r\n", ""), "\x00") + "\x00": true,
		"":                      false,
		referenceKey[:62]:       false,
		referenceKey + "00":     false,
		referenceKey[:63] + "g": false,
		string(raw[:]) + "\n":   false,
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		key, err := ReadPseudonymKey(path)
		switch {
		case isKey && (err != nil || pseudonymOf(key.NewPseudonyms(), "128.11.68.132") != "135.242.180.132"):
			t.Errorf("%q is not read as the key: %v", content, err)
		case !isKey && (!errors.Is(err, errNotAKey) || strings.Contains(err.Error(), referenceKey[:8])):
			t.Errorf("%q: got %v", content, err)
		}
	}
	if _, err := ReadPseudonymKey(path + ".none"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "openssl rand -hex 32") {
		t.Errorf("for a missing file got %v", err)
	}
}

func TestTheKeyIsNeverPrinted(t *testing.T) {
	raw := keyBytes()
	_, typedInPlace := ReadPseudonymKey(referenceKey)
	key := NewPseudonymKey(raw)
	text := fmt.Sprintf("%v %v %+v %#v %#v", typedInPlace, key, *key, key, struct{ k PseudonymKey }{*key})
	for _, form := range []string{hex.EncodeToString(raw[:4]), "21 34 23 141", "0x15, 0x22"} {
		if strings.Contains(text, form) {
			t.Errorf("the key is in %s", text)
		}
	}
}

func BenchmarkNewIPv4(b *testing.B) {
	m, address := NewPseudonymKey(keyBytes()).NewPseudonyms(), uint32(0)
	for b.Loop() {
		address += 0x9e3779b9
		m.IPv4(address)
	}
}
