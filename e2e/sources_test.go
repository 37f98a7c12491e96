package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/remotetest"
	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/workspace/source"
)

// serveConfig serves a config file in dir, whose workspace w has a new repository.
func serveConfig(t *testing.T, dir, tables string) (s *server, repo string) {
	t.Helper()
	repo, name := newRepo(t, files{"README": "top"}), filepath.Join(dir, "wsfsd.toml")
	check(t, os.WriteFile(name, fmt.Appendf(nil, "[workspace.w]\nstore = %q\n%s", repo, tables), 0o600))
	return serve(t, "--config", name), repo
}

// everyKindOfSource returns the keys of real sources by name, and the files that they hold.
func everyKindOfSource(t *testing.T, dir string) (keys map[string]string, want files) {
	check(t, rig.WriteTree(dir, files{"folder/a.md": "folder", "folder/d/b.txt": "deep"}))
	git, s3 := remotetest.Git(t), remotetest.MinIO(t)
	testenv.Git(t, newRepo(t, files{"docs/g.md": "git", "other": "no"}), "push", "-q", git.Dir, "main:refs/tags/v1", "main")
	bucket, err := source.S3(s3.URL+"/docs", s3.Direct)
	check(t, err)
	_, err = bucket.Put(t.Context(), source.Item{Path: "d/o.md", Size: 2}, strings.NewReader("s3"))
	check(t, err)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			_ = json.NewEncoder(w).Encode(map[string][]source.Hit{"hits": {{Path: "hit.md", Content: "retrieved"}}})
		} else {
			_, _ = io.WriteString(w, "fetched")
		}
	}))
	t.Cleanup(web.Close)
	s3Keys := fmt.Sprintf("\nendpoint = %q\nregion = %q\naccess_key_env = %q\nsecret_key_env = %q", s3.Direct.Endpoint, s3.Direct.Region, s3.Direct.AccessKeyEnv, s3.Direct.SecretKeyEnv)
	return map[string]string{
			"inline":    `content = "inline"`,
			"file":      `from = "folder/a.md"`,
			"folder":    `from = "folder"`,
			"glob":      `from = "folder/**/*.txt"`,
			"git":       fmt.Sprintf("from = %q\nref = 'v1'\nroot = 'docs'\ntoken_env = %q", git.URL, git.Access.TokenEnv),
			"url":       fmt.Sprintf("from = %q", web.URL),
			"s3":        `from = "` + s3.URL + `/docs"` + s3Keys,
			"no-keys":   `from = "` + s3.URL + `/none"` + s3Keys,
			"mcp":       fmt.Sprintf("from = 'mcp:%s'", remotetest.MCP(t, files{"1.md": "one", "2.md": "two", "3.md": "three"}).URL),
			"no-mcp":    fmt.Sprintf("from = 'mcp:%s'", remotetest.MCP(t, nil).URL),
			"retriever": fmt.Sprintf("from = %q\nquery = 'cats'", web.URL),
		}, files{
			"inline": "inline", "file": "folder", "folder/a.md": "folder", "folder/d/b.txt": "deep", "glob/d/b.txt": "deep", "git/g.md": "git",
			"url": "fetched", "s3/d/o.md": "s3", "mcp/1.md": "one", "mcp/2.md": "two", "mcp/3.md": "three", "retriever/hit.md": "retrieved",
		}
}

