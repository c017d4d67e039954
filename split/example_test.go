package split_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/bucket"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/group"
)

func splitByHost(ctx context.Context, capture, dir string) (err error) {
	source, err := pcapio.Open(ctx, capture, pcapio.ReadOptions{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	hosts, err := group.Parse("host", group.Options{})
	if err != nil {
		return err
	}

	set := files.Set{Dir: dir, Prefix: "sample", Group: hosts}
	claim, err := set.Claim(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, claim.Release(err == nil)) }()
	writer, err := claim.Writer(files.Resources{})
	if err != nil {
		return err
	}

	account, err := split.Run(ctx, source, split.Options{Group: hosts}, writer.Sinks()...)
	result, closeErr := writer.Close()
	fmt.Printf("%d of %d packets in %d files\n", account.Written, account.Read, result.Files)
	return errors.Join(err, closeErr)
}

// This splits a capture into a file for each host.
func Example() {
	dir, err := os.MkdirTemp("", "hosts")
	if err == nil {
		err = errors.Join(splitByHost(context.Background(), "../testdata/sample.pcap", dir), os.RemoveAll(dir))
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output: 136 of 137 packets in 7 files
}

// byteCounter is a sink that adds up the bytes of each bucket.
type byteCounter struct {
	bytes map[bucket.Key]uint64
	order []bucket.Key
}

func (c *byteCounter) Write(w *bucket.Window) error {
	for _, entry := range w.Entries {
		if _, seen := c.bytes[entry.Key]; !seen {
			c.order = append(c.order, entry.Key)
		}
		c.bytes[entry.Key] += uint64(w.Packets[entry.Index].WireLength())
	}
	return nil
}

func (*byteCounter) Flush() error  { return nil }
func (*byteCounter) Finish() error { return nil }

// This counts the bytes of each service with a sink of its own.
func ExampleSink() {
	ctx := context.Background()
	source, err := pcapio.Open(ctx, "../testdata/sample.pcap", pcapio.ReadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	services, err := group.Parse("service", group.Options{})
	if err != nil {
		log.Fatal(err)
	}
	counter := &byteCounter{bytes: map[bucket.Key]uint64{}}
	_, err = split.Run(ctx, source, split.Options{Group: services}, counter)
	if err := errors.Join(err, source.Close()); err != nil {
		log.Fatal(err)
	}
	for _, key := range counter.order {
		fmt.Printf("%s: %d bytes\n", services.AppendName(nil, &key), counter.bytes[key])
	}
	// Output:
	// Service_53: 948 bytes
	// Service_80: 24942 bytes
	// Service_443: 26810 bytes
}
