package main

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/capsplit/capsplit/cmd/capsplit/internal/console"
	"github.com/capsplit/capsplit/internal/testcap"
)

func TestANewCommandYieldsToAFileOfItsName(t *testing.T) {
	t.Chdir(t.TempDir())
	messages, err := os.Create("messages")
	if err != nil {
		t.Fatal(err)
	}
	defer messages.Close()
	isCommand := func(line string) bool {
		a := &app{console: console.New(messages)}
		root, young := a.rootCommand(nil), &cobra.Command{Use: "young", Annotations: map[string]string{ownOption: "--own"}}
		young.Flags().Bool("own", false, "")
		young.Flags().Bool("merge", false, "")
		root.AddCommand(young)
		a.yieldToInput(root, strings.Fields(line))
		return young.HasParent()
	}
	if !isCommand("young --merge") {
		t.Error("the command yields to nothing")
	}
	if err := os.Mkdir("young", 0o777); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]bool{"young": false, "young --merge": false, "-q young": false, "young --own=true": true, "young --help": true} {
		if isCommand(line) != want {
			t.Errorf("%q: taken as a command: %t", line, !want)
		}
	}
	if !strings.Contains(string(testcap.FileBytes(t, "messages")), "such as --own") {
		t.Error("no note says how to get the command")
	}
}

func TestOnlyAPlainSplitGoesWithoutTheCommands(t *testing.T) {
	for line, plain := range map[string]bool{
		"-r list -o info -port 53 --all": true, "day.pcap --archive day.capz": true,
		"": false, "list day.pcap": false, "-q list day.pcap": false, "lisst day.pcap": false, "-r a.pcap -format csv": false,
		"-r a.pcap --help": false, "--help-all": false, "-h": false, "/?": false, "__complete -r a.pcap": false,
	} {
		if got := !new(app).rootCommand(strings.Fields(line)).HasSubCommands(); got != plain {
			t.Errorf("%q: plain is %t", line, got)
		}
	}
}
