package report

import (
	"encoding/json"
	"time"
)

// A receipt is one JSON object: the fields of ReceiptHead, then "inputs" and
// "outputs", which are lists of ReceiptEntry. The JSON names must not change. Neither
// writing nor checking a receipt holds its whole list of outputs in memory.

// A ReceiptHead is what a receipt says about the run itself.
type ReceiptHead struct {
	Version  string    `json:"version"`
	Command  []string  `json:"command"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished"`
	// Path is where the receipt was written. It lets files be found after they have
	// been moved together with the receipt.
	Path    string          `json:"receipt"`
	Summary json.RawMessage `json:"summary"`
}

// A ReceiptEntry is one input or output.
type ReceiptEntry struct {
	Path string `json:"path"`
	// RawPath is set if the path is not UTF-8, which JSON cannot hold as text.
	RawPath []byte `json:"path_base64,omitempty"`
	Size    int64  `json:"size"`
	SHA256  string `json:"sha256"`
	// Stream says that the bytes were in no file that could be read again.
	Stream bool `json:"stream,omitempty"`
}
