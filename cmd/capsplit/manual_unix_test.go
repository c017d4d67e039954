//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

// TestManualCommandsWork runs each page from top to bottom in one shell, in a
// directory that holds sample.pcap. A block's language says what is done with it:
//
//	sh, python  must succeed
//	console     each "$ command" must print the lines after it; "..." stands for
//	            any text in a line or, alone on a line, for any lines
//	shell       is not run: it installs, benchmarks, or needs a network or a window
func TestManualCommandsWork(t *testing.T) {
	t.Parallel()
	forEachPage(t, func(t *testing.T, p page) {
		s := pageScript{printed: t.TempDir()}
		for _, b := range p.blocks {
			s.add(b)
		}
		if len(s.examples) > 0 {
			s.run(t)
		}
	})
}

// A pageScript is the commands of one page, as a script that keeps what each prints.
type pageScript struct {
	script   strings.Builder
	examples []example
	printed  string // a directory with a file for each example
}

type example struct {
	command string
	// shown is what the page says that it prints, if checked is set.
	shown   []string
	checked bool
}

func (s *pageScript) add(b block) {
	code := strings.Join(b.lines, "\n")
	switch b.language {
	case "sh":
		s.addExamples("-e", example{command: code})
	case "python":
		s.addExamples("-e", example{command: "python3 - <<'END_OF_BLOCK'\n" + code + "\nEND_OF_BLOCK"})
	case "console":
		s.addExamples("+e", transcript(b.lines)...)
	}
}

func (s *pageScript) addExamples(onError string, examples ...example) {
	fmt.Fprintf(&s.script, "set %s -o pipefail\n", onError)
	for _, e := range examples {
		fmt.Fprintf(&s.script, "{\n%s\n} >\"$PRINTED/%d\" 2>&1\n", e.command, len(s.examples))
		s.examples = append(s.examples, e)
	}
}

// transcript divides a console block into its commands, each with the lines that it should print.
func transcript(lines []string) (examples []example) {
	continued := false
	for _, line := range lines {
		command, prompt := strings.CutPrefix(line, "$ ")
		last := len(examples) - 1
		switch {
		case continued:
			examples[last].command += "\n" + line
		case prompt || last < 0:
			examples = append(examples, example{command: command, checked: true})
		default:
			examples[last].shown = append(examples[last].shown, line)
		}
		continued = (continued || prompt) && (strings.HasSuffix(line, `\`) || strings.HasSuffix(line, "|"))
	}
	return examples
}

func (s *pageScript) run(t *testing.T) {
	script, dir := s.script.String(), scratchWithSample(t)
	requireTools(t, script)
	shell := exec.CommandContext(t.Context(), testcap.Tool(t, "bash"), "-c", script+"true")
	// The system's Python is the one that has the system's NumPy.
	path := strings.Join([]string{dir, "/usr/bin", os.Getenv("PATH")}, ":")
	shell.Dir = dir
	shell.Env = append(os.Environ(), "PATH="+path, "PRINTED="+s.printed, "TZ=UTC", "LC_ALL=C")
	source, err := filepath.Abs(filepath.Join(repository, "python", "src"))
	if err != nil {
		t.Fatal(err)
	}
	shell.Env = append(shell.Env, "PYTHONPATH="+source, "PYTHONDONTWRITEBYTECODE=1", "CAPSPLIT_PROGRAM=")
	messages, runErr := shell.CombinedOutput()
	var last string
	for i, e := range s.examples {
		printed, err := os.ReadFile(filepath.Join(s.printed, strconv.Itoa(i)))
		if err != nil {
			break // the shell did not get this far
		}
		last = fmt.Sprintf("$ %s\n%s", e.command, printed)
		if e.checked && !shows(e.shown, string(printed)) {
			t.Errorf("%s\nbut the page shows\n%s", last, strings.Join(e.shown, "\n"))
		}
	}
	if runErr != nil {
		t.Errorf("%v: %s%s", runErr, messages, last)
	}
}

func scratchWithSample(t *testing.T) string {
	t.Helper()
	dir, sample := t.TempDir(), testcap.Pcap(testcap.Sample())
	if err := errors.Join(
		os.Symlink(testcap.Tool(t, "capsplit"), filepath.Join(dir, "capsplit")),
		os.Mkdir(filepath.Join(dir, "testdata"), 0o777),
		os.WriteFile(filepath.Join(dir, "testdata", "sample.pcap"), sample, 0o666),
		os.WriteFile(filepath.Join(dir, "sample.pcap"), sample, 0o666),
	); err != nil {
		t.Fatal(err)
	}
	return dir
}

func requireTools(t *testing.T, script string) {
	t.Helper()
	for _, tool := range regexp.MustCompile(`\b(capinfos|jq|python3|tcpdump|tshark|zstd)\b`).FindAllString(script, -1) {
		testcap.Tool(t, tool)
	}
	for _, module := range []string{"numpy", "pandas", "sklearn"} {
		if strings.Contains(script, module) && os.Getenv("CI") == "" && exec.Command("/usr/bin/python3", "-c", "import "+module).Run() != nil {
			t.Skipf("the Python module %s is not installed", module)
		}
	}
}

// shows reports whether a command printed what its page shows. It ignores how long a
// run took, and the advice that tshark gives to root.
func shows(shown []string, printed string) bool {
	varying := regexp.MustCompile(`(?m) in [0-9.]+ s$|^Running as user .*\n| +$`)
	pattern := `\A`
	for _, line := range shown {
		if strings.TrimSpace(line) == "..." {
			pattern += `(.*\n)*`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(varying.ReplaceAllString(line, "")), `\.\.\.`, ".*") + `\n`
		}
	}
	return regexp.MustCompile(pattern + `\z`).MatchString(varying.ReplaceAllString(printed, ""))
}
