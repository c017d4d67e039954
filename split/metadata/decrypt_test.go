package metadata

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

// A recording collects the frames of in-memory connections.
type recording struct {
	sync.Mutex
	frames [][]byte
	keyLog bytes.Buffer
}

type tappedConn struct {
	net.Conn
	recording *recording
	from, to  string
	seq       uint32
}

func (c *tappedConn) Write(data []byte) (int, error) {
	c.recording.Lock()
	c.recording.frames = append(c.recording.frames, testcap.TCP(c.from, c.to, testcap.Segment{Seq: c.seq, Flags: "P", Payload: data}))
	c.recording.Unlock()
	c.seq += uint32(len(data))
	return c.Conn.Write(data)
}

// converse records a real tlsKeyLog session in which a client sends a request.
func (r *recording) converse(t *testing.T, from string, version uint16, request string) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	if err != nil {
		t.Fatal(err)
	}
	near, far := net.Pipe()
	defer near.Close()
	received := make(chan error)
	go func() {
		config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}, SessionTicketsDisabled: true}
		_, err := io.ReadFull(tls.Server(&tappedConn{far, r, server, from, 1}, config), make([]byte, len(request)))
		far.Close()
		received <- err
	}()
	config := &tls.Config{InsecureSkipVerify: true, KeyLogWriter: &r.keyLog, MaxVersion: version}
	_, err = io.WriteString(tls.Client(&tappedConn{near, r, from, server, 1}, config), request)
	if err := errors.Join(err, <-received); err != nil {
		t.Fatal(err)
	}
}

func TestTsharkDecryptsEachFileAlone(t *testing.T) {
	tshark, path := testcap.Tool(t, "tshark"), filepath.Join(t.TempDir(), "session.pcapng")
	sessions := map[string]uint16{"10.0.0.1:1012": tls.VersionTLS12, "10.0.0.1:1013": tls.VersionTLS13}
	var r recording
	for end, version := range sessions {
		r.converse(t, end, version, fmt.Sprintf("GET /%x HTTP/1.1\r\nHost: x\r\n\r\n", version))
	}
	out := new(run).split(t, capture(ng.SecretsBlock(r.keyLog.String()), packetBlocks(r.frames...)))
	secretBytes := 0
	for end, version := range sessions {
		secretBytes += len(testcap.Read(t, out.of(t, end)).Secrets)
		if err := os.WriteFile(path, out.of(t, end), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := exec.Command(tshark, "-r", path, "-T", "fields", "-e", "http.request.uri").Output()
		if err != nil || strings.TrimSpace(string(got)) != fmt.Sprintf("/%x", version) {
			t.Errorf("TLS %#x: tshark found %q, %v", version, got, err)
		}
	}
	if secretBytes != r.keyLog.Len() {
		t.Errorf("the files hold %d bytes of a key log of %d", secretBytes, r.keyLog.Len())
	}
}
