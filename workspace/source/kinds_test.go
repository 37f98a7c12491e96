package source_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"

	"github.com/wsfsd/wsfsd/internal/remotetest"
	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
	"github.com/wsfsd/wsfsd/workspace/source"
	"github.com/wsfsd/wsfsd/workspace/source/sourcetest"
)

type files = sourcetest.Files

const serverVariable = "WSFSD_TEST_BE_MCP"

func TestMain(m *testing.M) {
	if os.Getenv(serverVariable) == "" {
		os.Exit(m.Run())
	}
	_ = remotetest.NewMCP(files{"secret": os.Getenv("WSFSD_TEST_OTHER"), "blob": "\xff"}).Run(context.Background(), &mcp.StdioTransport{})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, spec source.Spec, exclude ...string) source.Mount {
	t.Helper()
	m, err := spec.Open(source.Host{Dir: t.TempDir(), Exclude: exclude})
	check(t, err)
	t.Cleanup(func() { check(t, m.Close()) })
	return m
}

// fill makes dir hold just the files.
func fill(t *testing.T, dir string, tree files) {
	t.Helper()
	check(t, errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o777)))
	for name, content := range tree {
		name = filepath.Join(dir, name)
		check(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(content), 0o666)))
	}
}

func TestMemory(t *testing.T) {
	sourcetest.Run(t, func(_ *testing.T, tree files) (source.Source, func(files)) {
		m := sourcetest.NewMemory(tree, false)
		return m, m.Replace
	})
}

func TestFolderAndGlob(t *testing.T) {
	for _, suffix := range []string{"", "/**"} {
		sourcetest.Run(t, func(t *testing.T, tree files) (source.Source, func(files)) {
			dir := t.TempDir()
			fill(t, dir, tree)
			return open(t, source.Spec{From: dir + suffix}).Source, func(tree files) { fill(t, dir, tree) }
		})
	}
}

