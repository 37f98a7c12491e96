package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/remotetest"
	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
)

// writeConfig saves a config file as Notepad would.
func writeConfig(t *testing.T, text string) string {
	path := filepath.Join(tempDir(t), "wsfsd.toml")
	check(t, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600))
	return path
}

// bucketStore is a prefix on MinIO.
type bucketStore struct {
	*remotetest.S3Server
	t   *testing.T
	url string
}

// run runs import or export.
func (b bucketStore) run(args ...string) {
	binary, err := shared.binary()
	check(b.t, err)
	cmd := exec.Command(binary, append(args, "--endpoint", b.Direct.Endpoint, "--region", rig.Region)...)
	cmd.Env = append(cmd.Environ(), "AWS_SESSION_TOKEN=",
		"AWS_ACCESS_KEY_ID="+os.Getenv(remotetest.AccessKeyEnv), "AWS_SECRET_ACCESS_KEY="+os.Getenv(remotetest.SecretKeyEnv))
	_, err = rig.Output(cmd)
	check(b.t, err)
}

func (b bucketStore) serve() *server {
	return serve(b.t, "--config", writeConfig(b.t, fmt.Sprintf("[workspace.app]\nstore = %q\nendpoint = %q\nregion = %q\naccess_key_env = %q\nsecret_key_env = %q\n",
		b.url, b.Access.Endpoint, rig.Region, remotetest.AccessKeyEnv, remotetest.SecretKeyEnv)))
}

func TestBucket(t *testing.T) {
	s3 := remotetest.MinIO(t)
	for name, test := range map[string]func(*testing.T, bucketStore){
		"three servers lose no commit to crashes": threeServers,
		"a new server fetches little":             coldStart,
		"sessions work through an outage":         bucketOutage,
	} {
		t.Run(name, func(t *testing.T) { test(t, bucketStore{s3, t, s3.URL + "/" + name}) })
	}
}

func threeServers(t *testing.T, b bucketStore) {
	const commits = 100
	b.run("import", newRepo(t, files{"first": "1"}), b.url)
	servers := []*server{b.serve(), b.serve(), b.serve()}
	name := func(i int) string { return fmt.Sprint("work-", i) }
	for i := range commits {
		s := servers[i%len(servers)]
		s.run("new", name(i))
		check(t, s.s3(s.access(name(i))).WriteFile(name(i), []byte(name(i))))
	}

	type outcome struct {
		Commit string `json:"commit"`
		err    error
	}
	// round commits the sessions at once, and returns those that failed.
	var acknowledged []string
	round := func(sessions []int, after func(answers int)) (failed []int) {
		outcomes, answered := make([]outcome, commits), make(chan int, commits)
		for _, i := range sessions {
			go func() {
				o, err := rig.JSON[outcome](servers[i%len(servers)].Server, "commit", name(i), "-m", name(i))
				outcomes[i] = outcome{o.Commit, err}
				answered <- i
			}()
		}
		for n := range sessions {
			if i := <-answered; outcomes[i].err != nil {
				failed = append(failed, i)
			} else if outcomes[i].Commit != "" {
				acknowledged = append(acknowledged, outcomes[i].Commit)
			}
			after(n + 1)
		}
		return failed
	}
	all := make([]int, commits)
	for i := range all {
		all[i] = i
	}
	failed := round(all, func(answers int) {
		if answers == 20 {
			servers[0].Kill()
			b.Kill()
			check(t, servers[0].Start()) // while the store is down
			b.Start()
		}
	})
	if t.Logf("%d commits failed, and are repeated", len(failed)); len(failed) == 0 {
		t.Error("the crashes interrupted nothing")
	}
	equal(t, "commits that failed again", len(round(failed, func(int) {})), 0)

	repo := filepath.Join(tempDir(t), "out.git")
	b.run("export", b.url, repo)
	testenv.Git(t, repo, "fsck", "--strict")
	history := testenv.Git(t, repo, "log", "--format=%H %s") + "\n"
	equal(t, "commits", strings.Count(history, "\n"), commits+1)
	for _, commit := range acknowledged {
		equal(t, "times that "+commit+" is in the history", strings.Count(history, commit), 1)
	}
	for _, s := range servers {
		s.run("new", "after")
		client := s.p9(s.access("after"))
		for i := range commits {
			equal(t, "content", content(t, client, name(i)), name(i))
		}
	}
}

func coldStart(t *testing.T, b bucketStore) {
	repo := newGoRepo(t)
	b.run("import", repo, b.url)
	client, err := s3remote.Open(b.url, b.Direct)
	check(t, err)
	defer client.Close()
	var stored int64
	for object := range client.Client.ListObjectsIter(t.Context(), client.Bucket, minio.ListObjectsOptions{Prefix: client.Prefix, Recursive: true}) {
		check(t, object.Err)
		stored += object.Size
	}
	before, s := b.Sent.Load(), b.serve()
	const file = "src/net/http/server.go"
	equal(t, file, content(t, s.p9(s.access("main")), file), testenv.Git(t, repo, "show", "main:"+file)+"\n")
	fetched := b.Sent.Load() - before
	t.Logf("fetched %d bytes of %d, for %d files", fetched, stored, strings.Count(testenv.Git(t, repo, "ls-tree", "-r", "main"), "\n")+1)
	if fetched > stored/10 {
		t.Error("that is over a tenth")
	}
}

