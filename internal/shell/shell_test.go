package shell

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestReadOnlyChangesNothing(t *testing.T) {
	tree := newTree(t)
	before := snapshot(t, tree.IOFS())
	for _, script := range append(scripts("write.sh"), ": >| README.md", ": <> new", "echo x >& new", "command rm empty", `find . -exec rm {} \;`, "eval 'echo > new'") {
		got := must(Run(t.Context(), tree, script, Options{}))
		if len(got.Stderr) == 0 || !maps.Equal(before, snapshot(t, tree.IOFS())) {
			t.Fatalf("%s was not refused: %q", script, got.Stderr)
		}
	}
}

func TestRunawayScriptsEndAtTheirLimit(t *testing.T) {
	const big = "x=aaaaaaaa; for i in {1..14}; do x=$x$x; done; "
	tree := newTree(t)
	for script, want := range map[string]Limit{
		"while true; do :; done":                         LimitTime,
		"for ((;;)); do :; done":                         LimitTime,
		"while :; do : & done":                           LimitTime,
		"while :; do echo y; done | cat | wc -l":         LimitTime,
		"seq 999999999999 | grep x":                      LimitTime,
		"x=a; while :; do x=$x$x; done":                  LimitMemory,
		"x=a; while :; do x+=$x; done":                   LimitMemory,
		"a=(1); while :; do a+=(\"${a[@]}\"); done":      LimitMemory,
		"while :; do set -- x \"$@\" \"$@\"; done":       LimitMemory,
		"x=$(seq 999999999999)":                          LimitMemory,
		"cat <(seq 999999999999)":                        LimitMemory,
		"seq 999999999999 | sort":                        LimitMemory,
		"seq 999999999999 | tail -n 999999999":           LimitMemory,
		"while :; do printf %99999s; done | read line":   LimitMemory,
		"while :; do printf %99999s; done | grep x":      LimitMemory,
		"echo */../*/../*/../*/../*/../*/../*/../*/../*": LimitMemory,
		big + "echo ${x//a/$x}":                          LimitMemory,
		big + `IFS=a; a=(1 "$x$x"); echo ${a[1]}`:        LimitMemory,
		big + "echo $x{1..9999}":                         LimitMemory,
		"f() { f | f; }; f":                              LimitMemory,
		"f() { f; }; f":                                  LimitDepth,
		"x='eval $x'; eval $x":                           LimitDepth,
		"f() { echo $(f); }; f":                          LimitDepth,
		"while :; do printf %999999s; done":              LimitOutput,
	} {
		opts := Options{Memory: 8 << 20, Timeout: time.Hour}
		if want == LimitTime {
			opts.Timeout = 30 * time.Millisecond
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := must(Run(t.Context(), tree, script, opts))
		if got.Limit != want || got.Status == 0 || !strings.Contains(string(got.Stderr), "the script was stopped") {
			t.Errorf("%s: limit %q, status %d, %.200q", script, got.Limit, got.Status, got.Stderr)
		}
		if runtime.ReadMemStats(&after); want == LimitMemory && after.TotalAlloc-before.TotalAlloc > 16*uint64(opts.Memory) {
			t.Errorf("%s allocated %d MiB", script, (after.TotalAlloc-before.TotalAlloc)>>20)
		}
	}
}

func TestLongLoopsGiveTheirMemoryBack(t *testing.T) {
	script := `f() { local a=(1 2); set -- $1; echo $1; }; for i in {1..3000}; do x=$(f $i | cat); f $x >/dev/null; read y < <(echo $x); done; echo $y`
	if got := must(Run(t.Context(), newTree(t), script, Options{Memory: 2 << 20})); string(got.Stdout) != "3000\n" {
		t.Errorf("%q %q", got.Stdout, got.Stderr)
	}
}

func TestBadScriptsGetAClearRefusal(t *testing.T) {
	tree := newTree(t)
	for script, want := range map[string]string{
		strings.Repeat("(", 500_000):             "nests",
		strings.Repeat(": && ", 5000) + ":":      "nests",
		strings.Repeat("#", MaxScript+1):         "longer than",
		"echo " + strings.Repeat("{a,b}", 1000):  "braces",
		"echo {1..999999999}":                    "exceed",
		"printf %999999999s":                     "width",
		"declare -A m; (echo ${m[1+1]}) | cat":   "cannot run",
		"ls --bogus":                             "unknown option --bogus",
		"/bin/ls":                                "command not found",
		"rm -rf /workspace":                      "root of the workspace",
		"rm -rf /":                               "root of the workspace",
		"cd src; rm -rf ..":                      "root of the workspace",
		"mv /workspace/ /workspace/src":          "root of the workspace",
		"echo x > /tmp/x":                        "Only /workspace",
		"cd /workspace/../workspace; cat ../etc": "No such file",
	} {
		got := must(Run(t.Context(), tree, script, Options{Write: true}))
		if got.Status == 0 || !strings.Contains(string(got.Stderr), want) {
			t.Errorf("%.40s: status %d, %.200q", script, got.Status, got.Stderr)
		}
	}
	if !maps.Equal(snapshot(t, tree.IOFS()), snapshot(t, newTree(t).IOFS())) {
		t.Error("the tree changed")
	}
}

func TestTheHostIsOutOfSight(t *testing.T) {
	tree, dir := newTree(t), t.TempDir()
	file := filepath.Join(dir, "host.txt")
	if err := errors.Join(os.WriteFile(file, []byte("echo host\n"), 0o644), tree.Symlink(file, "absolute"), tree.Symlink("../.."+file, "relative")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("FROM_HOST", "host")
	script := "cat absolute relative ../.." + file + "; source " + file + "; test -e " + file + " && echo seen; ls " + dir +
		"; a[999999999999]=1; command -v git; echo $FROM_HOST $PATH $UID $PPID $$ ~root ~ /*; pwd; ls /; grep -rl Guide /"
	want := "1 ~root /workspace /workspace\n/workspace\nworkspace\n/workspace/docs/guide.md\n"
	if got := must(Run(t.Context(), tree, script, Options{})); string(got.Stdout) != want {
		t.Errorf("%q %q", got.Stdout, got.Stderr)
	}
}

func TestScriptSavedOnWindows(t *testing.T) {
	got := must(Run(t.Context(), newTree(t), "\ufeffif true; then\r\n  cat docs/guide.md\r\nfi\r\n", Options{}))
	if string(got.Stdout) != "Guide\n" {
		t.Errorf("%q %q", got.Stdout, got.Stderr)
	}
}

func TestScriptWithBareCarriageReturnsIsRefused(t *testing.T) {
	got, err := Run(t.Context(), newTree(t), "# a comment\rcat docs/guide.md\r", Options{})
	if said := fmt.Sprint(err) + string(got.Stderr); !strings.Contains(said, "carriage return") {
		t.Errorf("it said %q", said)
	}
}

func TestOutputIsCutBetweenCharacters(t *testing.T) {
	got := must(Run(t.Context(), newTree(t), "for i in {1..4000}; do echo ééééééééé; done; exit 7", Options{}))
	if string(got.Stdout) != strings.Repeat("ééééééééé\n", DefaultOutput/10) || !got.Truncated || got.Status != 7 || !strings.Contains(string(got.Stderr), "cut after 30000 characters") {
		t.Errorf("%d bytes, status %d, %q", len(got.Stdout), got.Status, got.Stderr)
	}
}

func TestOnlyAllowedCommandsRun(t *testing.T) {
	tree, opts := newTree(t), Options{Write: true, Commands: []string{"find", "xargs"}}
	for _, script := range []string{"cat run.sh", "c=cat; $c run.sh", "command cat run.sh", "echo run.sh | xargs cat", `find run.sh -exec cat {} +`, "find empty -delete"} {
		if got := must(Run(t.Context(), tree, script, opts)); got.Status == 0 || len(got.Stdout) > 0 {
			t.Errorf("%s: status %d, %q", script, got.Status, got.Stdout)
		}
	}
	if _, err := Run(t.Context(), tree, ":", Options{Commands: []string{"curl"}}); !errors.Is(err, ErrOptions) {
		t.Errorf("an unknown name in the list gave %v", err)
	}
}

func TestAnalyze(t *testing.T) {
	for script, want := range map[string]Analysis{
		`ls *.go | 'wc' -l 2>/dev/null >&2`:        {Commands: []string{"ls", "wc"}},
		`f() { cat "$(pwd)"; }; f; curl x`:         {Commands: []string{"cat", "curl", "pwd"}, Unknown: []string{"curl"}},
		`false && echo > "$x"`:                     {Commands: []string{"echo", "false"}, Writes: true},
		`find . -name "$n" -exec grep -l x {} +`:   {Commands: []string{"find", "grep"}},
		`find . -delete`:                           {Commands: []string{"find"}, Writes: true},
		`ls | xargs -n 1 rm`:                       {Commands: []string{"ls", "rm", "xargs"}, Writes: true},
		`echo -delete | xargs find .`:              {Commands: []string{"echo", "find", "xargs"}, Dynamic: true, Writes: true},
		`echo -delete | xargs -I X find . X -true`: {Commands: []string{"echo", "find", "xargs"}, Dynamic: true, Writes: true},
		`$c file`: {Dynamic: true, Writes: true},
	} {
		if got := must(Analyze(script)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v", script, got)
		}
	}
}

func FuzzScript(f *testing.F) {
	f.Add("()0") // the parser takes it for a function with no name
	for _, script := range scripts("write.sh") {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		analysis, err := Analyze(script)
		tree := newTree(t)
		before := snapshot(t, tree.IOFS())
		must(Run(t.Context(), tree, script, Options{Write: true, Timeout: 100 * time.Millisecond, Memory: 4 << 20}))
		if (err != nil || !analysis.Writes) && !maps.Equal(before, snapshot(t, tree.IOFS())) {
			t.Error("it wrote, against its analysis")
		}
	})
}
