package shell

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

// watchedFS counts the bytes that are read, and calls creating before it makes a node.
type watchedFS struct {
	vfs.FS
	read     *int
	creating func()
}

func (w watchedFS) Read(c *vfs.Caller, ino vfs.Ino, off uint64, count int, out *vfs.Data) (vfs.Attr, error) {
	*w.read += count
	return w.FS.Read(c, ino, off, count, out)
}

func (w watchedFS) Create(c *vfs.Caller, dir vfs.Ino, name string, node vfs.NewNode) (vfs.Created, error) {
	w.creating()
	return w.FS.Create(c, dir, name, node)
}

func TestTheEndOfAFileIsReadAlone(t *testing.T) {
	tree, read := newTree(t), 0
	must(Run(t.Context(), tree, "seq 500000 >long", Options{Write: true}))
	tree.FS = watchedFS{FS: tree.FS, read: &read}
	got := must(Run(t.Context(), tree, "tail -n 1 long; tail -c 3 long; tail -c +3388893 long; wc -c long", Options{}))
	if string(got.Stdout) != "500000\n00\n00\n3388895 long\n" || read > 2*blockSize {
		t.Errorf("%q %q, after reading %d bytes", got.Stdout, got.Stderr, read)
	}
}

func TestContextNeedsNoMemoryForTheWholeInput(t *testing.T) {
	got := must(Run(t.Context(), newTree(t), "seq 1000000 | grep -C1 '^777777$'", Options{Memory: 8 << 20}))
	if string(got.Stdout) != "777776\n777777\n777778\n" {
		t.Errorf("%q %q", got.Stdout, got.Stderr)
	}
}

func TestMakingAFileKeepsOneThatHasJustAppeared(t *testing.T) {
	for script, want := range map[string]string{"echo ours >>log": "theirs\nours\n", "touch log": "theirs\n"} {
		tree := newTree(t)
		racing := tree
		racing.FS = watchedFS{tree.FS, new(int), sync.OnceFunc(func() { must(Run(t.Context(), tree, "echo theirs >>log", Options{Write: true})) })}
		got := must(Run(t.Context(), racing, script, Options{Write: true}))
		if content := string(must(tree.ReadFile("log"))); content != want || got.Status != 0 {
			t.Errorf("%s left %q: %s", script, content, strings.TrimSpace(string(got.Stderr)))
		}
	}
}

func TestScriptsShareOneBudget(t *testing.T) {
	const hungry = `x=$(printf %999999s); y=$x$x$x$x$x$x$x$x$x; : >new; echo done`
	opts := Options{Write: true, Budget: NewBudget(DefaultMemory)}
	holder, other := newTree(t), newTree(t)
	holder.FS = watchedFS{holder.FS, new(int), func() { // while it has its share
		if got := must(Run(t.Context(), other, "cat docs/guide.md | wc -l", opts)); got.Status != 0 {
			t.Errorf("a small script: %q", got.Stderr)
		}
		hasty := opts
		hasty.Timeout = 300 * time.Millisecond
		if got := must(Run(t.Context(), other, hungry, hasty)); got.Limit != LimitTime || len(got.Stdout) > 0 {
			t.Errorf("a large script did not wait: %q %q", got.Stdout, got.Stderr)
		}
	}}
	for _, tree := range []vfs.Tree{holder, other} {
		if got := must(Run(t.Context(), tree, hungry, opts)); string(got.Stdout) != "done\n" {
			t.Errorf("%q %q", got.Stdout, got.Stderr)
		}
	}
}
