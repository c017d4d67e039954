package archive_test

import (
	"context"
	"fmt"
	"log"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/bucket"
)

// printer is a sink that prints a line for each packet.
type printer struct{}

func (printer) Write(window *bucket.Window) error {
	for _, entry := range window.Entries {
		flow := &window.Layers[entry.Index].Flow
		fmt.Println("frame", window.Number(int(entry.Index))+1, flow.SrcAddr(), ">", flow.DstAddr())
	}
	return nil
}

func (printer) Flush() error  { return nil }
func (printer) Finish() error { return nil }

// The index finds the parts of an archive that a selection needs, and a split
// picks the packets out of them.
func ExampleOpen() {
	ctx := context.Background()
	var query archive.Query
	if err := query.Selection.AddPorts("7002"); err != nil {
		log.Fatal(err)
	}
	in, err := pcapio.OpenInput("../testdata/golden/v1.capz")
	if err != nil {
		log.Fatal(err)
	}
	capture, err := archive.Open(ctx, in, query)
	if err != nil {
		log.Fatal(err)
	}
	defer capture.Close()
	account, err := split.Run(ctx, capture, split.Options{Selection: capture.Selection}, printer{})
	fmt.Println(account.Written, "of", account.Read, "packets; error:", err)
	// Output:
	// frame 81 10.9.0.1 > 10.9.1.1
	// frame 154 10.9.0.0 > 10.9.1.1
	// frame 184 10.9.0.1 > 10.9.1.1
	// frame 232 10.9.0.0 > 10.9.1.1
	// frame 311 10.9.0.1 > 10.9.1.1
	// 5 of 636 packets; error: <nil>
}
