package gitconfig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/internal/testenv"
)

const sample = "\ufeff# comment\r\n[Core] Bare\r\n\tx = a  b ; comment\n[a \"B\\\"\\x]\"]k=\" q#\\t\"\\\n more\n" +
	"[old.Style]\nempty =\n[s \"\"]\nback = \\b\\\\ \n[alias]\nl = \"!f() { echo \\\"$1\\\"; }\""

func TestAgreesWithGit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(sample), 0o644); err != nil {
		t.Fatal(err)
	}
	settings, err := Parse([]byte(sample))
	var got string
	for _, s := range settings {
		got += s.Key + "\n" + s.Value + "\x00"
	}
	want := strings.Replace(testenv.Git(t, "", "config", "-z", "-l", "-f", path), "bare", "bare\ntrue", 1)
	if err != nil || got != want {
		t.Fatalf("got %q, %v\nwant %q", got, err, want)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{sample, "[a \"b", "[a]\nk = \"", "[a]\nk = \\", "[a]\n= v"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		settings, _ := Parse([]byte("[a]\nb = c\n" + text))
		if len(settings) == 0 || settings[0] != (Setting{"a.b", "c"}) {
			t.Fatalf("what came before was lost: %v", settings)
		}
	})
}
