package session_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/session"
)

func TestShortProgramInAnotherModule(t *testing.T) {
	source := must(os.ReadFile("testdata/program/main.go"))
	if n := bytes.Count(source, []byte("\n")); n >= 40 {
		t.Errorf("the program has %d lines", n)
	}
	if !bytes.Contains(must(os.ReadFile("../docs/library.md")), source) {
		t.Error("docs/library.md shows another program")
	}
	const ours = "github.com/wsfsd/wsfsd"
	module, repo := t.TempDir(), t.TempDir()
	goMod := strings.Replace(string(must(os.ReadFile("../go.mod"))), ours, "example.com/app", 1) +
		"\nrequire " + ours + " v0.0.0\nreplace " + ours + ` => "` + must(filepath.Abs("..")) + "\"\n"
	for name, content := range map[string][]byte{"main.go": source, "go.mod": []byte(goMod), "go.sum": must(os.ReadFile("../go.sum"))} {
		check(os.WriteFile(filepath.Join(module, name), content, 0o644))
	}
	check(os.WriteFile(filepath.Join(repo, "README.md"), []byte("TODO\n"), 0o644))
	for _, command := range []string{"init -q", "add .", "commit -qm first"} {
		testenv.Git(t, repo, strings.Fields(command)...)
	}

	cmd := exec.CommandContext(t.Context(), "go", "run", ".", repo, filepath.Join(module, "state"))
	cmd.Dir = module
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, want := range []string{"[NOTES.md README.md]", " TODO\n+Done.\n", testenv.Git(t, repo, "rev-parse", "wsfsd/main")} {
		if !strings.Contains(string(out), want) {
			t.Errorf("the output lacks %q:\n%s", want, out)
		}
	}
	if got := testenv.Git(t, repo, "show", "wsfsd/main:NOTES.md"); got != "TODO\nDone." {
		t.Errorf("the commit holds %q", got)
	}
}

func TestOpenStoreHoldsItsStateUntilShutdown(t *testing.T) {
	state := filepath.Join(t.TempDir(), "state")
	first := must(session.OpenStore(t.Context(), "", state))
	check(must(first.New(t.Context(), "work", session.Settings{})).Tree().WriteFile("a", []byte("kept"), 0o644))
	if _, err := session.OpenStore(t.Context(), "", state); err == nil {
		t.Fatal("two managers have one state directory")
	}
	check(first.Shutdown())
	second := must(session.OpenStore(t.Context(), "", state))
	defer func() { check(second.Shutdown()) }()
	if got := must(must(second.Get("work")).Tree().ReadFile("a")); string(got) != "kept" {
		t.Errorf("got %q", got)
	}
}
