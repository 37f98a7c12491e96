package source_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/source"
	"github.com/wsfsd/wsfsd/workspace/source/sourcetest"
)

func prepare(t *testing.T, m source.Mount) *source.Mount {
	t.Helper()
	m.At = "at"
	mounts, err := source.Prepare([]source.Mount{m})
	check(t, err)
	return &mounts[0]
}

func TestPathsThatLeaveTheSourceAreRefused(t *testing.T) {
	for _, name := range []string{"../x", "a/../../x", "/x", "a//b", ".", "", "a/", ".git/config", "a\x00", strings.Repeat("n", 256), "file/below"} {
		m := prepare(t, source.Mount{Source: sourcetest.NewMemory(files{name: "x", "file": "", "file.txt": ""}, false)})
		if _, err := m.Items(t.Context()); !errors.Is(err, source.ErrBadPath) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestARepositoryThatSpellsEndlessPathsIsRefused(t *testing.T) {
	dir := t.TempDir()
	git := func(args ...string) string { return testenv.Git(t, dir, args...) }
	git("init", "-q")
	git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",module")
	tree := git("write-tree")
	for range 32 { // each level names the one below twice
		entry, _ := hex.DecodeString(tree)
		check(t, os.WriteFile(dir+"/tree", fmt.Appendf(nil, "40000 a\x00%s40000 b\x00%[1]s", entry), 0o666))
		tree = git("hash-object", "-wt", "tree", "tree")
	}
	repo := source.Git(workspace.Options{Store: dir, StateDir: t.TempDir()}, git("commit-tree", "-m", "Many", tree))
	m := prepare(t, source.Mount{Source: repo, Settings: source.Settings{Timeout: time.Minute}})
	defer m.Close()
	if _, err := m.Items(t.Context()); !errors.Is(err, source.ErrTooLarge) {
		t.Fatal(err)
	}
}

func TestMountsMayNotOverlap(t *testing.T) {
	at := func(path string) source.Mount { return source.Mount{Settings: source.Settings{At: path}} }
	for other, ok := range map[string]bool{"a/bc": true, "a/b": false, "a": false, "a/b/c": false, "../a": false} {
		if _, err := source.Prepare([]source.Mount{at("a/b"), at(other)}); (err == nil) != ok {
			t.Errorf("%s beside a/b: %v", other, err)
		}
	}
}

type endless struct{ source.Source }

func (endless) List(context.Context, string) (source.Page, error) {
	return source.Page{Next: "again"}, nil
}

func TestFetchesHaveLimits(t *testing.T) {
	if _, err := prepare(t, source.Mount{Source: endless{}}).Items(t.Context()); err == nil {
		t.Error("an endless listing ended well")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for err := error(nil); err == nil && r.URL.Path == "/endless"; {
			_, err = w.Write(make([]byte, 1024))
		}
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	for path, c := range map[string]struct {
		timeout time.Duration
		want    error
	}{"/endless": {time.Minute, source.ErrTooLarge}, "/silent": {20 * time.Millisecond, source.ErrTimeout}} {
		m := prepare(t, open(t, source.Spec{From: server.URL + path, Settings: source.Settings{MaxSize: 10_000, Timeout: c.timeout}}))
		if _, err := m.Fetch(t.Context(), source.Item{Size: source.UnknownSize}, io.Discard); !errors.Is(err, c.want) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestATokenDoesNotFollowARedirectToAnotherPort(t *testing.T) {
	t.Setenv("DOCS_TOKEN", "s3cret")
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Header.Get("Authorization")+r.Referer())
	})
	other, mux := httptest.NewServer(echo), http.NewServeMux()
	defer other.Close()
	mux.Handle("/echo", echo)
	mux.Handle("/near", http.RedirectHandler("/echo", http.StatusFound))
	mux.Handle("/far", http.RedirectHandler(other.URL, http.StatusFound))
	server := httptest.NewServer(mux)
	defer server.Close()
	at := func(path string) source.Mount {
		return open(t, source.Spec{From: server.URL + path + "?sig=s3cret", Access: remote.Access{TokenEnv: "DOCS_TOKEN"}})
	}
	sourcetest.Holds(t, at("/near"), files{"": "Bearer s3cret"})
	sourcetest.Holds(t, at("/far"), files{"": ""})
	if _, err := at("/missing").Source.Open(t.Context(), source.Item{}); err == nil || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("a 404 gave %v", err)
	}
}
