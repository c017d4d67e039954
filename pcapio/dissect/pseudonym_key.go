package dissect

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/capsplit/capsplit/internal/text"
)

// PseudonymKeySize is the number of bytes in a key.
const PseudonymKeySize = 32

// A PseudonymKey determines every pseudonym. It does not change, may be shared, and
// prints as a fixed text.
type PseudonymKey struct {
	// The material is behind a function, which no formatting or encoding can see into.
	material func() keyMaterial
}

type keyMaterial struct {
	cipher        cipher.Block
	ipPad, macPad aesBlock
}

// NewPseudonymKey returns the key for these bytes, which Crypto-PAn splits into an AES
// key and the seed of a pad.
func NewPseudonymKey(key [PseudonymKeySize]byte) *PseudonymKey {
	var s keyMaterial
	s.cipher, _ = aes.NewCipher(key[:aes.BlockSize]) // it fails only for other sizes
	s.cipher.Encrypt(s.ipPad[:], key[aes.BlockSize:])
	// With one pad for both, a vendor's well-known prefix would give away the
	// pseudonym of the IP network that has the same bits.
	s.cipher.Encrypt(s.macPad[:], s.ipPad[:])
	return &PseudonymKey{func() keyMaterial { return s }}
}

func (*PseudonymKey) String() string { return "(a secret key)" }

// errNotAKey is the cause of the error for a file that holds something else.
var errNotAKey = errors.New("a key is 32 bytes or 64 hexadecimal digits")

// ReadPseudonymKey reads a file that holds 32 bytes, or 64 hexadecimal digits with any
// white space. An error never quotes the file's content.
func ReadPseudonymKey(path string) (*PseudonymKey, error) {
	const (
		maxFileSize = 1024
		remedy      = "make one with `openssl rand -hex 32 > case.key` or `head -c 32 /dev/urandom > case.key`, and keep it secret"
	)
	file, err := os.Open(path)
	if err != nil {
		if onPath, ok := errors.AsType[*fs.PathError](err); ok {
			err = onPath.Err
		}
		if looksLikeKey(path) {
			return nil, fmt.Errorf("the key must be in a file, and the option takes that file's name: %w", err)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("key file %s: %w: %s", path, err, remedy)
		}
		return nil, fmt.Errorf("key file %s: %w", path, err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize))
	if err != nil {
		return nil, fmt.Errorf("key file: %w", err)
	}
	key, ok := parseKey(content)
	if !ok {
		return nil, fmt.Errorf("key file %s does not hold a key: %w: %s", path, errNotAKey, remedy)
	}
	return NewPseudonymKey(key), nil
}

// looksLikeKey reports whether a path may be a key itself, perhaps mistyped, and
// not the name of its file. Such a path must not be repeated in any output.
func looksLikeKey(path string) bool {
	return len(path) >= PseudonymKeySize && strings.Trim(path, "0123456789abcdefABCDEFx \r\n") == ""
}

func parseKey(content []byte) (key [PseudonymKeySize]byte, ok bool) {
	if len(content) == PseudonymKeySize {
		return [PseudonymKeySize]byte(content), true
	}
	decoded, err := io.ReadAll(text.NewReader(bytes.NewReader(content)))
	digits := bytes.Join(bytes.Fields(decoded), nil)
	if err != nil || len(digits) != hex.EncodedLen(PseudonymKeySize) {
		return key, false
	}
	_, err = hex.Decode(key[:], digits)
	return key, err == nil
}
