package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wsfsd/wsfsd/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"wsfsd": main,
		// serve is "wsfsd serve" on free ports.
		"serve": func() {
			const free = "127.0.0.1:0"
			os.Args = slices.Insert(os.Args, 1, "serve", "--9p", free, "--nfs", free, "--s3", free)
			main()
		},
	})
}

// TestScripts runs testdata/*.txtar. Each script has an empty home, and WSFSD_STATE set.
func TestScripts(t *testing.T) { runScripts(t, "testdata") }

func runScripts(t *testing.T, dir string) {
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Setup:               setUp,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"repo": makeRepo, "exits": exits, "await": await, "json": checkJSON, "capture": capture,
			"put": put, "has": has, "remove": remove, "rename": rename,
			"s3": s3, "edit-all": editAll, "fetch": fetch, "cert": makeCertificate,
		},
	})
}

func setUp(env *testscript.Env) error {
	env.Vars = append(env.Vars, testenv.GitEnv()[len(os.Environ()):]...)
	env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
	env.Setenv("WSFSD_STATE", filepath.Join(env.WorkDir, "state"))
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	return os.Mkdir(env.Getenv("HOME"), 0o700)
}

// repo DIR makes DIR a repository whose branch main holds its files.
func makeRepo(ts *testscript.TestScript, _ bool, args []string) {
	for _, command := range []string{"init -q", "add -A", "commit -qm first"} {
		ts.Check(ts.Exec("git", append([]string{"-C", args[0]}, strings.Fields(command)...)...))
	}
}

// exits STATUS COMMAND... runs a command that must end with that status. A
// failure of wsfsd must give both its cause and what to do next.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
	_, message, _ := strings.Cut(ts.ReadFile("stderr"), "wsfsd: ")
	if strings.Count(message, "\n") < 2 {
		ts.Fatalf("the error does not say what to do next")
	}
}

// await [COMMAND...] repeats a command, by default "wsfsd status", until it succeeds.
func await(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) == 0 {
		args = []string{"wsfsd", "status"}
	}
	for start := time.Now(); ts.Exec(args[0], args[1:]...) != nil; time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			ts.Fatalf("it never succeeded")
		}
	}
}

// field finds a dotted path in the JSON on stdout. # is an array's length.
func field(ts *testscript.TestScript, path string) string {
	raw := json.RawMessage(ts.ReadFile("stdout"))
	for key := range strings.SplitSeq(path, ".") {
		var array []json.RawMessage
		var object map[string]json.RawMessage
		switch i, _ := strconv.Atoi(key); {
		case json.Unmarshal(raw, &array) != nil || array == nil:
			ts.Check(json.Unmarshal(raw, &object))
			raw = object[key]
		case key == "#":
			raw = fmt.Append(nil, len(array))
		case i < len(array):
			raw = array[i]
		default:
			raw = nil
		}
		if raw == nil {
			ts.Fatalf("there is no %s", path)
		}
	}
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}

// json PATH WANT [PATH WANT]... compares fields of the JSON on stdout.
func checkJSON(ts *testscript.TestScript, negated bool, args []string) {
	for pair := range slices.Chunk(args, 2) {
		if got := field(ts, pair[0]); (got == pair[1]) == negated {
			ts.Fatalf("%s is %q", pair[0], got)
		}
	}
}

// capture VAR [PATH] sets a variable to stdout, or to a field of the JSON there.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) > 1 {
		value = field(ts, args[1])
	}
	ts.Setenv(args[0], value)
}