func TestEveryKindOfSourceIsReadInAGuestAndOverS3(t *testing.T) {
	dir, tables := tempDir(t), ""
	keys, want := everyKindOfSource(t, dir)
	modes := []string{"live", "sync"}
	for name, text := range keys {
		for _, mode := range modes {
			tables += fmt.Sprintf("[workspace.w.source.%[1]s-%[2]s]\nat = 'sources/%[1]s/%[2]s'\nmode = '%[1]s'\n%[3]s\n", mode, name, text)
		}
	}
	tables += "[workspace.w.source.edit]\nfrom = 'edit'\nat = 'deep/er/edit'\nmode = 'live'\nwritable = true\ncache_time = '100ms'\n"
	check(t, rig.WriteTree(dir, files{"edit/first": "1"}))
	s, repo := serveConfig(t, dir, tables+"[[workspace.w.rule]]\npath = 'sources'\nwrite = false\n")
	s.run("sync")
	s.run("new", "work")
	var sizes, contents []string
	for _, mode := range modes {
		for _, name := range slices.Sorted(maps.Keys(want)) {
			path := "sources/" + mode + "/" + name
			sizes, contents = append(sizes, fmt.Sprint(path, " ", len(want[name]))), append(contents, path+":"+want[name])
		}
	}

	client := s.s3(s.access("work"))
	var listed, read []string
	for o := range client.ListObjectsIter(t.Context(), client.Bucket, minio.ListObjectsOptions{Prefix: "sources/", Recursive: true, MaxKeys: 3}) {
		if check(t, o.Err); !strings.HasSuffix(o.Key, "/") {
			listed, read = append(listed, fmt.Sprint(o.Key, " ", o.Size)), append(read, o.Key+":"+content(t, client, o.Key))
		}
	}
	equal(t, "the listing", fmt.Sprint(listed), fmt.Sprint(sizes))
	equal(t, "the objects", fmt.Sprint(read), fmt.Sprint(contents))
	refused(t, "a write", client.WriteFile("sources/live/folder/new", nil), "AccessDenied")
	check(t, client.WriteFile("deep/er/edit/d/put", noise(1, 3<<20)))
	check(t, client.Rename("deep/er/edit/d/put", "deep/er/edit/moved"))
	check(t, client.Rename("deep/er/edit/moved", "copied"))
	equal(t, "the copy", content(t, client, "copied") == string(noise(1, 3<<20)), true)

	for _, kind := range append([]mountKind{{protocol: fuse}}, mountKinds...) {
		t.Run(kind.String(), func(t *testing.T) {
			machine := borrowGuest
			if kind.protocol == fuse {
				machine = func(testing.TB) *guest { return thisMachine(t) }
			}
			m := machine(t).mount(s, kind, "work")
			m.prints(`find sources -type f -printf '%p %s\n' | LC_ALL=C sort`, strings.Join(sizes, "\n"))
			m.prints(`grep -r . sources | LC_ALL=C sort`, strings.Join(contents, "\n"))
			m.run(`! touch sources/live/folder/new && ! rm -f sources/live/folder/a.md && ! sh -c 'echo x >> sources/live/url'`)
			m.run(`cp sources/live/mcp/1.md own.md && echo more >> own.md && cd deep/er && echo note > note && mkdir edit/d && mv note edit/d/ &&
				echo two >> edit/d/note && sed -i s/two/2/ edit/d/note && mv edit/d edit/e && sync edit/e/note`)
			written, err := os.ReadFile(filepath.Join(dir, "edit/e/note"))
			check(t, err)
			equal(t, "the source's file", string(written), "note\n2\n")
			m.prints(`rm -r edit/e && ls edit && cat edit/first`, "first\n1")
			check(t, rig.WriteTree(dir, files{"edit/first": "2", "edit/second": ""}))
			m.run(`timeout 90 sh -c 'until [ "$(cat edit/first)" = 2 ] && ls edit | grep -q second; do sleep 0.1; done' && rm edit/second && printf 1 > edit/first`)
		})
	}
	s.run("commit", "work", "-m", "Copy")
	equal(t, "the commit", testenv.Git(t, repo, "diff", "--name-only", "main~", "main"), "copied\nown.md")
}

func TestASourceThatLeavesItsPathIsRefused(t *testing.T) {
	t.Parallel()
	from := fmt.Sprintf("from = 'mcp:%s'\n", remotetest.MCP(t, files{"../x": "out", "y": "in"}).URL)
	s, repo := serveConfig(t, tempDir(t), "[workspace.w.source.good]\ncontent = 'x'\nat = 'good'\n"+
		"[workspace.w.source.bad]\nat = 'a/sync'\n"+from+"[workspace.w.source.view]\nat = 'a/live'\nmode = 'live'\n"+from)
	if message := s.fails(4, "sync"); !strings.Contains(message, "../x") {
		t.Errorf("the refusal is %q", message)
	}
	equal(t, "commits", testenv.Git(t, repo, "rev-list", "--count", "main"), "1")
	client := s.nfs(s.access("main"))
	_, err := client.ReadFile("a/live/y")
	equal(t, "a read in the view", err, error(syscall.EIO))
	_, err = client.ReadFile("a/x")
	equal(t, "a read beside it", err, error(syscall.ENOENT))
}

func TestSyncPublishAndSnapshot(t *testing.T) {
	t.Parallel()
	dir := tempDir(t)
	check(t, rig.WriteTree(dir, files{"guide/a": "1", "out/theirs": "x"}))
	s, repo := serveConfig(t, dir, "[workspace.w.source.guide]\nfrom = 'guide'\nat = 'guide'\ninstructions = 'Read it first.'\n[[workspace.w.publish]]\nto = 'out'\n")
	if out := s.run("sources"); !strings.Contains(out, "Read it first.") {
		t.Errorf("sources printed %q", out)
	}
	s.run("sync")
	s.fails(4, "snapshot", "v1")
	s.fails(2, "snapshot", "v 1", "--adopt", "--dry-run")
	equal(t, "the plan", s.run("publish", "--adopt", "--dry-run"), dir+"/out: 2 added, 0 updated, 1 removed, 0 unchanged\n"+
		"  A README\n  A guide/a\n  D theirs\nThis was a dry run: nothing was changed.")
	s.run("snapshot", "v1", "--adopt")
	equal(t, "the snapshot", testenv.Git(t, repo, "rev-parse", "v1"), testenv.Git(t, repo, "rev-parse", "main"))

	s.run("rebase", "main")
	check(t, s.nfs(s.access("main")).WriteFile("guide/a", []byte("edited")))
	s.run("commit", "main", "-m", "Edit")
	s.crash()
	equal(t, "a sync", s.run("sync"), "guide: 0 added, 0 updated, 0 removed, 0 unchanged\n  kept the edit to guide/a\nNothing to commit.")
	check(t, rig.WriteTree(dir, files{"guide/a": "2"}))
	s.fails(3, "sync")
	s.fails(3, "snapshot", "v1")
	s.run("sync", "guide", "--force")
	equal(t, "a publish", s.run("publish"), dir+"/out: 0 added, 1 updated, 0 removed, 1 unchanged")
	equal(t, "commits", testenv.Git(t, repo, "rev-list", "--count", "main"), "4")
}
