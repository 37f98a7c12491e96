package workspace

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"go.uber.org/goleak"

	"github.com/wsfsd/wsfsd/internal/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// files maps paths to contents. As an edit, gone deletes.
type files map[string]string

const gone = "\x00gone"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// numbered returns ten lines, with some replaced.
func numbered(oldNew ...string) string {
	return strings.NewReplacer(oldNew...).Replace("0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n")
}

// repo is a directory that real git works in.
type repo struct {
	t   testing.TB
	dir string
}

func newRepo(t testing.TB, content files) repo {
	r := repo{t, t.TempDir()}
	r.git("init")
	if content != nil {
		r.commit(content)
	}
	return r
}

func (r repo) git(args ...string) string {
	r.t.Helper()
	return testenv.Git(r.t, r.dir, args...)
}

func (r repo) hash(rev string) Hash { return plumbing.NewHash(r.git("rev-parse", rev)) }

func (r repo) write(edits files) {
	for _, name := range slices.Sorted(maps.Keys(edits)) {
		path := filepath.Join(r.dir, name)
		if edits[name] == gone {
			must(r.t, os.Remove(path))
		} else {
			must(r.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(edits[name]), 0o644)))
		}
	}
}

func (r repo) commit(edits files, args ...string) {
	r.write(edits)
	r.git("add", "-A")
	r.git(append([]string{"commit", "-qm", "edit"}, args...)...)
}

func (r repo) clone(args ...string) repo {
	c := repo{r.t, r.t.TempDir()}
	c.git(append([]string{"clone", "-q", "file://" + r.dir, "."}, args...)...)
	return c
}

func (r repo) fsck() { r.git("fsck", "--strict") }

func (r repo) open() *Workspace { return open(r.t, Options{Store: r.dir}) }

func open(t testing.TB, opts Options) *Workspace {
	t.Helper()
	if opts.StateDir == "" {
		opts.StateDir = t.TempDir()
	}
	w, err := Open(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() { w.Close() })
	return w
}

func head(t testing.TB, w *Workspace) Revision {
	t.Helper()
	rev, err := w.Head(t.Context())
	must(t, err)
	return rev
}

func readAll(t testing.TB, open func() (io.ReadCloser, error)) string {
	t.Helper()
	r, err := open()
	must(t, err)
	data, err := io.ReadAll(r)
	must(t, errors.Join(err, r.Close()))
	return string(data)
}

// applied returns content with changes.
func applied(t testing.TB, w *Workspace, content files, changes []Change) files {
	t.Helper()
	for i := range changes {
		changes[i].Old = Entry{} // The store may not have it.
	}
	patch, err := w.PatchFiles(changes)
	must(t, err)
	result := files{}
	maps.Copy(result, content)
	for _, f := range patch {
		if delete(result, f.Path); f.New.Open != nil {
			if result[f.Path] = readAll(t, f.New.Open); int64(len(result[f.Path])) != f.New.Size {
				t.Fatalf("%s has the wrong size, %d", f.Path, f.New.Size)
			}
		}
	}
	return result
}

func wantFiles(t testing.TB, w *Workspace, tree Hash, want files) {
	t.Helper()
	changes, err := w.Diff(EmptyTree, tree)
	must(t, err)
	if got := applied(t, w, nil, changes); !maps.Equal(got, want) {
		t.Fatalf("the files are\n%q\nwant\n%q", got, want)
	}
}

func wantHead(t testing.TB, w *Workspace, want files) {
	t.Helper()
	wantFiles(t, w, head(t, w).Tree, want)
}

func changesOf(edits files) (changes []Change) {
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		c := Change{Path: path}
		if content := edits[path]; content != gone {
			c.New = Entry{filemode.Regular, plumbing.ComputeHash(plumbing.BlobObject, []byte(content))}
			c.Size = int64(len(content))
			c.Open = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
		}
		changes = append(changes, c)
	}
	return changes
}

func proposal(base Revision, edits files) Proposal {
	return Proposal{Base: base, Changes: changesOf(edits), Message: "land"}
}

// land returns the session's next base.
func land(t testing.TB, w *Workspace, base Revision, edits files) Revision {
	t.Helper()
	l, err := w.Land(t.Context(), proposal(base, edits))
	must(t, err)
	return Revision(l)
}

func wantError[E error](t testing.TB, err error) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got %v, want a %T", err, typed)
	}
	return typed
}

func wantLanded(t testing.TB, w *Workspace, commit Hash, want bool) {
	t.Helper()
	if got, err := w.Landed(t.Context(), commit); err != nil || got != want {
		t.Fatalf("Landed = %t, %v", got, err)
	}
}