func bucketOutage(t *testing.T, b bucketStore) {
	b.run("import", newRepo(t, files{"a-read": "1", "b": string(noise(1, 2<<20)), "c-unread": string(noise(2, 2<<20))}), b.url)
	s := b.serve()
	client := s.p9(s.access("main"))
	content(t, client, "a-read")

	b.Fail(remotetest.Down)
	defer b.Fail(nil)
	equal(t, "a cached file", content(t, client, "a-read"), "1")
	_, err := client.ReadFile("c-unread")
	refused(t, "a file that is not cached", err, "EIO")
	check(t, client.WriteFile("new", []byte("2")))
	equal(t, "the commit's error", strings.Contains(s.fails(1, "commit", "main", "-m", "New"), "cannot be reached"), true)
	equal(t, "a warning", strings.Contains(s.run("status"), "cannot be reached"), true)

	b.Fail(nil)
	check(t, s.Await(func() error {
		if status := s.run("status"); strings.Contains(status, "warning") {
			return errors.New(status)
		}
		return nil
	}))
	equal(t, "the file's size", len(content(t, client, "c-unread")), 2<<20)
	s.run("commit", "main", "-m", "New")
	equal(t, "commits", strings.Count(s.run("log"), "\n")+1, 2)
}

func TestServeURL(t *testing.T) {
	git := remotetest.Git(t)
	testenv.Git(t, newRepo(t, files{"a": "1"}), "push", "-q", git.Dir, "main")
	s := serve(t, git.URL, "--token-env", remotetest.TokenEnv, "--log-level", "debug")
	s.run("new", "work", "--git")
	check(t, s.p9(s.access("work")).WriteFile("b", []byte("2")))
	s.crash()
	s.run("commit", "work", "-m", "Add b")
	equal(t, "the pushed files", testenv.Git(t, git.Dir, "ls-tree", "--name-only", "wsfsd/main"), "a\nb")
	equal(t, "the token is shown", strings.Contains(s.Log()+s.run("status", "--json"), remotetest.Token), false)
}

// slowWriter takes long enough over each piece of a response for it to be reported.
type slowWriter struct {
	http.ResponseWriter
	hurry <-chan struct{}
}

func (w slowWriter) Write(p []byte) (int, error) {
	select {
	case <-w.hurry:
	case <-time.After(300 * time.Millisecond):
	}
	return w.ResponseWriter.Write(p)
}

func TestStatusDescribesALongFirstFetch(t *testing.T) {
	git, dir, hurry := remotetest.Git(t), tempDir(t), make(chan struct{})
	testenv.Git(t, newRepo(t, files{"a": string(noise(1, 8<<20))}), "push", "-q", git.Dir, "main")
	git.Fail(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(slowWriter{w, hurry}, r)
	})
	binary, err := shared.binary()
	check(t, err)
	p, err := rig.Start(exec.Command(binary, "serve", git.URL, "--token-env", remotetest.TokenEnv, "--state", dir+"/state",
		"--9p", "127.0.0.1:0", "--nfs", "off", "--s3", "off"), dir+"/log")
	check(t, err)
	defer close(hurry)
	check(t, p.Await(func() error {
		_, err := rig.Output(exec.Command(binary, "status", "--state", dir+"/state"))
		if err == nil || !strings.Contains(err.Error(), "still starting: fetching") || !strings.Contains(p.Log(), "fetching") {
			return fmt.Errorf("status gave %w", err)
		}
		return nil
	}))
	check(t, p.Stop())
}

func TestMemoryAndRoot(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, files{"top": "1", "site/page": "2"})
	s := serve(t, "--config", writeConfig(t, fmt.Sprintf("[workspace.scratch]\nstore = 'memory:'\n[workspace.site]\nstore = %q\nroot = 'site'\n", repo)))
	s.run("new", "pages", "--workspace", "site")
	equal(t, "the refusal of --git", strings.Contains(s.fails(4, "new", "other", "--workspace", "site", "--git"), "root"), true)
	for _, name := range []string{"main", "pages"} {
		check(t, s.p9(s.access(name)).WriteFile("new", []byte("3")))
		s.run("commit", name, "-m", "New")
	}
	s.run("new", "later", "--workspace", "scratch")
	s.run("fork", "later", "copy")
	equal(t, "a commit in memory", content(t, s.p9(s.access("copy")), "new"), "3")
	equal(t, "the repository", testenv.Git(t, repo, "ls-tree", "-r", "--name-only", "main"), "site/new\nsite/page\ntop")

	s.crash()
	sessions, err := rig.JSON[[]struct{ Name string }](s.Server, "ls")
	check(t, err)
	equal(t, "the sessions", fmt.Sprint(sessions), "[{main} {pages}]")
	_, err = s.p9(s.access("main")).ReadFile("new")
	refused(t, "a file of the last run", err, "ENOENT")
}
