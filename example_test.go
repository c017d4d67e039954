package capsplit_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/capsplit/capsplit"
)

// scratch returns a directory for an example's files, and what removes it.
func scratch() (dir string, remove func()) {
	dir, err := os.MkdirTemp("", "capsplit-example-")
	if err != nil {
		log.Fatal(err)
	}
	return dir, func() { os.RemoveAll(dir) }
}

func ExampleInput_Split() {
	dir, remove := scratch()
	defer remove()

	summary, err := capsplit.Files("testdata/sample.pcap").Split(context.Background(), dir, capsplit.Options{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(summary.Files, "files;", summary)
	// Output: 14 files; 137 packets read: 134 written, 0 filtered, 3 unclassified
}

func ExampleInput_Write() {
	dir, remove := scratch()
	defer remove()

	dns := capsplit.Options{Filters: []string{"udp port 53"}}
	summary, err := capsplit.Files("testdata/sample.pcap").Write(context.Background(), filepath.Join(dir, "dns.pcapng.gz"), dns)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(summary.Written, "packets")
	// Output: 12 packets
}

func ExampleInput_Store() {
	dir, remove := scratch()
	defer remove()

	summary, err := capsplit.Files("testdata/sample.pcap").Store(context.Background(), filepath.Join(dir, "sample.capz"), capsplit.Options{Verify: true})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(summary.Written, "packets")
	// Output: 137 packets
}

func ExampleInput_Sessions() {
	https := capsplit.Options{Ports: []string{"443"}, Sort: "bytes"}
	for session, err := range capsplit.Files("testdata/sample.pcap").Sessions(context.Background(), https) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(session.ID, session.Client, session.Server, session.ServerBytes)
	}
	// Output:
	// 12 [2001:db8::7]:50444 [2001:db8:1::4]:443 14888
	// 5 10.0.0.7:50443 198.51.100.4:443 9498
}

func ExampleReader() {
	file, err := os.Open("testdata/sample.pcap")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()

	o := capsplit.Options{Ports: []string{"53"}, Columns: "names,stats", Limit: new(1)}
	for session, err := range capsplit.Reader("sample.pcap", file).Sessions(context.Background(), o) {
		fmt.Println(session.App, session.Names, session.Statistics["duration"], err)
	}
	// Output: dns [example.com] 0.012 <nil>
}

func ExampleInput_Packets() {
	for packet, err := range capsplit.Files("testdata/sample.pcap").Packets(context.Background(), capsplit.Options{IDs: []uint64{1}}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(packet.Time.Format("15:04:05.000"), packet.Source, packet.Destination, len(packet.Payload))
	}
	// Output:
	// 22:13:21.000 10.0.0.7:53000 10.0.0.1:53 29
	// 22:13:21.012 10.0.0.1:53 10.0.0.7:53000 45
}
