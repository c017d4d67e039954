package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/capsplit/capsplit/internal/testcap"
)

// appFrames are the sessions of testdata/apps. All go to port 80, from ports that count from 1000.
func appFrames() (frames [][]byte) {
	const headers, endHeaders = 1, 4
	for i, messages := range [][]string{
		{"<SSH-2.0-OpenSSH_9.6\r\n", ">SSH-2.0-Go\r\n"},
		{"<220 mail.example\r\n", ">HELO me\r\n", "<250 OK\r\n", ">STARTTLS\r\n", "<220 OK\r\n", ">" + string(testcap.Hello{Name: "mail.example"}.Record())},
		{">" + testcap.HTTP2Preface, ">" + testcap.HTTP2Frame(headers, endHeaders, "\x82\x86\x84\x41\x0eorders.example"), "<" + testcap.HTTP2Frame(headers, endHeaders, "\x88")},
		{">" + string(testcap.HTTPRequest("web.example"))},
		{">something else"},
		{">SSH-2.0-Go\r\n"},
	} {
		frames = append(frames, testcap.Dialogue{Messages: messages}.Frames(fmt.Sprint("10.0.0.1:", 1000+i), "10.0.0.2:80", 1460)...)
	}
	return frames
}

func TestAppsFromEachKindOfSource(t *testing.T) {
	packets := testcap.Packets(appFrames()...)
	for i := range packets {
		packets[i].Time = testcap.Start.Add(time.Duration(i) * time.Second)
	}
	for name, store := range map[string][]string{
		"capture": nil, "sidecar": {"index", "apps"}, "archive": {"apps", "--archive", "stored"}, "store": {"record", "stored", "apps", "--rotate", "3s"},
	} {
		t.Run(name, func(t *testing.T) {
			testscript.Run(t, testscript.Params{Dir: "testdata/apps", Cmds: scriptCommands(), Setup: func(env *testscript.Env) error {
				env.Setenv("IN", "apps")
				if slices.Contains(store, "stored") {
					env.Setenv("IN", "stored")
				}
				err := os.WriteFile(filepath.Join(env.WorkDir, "apps"), testcap.Pcap(packets), 0o666)
				if store != nil {
					command := exec.Command("capsplit", store...)
					command.Dir = env.WorkDir
					output(t, command)
				}
				return errors.Join(err, setUpScript(env))
			}})
		})
	}
}
