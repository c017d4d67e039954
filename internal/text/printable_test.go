package text

import "testing"

func TestPrintable(t *testing.T) {
	for given, want := range map[string]string{
		`C:\données\捕获 [1].pcap`: `C:\données\捕获 [1].pcap`,
		"a\x1b[2Jb\r\n":          `a\x1b[2Jb\r\n`,
		"\u009b31m":              `\u009b31m`,
		"gpj.\u202eexe":          `gpj.\u202eexe`,
		"caf\xe9":                `caf\xe9`,
	} {
		if got := Printable(given); got != want {
			t.Errorf("Printable(%q) = %s, want %s", given, got, want)
		}
	}
}
