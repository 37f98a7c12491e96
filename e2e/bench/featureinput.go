//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

// The sizes of the small input. The large one has ten times each.
const (
	treeFiles    = 1000 // under src, of which a tenth are under src/lib
	wideFiles    = 1000 // in the one folder wide
	ledgerLines  = 60_000
	commits      = 100
	changedFiles = 100
	manySessions = 10
	sourceFiles  = 200
	listItems    = 5000
)

const (
	ledger  = "data/ledger.csv" // 3.6 MB when small
	rare    = "quagga"          // in one file of src in fifty, all under src/lib
	rareExt = ".proto"          // of one in twenty
)

// input is a repository of a shape that nothing was tuned to: a lopsided tree with
// spaces and accents in its names, a wide folder of names that start alike, and a large text.
type input struct {
	scale     int
	repo      string
	files     map[string]string
	src, wide []string // paths
}

func (b *bench) generate(scale int) *input {
	in, random := &input{scale: scale, repo: b.tempDir(""), files: map[string]string{}}, rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("amber Basalt cedar délta ember fjord garnet heath indigo jasper kelp larch marl 苔 ochre pumice")
	word := func() string { return words[random.IntN(len(words))] }
	text := func(lines int) string {
		var s strings.Builder
		for range lines {
			fmt.Fprintf(&s, "%s %s = %s(%d, %s)\n", word(), word(), word(), random.IntN(1e6), word())
		}
		return s.String()
	}
	dirs := map[bool][]string{true: {"src/lib"}, false: {"src"}}
	for i := range treeFiles * scale {
		inLib := i%10 == 3
		dir := dirs[inLib][random.IntN(len(dirs[inLib]))]
		if random.IntN(4) == 0 {
			dir = fmt.Sprintf("%s/%s %d", dir, word(), i)
			dirs[inLib] = append(dirs[inLib], dir)
		}
		name, content := fmt.Sprintf("%s/%s_%d", dir, word(), i), text(4+int(random.ExpFloat64()*60))
		if i%20 == 0 {
			name += rareExt
		}
		if i%50 == 3 {
			content += rare + "\n"
		}
		in.src, in.files[name] = append(in.src, name), content
	}
	for i := range wideFiles * scale {
		name := fmt.Sprintf("wide/snapshot-of-the-rendered-page-%08x.json", uint32(i)*2654435761)
		in.wide, in.files[name] = append(in.wide, name), text(3)
	}
	var rows, items strings.Builder
	for i := range ledgerLines * scale {
		fmt.Fprintf(&rows, "%09d,%s,%016x,%016x,%09d\n", i, word(), random.Uint64(), random.Uint64(), random.IntN(1e9))
	}
	for i := range listItems * scale {
		fmt.Fprintf(&items, `,{"id":%d,"name":"%s %s","rank":%d,"tags":["t%d"]}`+"\n", i, word(), word(), random.IntN(1e6), i%5)
	}
	in.files[ledger], in.files["data/items.json"] = rows.String(), "["+items.String()[1:]+"]"
	in.files[".gitignore"] = "*.o\nbuild/\n"

	var stream []byte
	for i := range commits * scale {
		stream = fmt.Appendf(stream, "commit refs/heads/main\ncommitter bench <bench@example.com> %d +0000\ndata 4\nWork\n", 1e9+i)
		names := []string{in.src[random.IntN(len(in.src))]}
		if in.files[names[0]] = text(1) + in.files[names[0]]; i == 0 {
			names = append(append([]string{ledger, "data/items.json", ".gitignore"}, in.src...), in.wide...)
		}
		for _, name := range names {
			stream = fmt.Appendf(stream, "M 644 inline %s\ndata %d\n%s\n", name, len(in.files[name]), in.files[name])
		}
	}
	git(in.repo, "init", "-q", "--bare")
	gitWithInput(in.repo, stream, "-c", "core.compression=1", "fast-import", "--quiet")
	return in
}

const featureConfig = `[workspace.w]
store = "store.git"
[workspace.w.source.in]
from = "in"
at = "in"
[[workspace.w.publish]]
to = "out"
from = "in"
[[workspace.w.route]]
path = "/wide"
folder = "wide"
[[workspace.w.collection]]
path = "/items"
file = "data/items.json"
key = "id"
filters = ["tags"]
sort = ["rank"]
`

// liveConfig is added last, since a live source wraps every file of a session.
const liveConfig = `[workspace.w.source.live]
from = "in"
at = "live"
mode = "live"
`

// setUp gives the trial a store of its own.
func (t *trial) setUp() {
	t.home = t.tempDir("")
	git(t.home, "clone", "--quiet", "--bare", t.input.repo, "store.git")
	check(rig.WriteTree(t.home, map[string]string{"wsfsd.toml": featureConfig}))
}

func (t *trial) inHome(name string) string { return filepath.Join(t.home, name) }

// writeOut copies files of the input into a folder of the home, each after a line.
func (t *trial) writeOut(dir string, names []string, line string) {
	for _, name := range names {
		check(os.MkdirAll(t.inHome(path.Join(dir, path.Dir(name))), 0o755))
		check(os.WriteFile(t.inHome(path.Join(dir, name)), []byte(line+"\n"+t.files[name]), 0o644))
	}
}
