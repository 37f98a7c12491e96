package workspace

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wsfsd/wsfsd/internal/remotetest"
	"github.com/wsfsd/wsfsd/workspace/remote"
)

// host is a remote store that begins with a repository's history.
type host struct {
	*remotetest.Front
	Options
	// isSwap tells the request that moves a branch.
	isSwap func(*http.Request) bool
	// history returns a repository with what the host has now.
	history func() repo
}

func gitHost(t *testing.T, from repo) host {
	git := remotetest.Git(t)
	from.git("push", "-q", git.Dir, "main")
	return host{
		Front: &git.Front, Options: Options{Store: git.URL, Access: git.Access, Branch: "main"},
		isSwap: func(r *http.Request) bool {
			return r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "receive-pack")
		},
		history: func() repo { return repo{t, git.Dir} },
	}
}

func bucketHost(t *testing.T, s3 *remotetest.S3Server, from repo) host {
	url := s3.URL + "/" + rand.Text()
	_, err := Import(t.Context(), from.dir, url, s3.Access)
	must(t, err)
	t.Cleanup(func() { s3.Fail(nil) })
	return host{
		Front: &s3.Front, Options: Options{Store: url, Access: s3.Access},
		isSwap: func(r *http.Request) bool {
			return r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, ".json")
		},
		history: func() repo {
			r := repo{t, t.TempDir()}
			_, err := Export(t.Context(), url, r.dir, s3.Access)
			must(t, err)
			return r
		},
	}
}

func (h host) wantCommits(t *testing.T, want int) {
	t.Helper()
	r := h.history()
	if r.fsck(); r.git("rev-list", "--count", "main") != fmt.Sprint(want) {
		t.Fatalf("want %d commits, got\n%s", want, r.git("log", "--oneline", "main"))
	}
}

func TestSharedStores(t *testing.T) {
	s3 := remotetest.MinIO(t)
	for name, test := range map[string]func(*testing.T, host){
		"servers merge with each other":  serversMerge,
		"a lost reply lands once":        lostReply,
		"an outage loses nothing":        outage,
		"sessions stay with their store": sessionsStay,
	} {
		content := files{"a": numbered(), "dir/b": "b"}
		t.Run("git/"+name, func(t *testing.T) { test(t, gitHost(t, newRepo(t, content))) })
		t.Run("s3/"+name, func(t *testing.T) { test(t, bucketHost(t, s3, newRepo(t, content))) })
	}
	t.Run("import and export", func(t *testing.T) { importExport(t, s3) })
	t.Run("import of a shallow clone", func(t *testing.T) {
		r := newRepo(t, files{"a": "1"})
		r.commit(files{"a": "2"})
		h := bucketHost(t, s3, r.clone("--depth", "1"))
		w := open(t, h.Options)
		land(t, w, head(t, w), files{"a": "3"})
		h.wantCommits(t, 2)
	})
}

