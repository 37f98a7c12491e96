package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
	"github.com/wsfsd/wsfsd/workspace/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bare(t *testing.T, args ...string) string {
	dir := filepath.Join(t.TempDir(), "repo.git")
	testenv.Git(t, "", append([]string{"init", "--bare", dir}, args...)...)
	return dir
}

func openOn(t *testing.T, dir string, on disk.Disk) *Store {
	repo, err := Find(dir)
	must(t, err)
	s, err := Open(repo, Options{Owner: "me", Ledger: dir + ".packs", Scratch: pack.NewScratch("", 1<<20), Disk: on})
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func glob(t *testing.T, dir, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	must(t, err)
	return paths
}

type noLinks struct{ disk.Host }

func (noLinks) Link(string, string) error { return syscall.EPERM }

func TestSuite(t *testing.T) {
	for _, on := range []disk.Disk{disk.Host{}, noLinks{}} {
		storetest.Run(t, func(t *testing.T) storetest.Opener {
			dir := bare(t)
			t.Cleanup(func() { testenv.Git(t, dir, "fsck", "--strict") })
			return func() store.Store { return openOn(t, dir, on) }
		})
	}
}

func TestPackedRefsSwapAndUnpin(t *testing.T) {
	dir := bare(t)
	s := openOn(t, dir, nil)
	c := storetest.Commits(t, s, 3)
	must(t, errors.Join(s.SwapRef(t.Context(), plumbing.Main, plumbing.ZeroHash, c[0]), s.Pin(c[1]), s.Pin(c[2])))
	testenv.Git(t, dir, "tag", "-am", "tag", "v1", "main")
	testenv.Git(t, dir, "pack-refs", "--all")
	if err := s.SwapRef(t.Context(), plumbing.Main, c[1], c[2]); !errors.Is(err, store.ErrMoved) {
		t.Fatalf("a wrong swap gave %v", err)
	}
	if err := s.SwapRef(t.Context(), "refs/heads/main/sub", plumbing.ZeroHash, c[2]); err == nil {
		t.Fatal("a ref was made below a packed ref")
	}
	must(t, errors.Join(s.SwapRef(t.Context(), plumbing.Main, c[0], c[1]), s.Unpin(c[1:2])))
	want := fmt.Sprintf("refs/heads/main %s\nrefs/tags/v1 %s%s\n%s%s %[5]s", c[1], testenv.Git(t, dir, "rev-parse", "v1"), c[0], s.pinDir(), c[2])
	if got := testenv.Git(t, dir, "for-each-ref", "--format=%(refname) %(objectname)%(*objectname)"); got != want {
		t.Fatalf("refs are\n%s\nwant\n%s", got, want)
	}
	testenv.Git(t, dir, "fsck", "--strict")
}

func TestLockOfGitIsRespected(t *testing.T) {
	dir := bare(t)
	lock := filepath.Join(dir, "refs/heads/main.lock")
	must(t, os.WriteFile(lock, nil, 0o644))
	s := openOn(t, dir, nil)
	c := storetest.Commits(t, s, 1)[0]
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := s.SwapRef(ctx, plumbing.Main, plumbing.ZeroHash, c); err == nil || !strings.Contains(err.Error(), "main.lock") {
		t.Fatalf("a swap under git's lock gave %v", err)
	}
	done := make(chan error)
	go func() { done <- s.SwapRef(t.Context(), plumbing.Main, plumbing.ZeroHash, c) }()
	must(t, os.Remove(lock))
	must(t, <-done)
}

func TestNewPackSurvivesPruningUntilReleased(t *testing.T) {
	dir := bare(t)
	s := openOn(t, dir, nil)
	h := plumbing.ComputeHash(plumbing.BlobObject, []byte("x"))
	b := pack.NewBuilder(s.opts.Scratch)
	defer b.Close()
	must(t, b.AddBytes(h, plumbing.BlobObject, []byte("x")))
	release, err := s.AddPack(t.Context(), b)
	must(t, err)
	testenv.Git(t, dir, "gc", "--prune=now")
	testenv.Git(t, dir, "cat-file", "-e", h.String())
	release()
	testenv.Git(t, dir, "gc", "--prune=now")
	if err := s.Pin(h); !errors.Is(err, store.ErrMissing) {
		t.Fatalf("pinning a pruned object gave %v", err)
	}
}

func TestOnlyOurPacksAreMerged(t *testing.T) {
	dir := bare(t)
	s := openOn(t, dir, nil)
	all := storetest.Commits(t, s, 1)
	testenv.Git(t, dir, "update-ref", "refs/heads/main", all[0].String())
	testenv.Git(t, dir, "repack", "-ad")
	all = append(all, storetest.Add(t, s, plumbing.BlobObject, []byte("in the multi-pack index"))...)
	testenv.Git(t, dir, "multi-pack-index", "write")
	protected := glob(t, dir, "objects/pack/*.pack")
	for i := range maxSmallPacks + 5 {
		all = append(all, storetest.Add(t, s, plumbing.BlobObject, fmt.Appendln(nil, i), []byte("shared"))...)
		if i == 30 {
			must(t, s.Close())
			s = openOn(t, dir, nil)
		}
	}
	must(t, s.Close())
	left := glob(t, dir, "objects/pack/*.pack")
	if len(left) > 12 || slices.ContainsFunc(protected, func(p string) bool { return !slices.Contains(left, p) }) {
		t.Fatalf("%d packs are left, which must include %v", len(left), protected)
	}
	s = openOn(t, dir, nil)
	for _, h := range all {
		_, err := s.Read(h, 1<<10)
		must(t, err)
	}
	testenv.Git(t, dir, "fsck", "--strict")
	if counts := testenv.Git(t, dir, "count-objects", "-v"); !strings.Contains(counts, "\ngarbage: 0") {
		t.Fatal(counts)
	}
}

func TestModesAreThoseOfGit(t *testing.T) {
	for _, shared := range []string{"--shared=false", "--shared=group"} {
		dir := bare(t, shared)
		s := openOn(t, dir, nil)
		c := storetest.Commits(t, s, 1)[0]
		must(t, s.SwapRef(t.Context(), "refs/heads/x/y", plumbing.ZeroHash, c))
		modes := func() (modes []fs.FileMode) {
			for _, pattern := range []string{"refs/heads/?", "refs/heads/?/y", "objects/pack/*.pack", "objects/pack/*.idx"} {
				info, err := os.Stat(glob(t, dir, pattern)[0])
				must(t, err)
				modes = append(modes, info.Mode())
			}
			return modes
		}
		ours := modes()
		testenv.Git(t, dir, "update-ref", "refs/heads/a/y", c.String())
		testenv.Git(t, dir, "repack", "-ad")
		if gits := modes(); !slices.Equal(ours, gits) {
			t.Errorf("%s: modes are %v, and git's are %v", shared, ours, gits)
		}
	}
}

func TestIdentityFollowsIncludes(t *testing.T) {
	dir, home := bare(t), t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", home+"/config")
	t.Setenv("GIT_AUTHOR_NAME", "")
	t.Setenv("GIT_AUTHOR_EMAIL", "")
	must(t, errors.Join(
		os.WriteFile(home+"/config", []byte("\ufeff[user]\r\nname = A B\r\nemail = home@example.com\r\n"+
			"[includeIf \"gitdir:repo.git\"]\npath = work\n[includeIf \"gitdir:/elsewhere/\"]\npath = other\n"), 0o644),
		os.WriteFile(home+"/work", []byte("[user]email = work@example.com"), 0o644),
		os.WriteFile(home+"/other", []byte("[user]email = other@example.com"), 0o644)))
	if name, email := openOn(t, dir, nil).Identity(); name != "A B" || email != "work@example.com" {
		t.Fatalf("identity is %q %q", name, email)
	}
}

func FuzzPackedRefs(f *testing.F) {
	hash := strings.Repeat("a", 40)
	f.Add("# pack-refs with: peeled\n" + hash + " refs/heads/main\n^" + hash + "\n" + hash + " refs/tags/v\n")
	path := filepath.Join(f.TempDir(), "packed-refs")
	f.Fuzz(func(t *testing.T, content string) {
		must(t, os.WriteFile(path, withoutRefs([]byte(content), map[string]bool{"refs/heads/main": true}), 0o644))
		refs := packedRefs{path: path}
		defer refs.close()
		if h, err := refs.lookup(plumbing.Main); err == nil && !h.IsZero() {
			t.Fatalf("the dropped ref is still %s", h)
		}
	})
}