func TestAFolderShowsNothingOutsideItself(t *testing.T) {
	top := t.TempDir()
	fill(t, top, files{"secret": "no", "in/a.md": "a", "in/b.txt": "b", "in/d/c.md": "c", "in/.git/config": "no", "in/state/key": "no"})
	dir := filepath.Join(top, "in")
	for name, target := range map[string]string{"out": "../secret", "up": "..", "key": "state/key", "git": ".git/config", "loop": "loop", "same": "a.md"} {
		check(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	m := open(t, source.Spec{From: dir}, filepath.Join(dir, "state"))
	sourcetest.Holds(t, m, files{"a.md": "a", "b.txt": "b", "d/c.md": "c", "same": "a"})
	for _, name := range []string{"out", "up/new", "state/key", ".git/config"} {
		if _, err := m.Source.(source.Writer).Put(t.Context(), source.Item{Path: name, Size: 1}, strings.NewReader("x")); err == nil {
			t.Errorf("wrote %s", name)
		}
	}
	sourcetest.Holds(t, open(t, source.Spec{From: dir + "/*.md"}), files{"a.md": "a"})
	sourcetest.Holds(t, open(t, source.Spec{From: dir + "/**/*.md"}), files{"a.md": "a", "d/c.md": "c"})
}

func TestAMissingFolderIsAFailureAndNotAnEmptySource(t *testing.T) {
	top := t.TempDir()
	m := open(t, source.Spec{From: top + "/in"})
	for _, tree := range []files{{}, {"in": "a file"}} {
		fill(t, top, tree)
		if _, err := m.Source.List(t.Context(), ""); err == nil {
			t.Errorf("it was listed in %v", tree)
		}
	}
}

func TestSingleFiles(t *testing.T) {
	dir := t.TempDir()
	fill(t, dir, files{"guide.md": "text"})
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	for _, spec := range []source.Spec{{Content: "text"}, {From: dir + "/guide.md"}, {From: server.URL + "/guide.md?key=1"}} {
		spec.Name, spec.At = "guide.md", "refs/"
		m := open(t, spec)
		if sourcetest.Holds(t, m, files{"": "text"}); m.At != "refs/guide.md" || strings.Contains(m.From, "key") {
			t.Errorf("%s is at %s, from %s", m.Kind, m.At, m.From)
		}
	}
}

func TestGit(t *testing.T) {
	sourcetest.Run(t, func(t *testing.T, tree files) (source.Source, func(files)) {
		server, work := remotetest.Git(t), t.TempDir()
		commit := func(tree files) {
			fill(t, work, tree)
			testenv.Git(t, work, "--git-dir", server.Dir, "--work-tree", ".", "add", "-A")
			testenv.Git(t, work, "--git-dir", server.Dir, "--work-tree", ".", "commit", "-qm", "Edit", "--allow-empty")
		}
		commit(tree)
		return open(t, source.Spec{From: server.URL, Access: server.Access}).Source, commit
	})
}

func TestGitAtARefAndARoot(t *testing.T) {
	dir := t.TempDir()
	fill(t, dir, files{"top": "no", "docs/a": "old"})
	check(t, os.Symlink("../top", filepath.Join(dir, "docs/link")))
	for _, args := range []string{"init -q", "add -A", "commit -qm One", "tag v1", "rm -q docs/a", "commit -qm Two"} {
		testenv.Git(t, dir, strings.Fields(args)...)
	}
	sourcetest.Holds(t, open(t, source.Spec{From: dir, Ref: "v1", Root: "docs"}), files{"a": "old"})
	if _, err := open(t, source.Spec{From: dir, Root: "dosc"}).Source.List(t.Context(), ""); err == nil {
		t.Error("a mistyped root is an empty source")
	}
}

func TestS3(t *testing.T) {
	server, prefixes := remotetest.MinIO(t), 0
	serve := func(t *testing.T, tree files) (source.Source, func(files)) {
		prefixes++
		r, err := s3remote.Open(fmt.Sprint(server.URL, "/p", prefixes), server.Direct)
		check(t, err)
		var had files
		replace := func(tree files) {
			for name := range had {
				check(t, r.Client.RemoveObject(t.Context(), r.Bucket, r.Prefix+name, minio.RemoveObjectOptions{}))
			}
			var puts errgroup.Group
			puts.SetLimit(8)
			for name, content := range tree {
				puts.Go(func() error {
					_, err := r.Client.PutObject(t.Context(), r.Bucket, r.Prefix+name, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
					return err
				})
			}
			had = tree
			check(t, puts.Wait())
		}
		replace(tree)
		return open(t, source.Spec{From: r.String(), Access: server.Direct}).Source, replace
	}
	sourcetest.Run(t, serve)

	tree := files{"marker/": ""}
	for i := range 1001 {
		tree[fmt.Sprint("f", i)] = ""
	}
	s, _ := serve(t, tree)
	first, err := s.List(t.Context(), "")
	check(t, err)
	second, err := s.List(t.Context(), first.Next)
	if check(t, err); len(first.Items) != 1000 || len(second.Items) != 1 || second.Next != "" {
		t.Errorf("the pages have %d and %d files", len(first.Items), len(second.Items))
	}
}

func TestMCP(t *testing.T) {
	sourcetest.Run(t, func(t *testing.T, tree files) (source.Source, func(files)) {
		server := remotetest.MCP(t, tree)
		return open(t, source.Spec{From: "mcp:" + server.URL}).Source, server.Replace
	})
}

func TestMCPReconnectsAndKeepsURIsOutOfPaths(t *testing.T) {
	server := remotetest.MCP(t, files{"a.md": "a"})
	m := open(t, source.Spec{From: "mcp:" + server.URL})
	for range 2 {
		if id := sourcetest.Holds(t, m, files{"a.md": "a"})["a.md"].ID; id != "docs://id/0" {
			t.Errorf("the ID is %q", id)
		}
		for session := range server.Sessions() {
			session.Close()
		}
	}
	sourcetest.Holds(t, open(t, source.Spec{From: "mcp:" + server.URL, Query: "cats"}), files{"001.md": `about {"query":"cats"}`})
}

func TestAnMCPCommandGetsOnlyTheNamedVariables(t *testing.T) {
	t.Setenv(serverVariable, "1")
	t.Setenv("WSFSD_TEST_OTHER", "leaked")
	self, err := os.Executable()
	check(t, err)
	sourcetest.Holds(t, open(t, source.Spec{From: "mcp:", Command: []string{self}, Env: []string{serverVariable}}), files{"secret": "", "blob": "\xff"})
}

func TestRetriever(t *testing.T) {
	sourcetest.Run(t, func(t *testing.T, tree files) (source.Source, func(files)) {
		var index atomic.Pointer[files]
		index.Store(&tree)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var request struct{ Query string }
			hits := []source.Hit{}
			for name, content := range *index.Load() {
				hits = append(hits, source.Hit{Path: name, Content: content})
			}
			if json.NewDecoder(r.Body).Decode(&request) == nil && request.Query == "cats" {
				_ = json.NewEncoder(w).Encode(map[string][]source.Hit{"hits": hits})
			}
		}))
		t.Cleanup(server.Close)
		return open(t, source.Spec{From: server.URL, Query: "cats"}).Source, func(tree files) { index.Store(&tree) }
	})
}

func TestNamesakesAreNumbered(t *testing.T) {
	s := source.Retriever("", func(context.Context, string) ([]source.Hit, error) {
		return []source.Hit{{Path: "a.md", ID: "2", Content: "second"}, {Path: "a.md", ID: "1", Content: "first"}, {Path: "a-2.md", ID: "3", Content: "other"}}, nil
	})
	sourcetest.Holds(t, source.Mount{Source: s}, files{"a.md": "first", "a-2.md": "other", "a-3.md": "second"})
}