func serversMerge(t *testing.T, h host) {
	servers := []*Workspace{open(t, h.Options), open(t, h.Options), open(t, h.Options)}
	base := head(t, servers[0])
	var running sync.WaitGroup
	for i, w := range servers {
		running.Go(func() {
			if _, err := w.Land(t.Context(), proposal(base, files{"a": numbered(fmt.Sprint(3*i), "new")})); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	for _, w := range servers {
		wantHead(t, w, files{"a": numbered("0", "new", "3", "new", "6", "new"), "dir/b": "b"})
	}
	_, err := servers[0].Land(t.Context(), proposal(base, files{"a": numbered("3", "other")}))
	_ = wantError[*ConflictError](t, err)
	h.wantCommits(t, 4)
}

// Before the retry, another server reverts the commit. Merging it again would look right.
func lostReply(t *testing.T, h host) {
	w, other := open(t, h.Options), open(t, h.Options)
	for i, meanwhile := range []func(){
		func() {},
		func() { land(t, other, head(t, other), files{"new1": gone}) },
	} {
		var lost atomic.Bool
		h.Fail(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if h.isSwap(r) && !lost.Swap(true) {
				remotetest.LoseReply(r, server, meanwhile)
			}
			server.ServeHTTP(w, r)
		})
		landed := land(t, w, head(t, w), files{fmt.Sprint("new", i): "x"})
		wantLanded(t, w, landed.Commit, true)
	}
	wantHead(t, w, files{"a": numbered(), "dir/b": "b", "new0": "x"})
	h.wantCommits(t, 4)
}

func outage(t *testing.T, h host) {
	h.StateDir = t.TempDir()
	w, content := open(t, h.Options), files{"a": numbered(), "dir/b": "b"}
	base := head(t, w)
	must(t, w.Pin(base.Commit))
	wantFiles(t, w, base.Tree, content)

	h.Fail(remotetest.Down)
	wantFiles(t, w, base.Tree, content)
	_, err := w.Land(t.Context(), proposal(base, files{"c": "c"}))
	if !errors.Is(err, remote.ErrUnavailable) || errors.Is(err, fs.ErrNotExist) || w.Describe().Outage == nil {
		t.Fatalf("a commit gave %v, and the outage is %v", err, w.Describe().Outage)
	}
	must(t, w.Close())
	if w = open(t, h.Options); w.Describe().Outage == nil {
		t.Error("a start did not notice the outage")
	}

	h.Fail(nil)
	land(t, w, base, files{"c": "c"})
	must(t, w.Describe().Outage)
	h.wantCommits(t, 2)
}

func sessionsStay(t *testing.T, h host) {
	h.StateDir = t.TempDir()
	w := open(t, h.Options)
	must(t, errors.Join(w.Pin(head(t, w).Commit), w.Close()))
	for _, other := range []string{h.Store + "x", Memory, h.history().dir} {
		opts := h.Options
		opts.Store = other
		if _, err := Open(t.Context(), opts); err == nil || !strings.Contains(err.Error(), "another repository") {
			t.Errorf("%s gave %v", other, err)
		}
	}
	wantHead(t, open(t, h.Options), files{"a": numbered(), "dir/b": "b"})
}

func importExport(t *testing.T, s3 *remotetest.S3Server) {
	long := strings.Repeat(numbered(), 500)
	r := newRepo(t, files{"long": long})
	for i := range 4 {
		r.commit(files{"long": long + fmt.Sprint(i)})
	}
	r.git("tag", "-am", "one", "v1", "HEAD~2")
	r.git("branch", "side/x", "HEAD~1")
	r.git("gc", "-q")
	h := bucketHost(t, s3, r)
	importAgain := func() (Copied, error) { return Import(t.Context(), r.dir, h.Store, h.Access) }
	if c, err := importAgain(); err != nil || c != (Copied{Head: "main"}) {
		t.Fatalf("a repeat gave %+v, %v", c, err)
	}
	r.commit(files{"new": "1"})
	if c, err := importAgain(); err != nil || c.Objects != 3 || c.Refs != 1 {
		t.Fatalf("one more commit gave %+v, %v", c, err)
	}
	out := h.history()
	if out.fsck(); out.git("show-ref", "--head", "-d") != r.git("show-ref", "--head", "-d") {
		t.Fatalf("the refs are\n%s", out.git("show-ref"))
	}
	if _, err := Export(t.Context(), h.Store, out.dir, h.Access); err == nil {
		t.Error("an export replaced a repository")
	}

	w := open(t, h.Options)
	tag, err := w.Resolve(t.Context(), "v1")
	must(t, err)
	wantFiles(t, w, tag.Tree, files{"long": long + "1"})
	landed := land(t, w, head(t, w), files{"theirs": "1"})
	_, err = importAgain() // The bucket is only ahead.
	must(t, err)
	r.commit(files{"new": "2"})
	_, err = importAgain()
	if _ = wantError[*ConflictError](t, err); head(t, w).Commit != landed.Commit {
		t.Error("an import overwrote a commit")
	}
}

func TestAGitURLCommitsToItsOwnBranchAndKeepsUp(t *testing.T) {
	for _, onlyForward := range []string{"false", "true"} {
		r := newRepo(t, files{"a": "1"})
		h := gitHost(t, r)
		h.Branch = ""
		server, w := h.history(), open(t, h.Options)
		server.git("config", "receive.denyNonFastForwards", onlyForward)
		if landed := land(t, w, head(t, w), files{"b": "1"}); server.hash("wsfsd/main") != landed.Commit || server.hash("main") != r.hash("main") {
			t.Fatal("the commit is not on wsfsd/main alone")
		}
		r.commit(files{"b": "1", "c": "1"}) // a squash merge
		r.git("push", "-q", server.dir, "main")
		land(t, w, head(t, w), files{"d": "1"})
		wantHead(t, open(t, h.Options), files{"a": "1", "b": "1", "c": "1", "d": "1"})
		server.fsck()
	}
}

func TestAFetchBringsDeltasAndOtherBranches(t *testing.T) {
	long := rand.Text()
	for len(long) < 300<<10 {
		long += rand.Text() + "\n"
	}
	r := newRepo(t, files{"long": long})
	h := gitHost(t, r)
	w := open(t, h.Options)
	for i := range 3 {
		r.commit(files{"long": long + fmt.Sprint(i)})
	}
	r.git("push", "-q", h.history().dir, "main:side")
	at, err := w.Resolve(t.Context(), r.hash("HEAD~1").String()[:10])
	must(t, err)
	wantFiles(t, w, at.Tree, files{"long": long + "1"})
	repo{t, w.Describe().GitDir}.fsck()
	before := h.Sent.Load()
	r.commit(files{"short": "1"})
	r.git("push", "-q", h.history().dir, "main")
	if head(t, w); h.Sent.Load()-before > 10<<10 {
		t.Errorf("one small commit fetched %d bytes", h.Sent.Load()-before)
	}
}

func TestARejectedPushSaysWhy(t *testing.T) {
	h := gitHost(t, newRepo(t, files{"a": "1"}))
	hook := "#!/bin/sh\necho 'the branch is protected'; exit 1\n"
	must(t, os.WriteFile(filepath.Join(h.history().dir, "hooks/pre-receive"), []byte(hook), 0o755))
	w := open(t, h.Options)
	if _, err := w.Land(t.Context(), proposal(head(t, w), files{"a": "2"})); !errors.Is(err, remote.ErrRefused) || !strings.Contains(err.Error(), "is protected") {
		t.Errorf("got %v", err)
	}
	wantHead(t, w, files{"a": "1"})
}
