package e2e

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

// shared holds what is made once, when a test first needs it.
var shared struct {
	dir       string
	binary    func() (string, error)
	posixtest func() (string, error)
	goRepo    func() (string, error) // a bare repository of the Go toolchain
	guests    guestPool
}

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "wsfsd-e2e")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	defer shared.guests.kill()
	shared.dir, shared.guests.idle = dir, map[string][]*rig.Guest{}
	shared.binary = sync.OnceValues(func() (string, error) {
		if err := dependOnSources(); err != nil {
			return "", err
		}
		return rig.Build(dir, "cmd/wsfsd")
	})
	shared.posixtest = sync.OnceValues(func() (string, error) { return rig.BuildTest(dir, "internal/posixtest") })
	shared.goRepo = sync.OnceValues(func() (string, error) {
		goRoot, err := rig.GoRoot()
		if err != nil {
			return "", err
		}
		repo := filepath.Join(dir, "go.git")
		if err = rig.ImportRepo(repo, goRoot); err == nil && soak {
			_, err = rig.Git(repo, "repack", "-adf") // with deltas, as a clone has
		}
		return repo, err
	})
	m.Run()
}

// dependOnSources opens each folder of the checkout. These tests do not import
// the product, so `go test` would otherwise reuse their result after it changed.
func dependOnSources() error {
	return filepath.WalkDir("..", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
}

// check ends the test if err is not nil.
func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// equal fails the test, and lets it go on, unless got is want.
func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got: %.2000s\nwant: %.2000s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// tempDir returns a folder that is removed after the test. Its path is short
// enough for a unix socket, and new to every guest.
func tempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp(shared.dir, "")
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// files is a tree by path. A file that begins with "#!" is executable.
type files map[string]string

// newRepo returns a bare repository whose branch main holds tree.
func newRepo(t testing.TB, tree files) string {
	t.Helper()
	source, repo := tempDir(t), filepath.Join(tempDir(t), "repo.git")
	check(t, rig.WriteTree(source, tree))
	check(t, rig.ImportRepo(repo, source))
	return repo
}

// newGoRepo returns the test's own bare repository of the Go toolchain.
func newGoRepo(t testing.TB) string {
	t.Helper()
	origin, err := shared.goRepo()
	check(t, err)
	repo := filepath.Join(tempDir(t), "go.git")
	testenv.Git(t, "", "clone", "--quiet", "--bare", origin, repo)
	return repo
}

// checkout returns a new work tree of the repository's branch.
func checkout(t testing.TB, repo string) string {
	t.Helper()
	dir := tempDir(t)
	testenv.Git(t, "", "clone", "--quiet", repo, dir)
	return dir
}

// server is a rig.Server whose failures end the test.
type server struct {
	*rig.Server
	t testing.TB
}

// serve runs `wsfsd serve` with args, such as a repository, until the test ends.
func serve(t testing.TB, args ...string) *server {
	t.Helper()
	return serveWith(t, rig.ServerConfig{Dir: tempDir(t), Args: args})
}

// serveSession serves a new repository that holds tree, and starts a session called "work".
func serveSession(t testing.TB, tree files, flags ...string) (s *server, repo string) {
	t.Helper()
	repo = newRepo(t, tree)
	s = serve(t, repo)
	s.run(append([]string{"new", "work"}, flags...)...)
	return s, repo
}

// serveWith is serve with more to say. It fills in the binary. At the end the
// server must stop cleanly, with no panic in its log and a state that passes fsck.
func serveWith(t testing.TB, config rig.ServerConfig) *server {
	t.Helper()
	var err error
	config.Binary, err = shared.binary()
	check(t, err)
	started, err := rig.Serve(config)
	check(t, err)
	s := &server{started, t}
	t.Cleanup(func() {
		if err := s.Stop(); err != nil {
			t.Errorf("the server did not stop cleanly: %v", err)
		}
		if _, err := s.Run("fsck"); err != nil {
			t.Error(err)
		}
		log := s.Log()
		if strings.Contains(log, "panic") {
			t.Error("the server panicked")
		}
		if t.Failed() {
			t.Logf("the server's log ends:\n%s", log[max(0, len(log)-4000):])
		}
	})
	return s
}

// run runs a wsfsd command that must succeed, and returns its output without the final newline.
func (s *server) run(args ...string) string {
	s.t.Helper()
	out, err := s.Run(args...)
	check(s.t, err)
	return out
}

// fails runs a wsfsd command that must exit with status, and returns its standard error.
func (s *server) fails(status int, args ...string) string {
	s.t.Helper()
	_, err := s.Run(args...)
	exit, ok := errors.AsType[*rig.ExitError](err)
	if !ok || exit.Status != status {
		s.t.Fatalf("wsfsd %s: got %v, want exit status %d", strings.Join(args, " "), err, status)
	}
	return exit.Stderr
}

// crash ends the server with SIGKILL, and starts it again on the same ports.
func (s *server) crash() {
	s.t.Helper()
	s.Kill()
	check(s.t, s.Start())
}

// access runs `wsfsd access`.
func (s *server) access(session string, flags ...string) rig.Access {
	s.t.Helper()
	key, err := s.Access(session, flags...)
	check(s.t, err)
	return key
}

// dial returns a client that lasts until the test ends.
func (s *server) dial(protocol rig.Protocol, key rig.Access) rig.Client {
	s.t.Helper()
	client, err := s.Dial(protocol, key)
	check(s.t, err)
	s.t.Cleanup(func() { client.Close() })
	return client
}

func (s *server) p9(key rig.Access) *rig.P9Client {
	s.t.Helper()
	return s.dial(rig.P9, key).(*rig.P9Client)
}

func (s *server) nfs(key rig.Access) *rig.NFSClient {
	s.t.Helper()
	return s.dial(rig.NFS3, key).(*rig.NFSClient)
}

func (s *server) s3(key rig.Access) *rig.S3Client {
	s.t.Helper()
	return s.dial(rig.S3, key).(*rig.S3Client)
}

// protocols lists those that have a rig.Client.
var protocols = []rig.Protocol{rig.P9, rig.NFS3, rig.S3}

// eachProtocol runs test as a parallel subtest for each protocol.
func eachProtocol(t *testing.T, test func(t *testing.T, protocol rig.Protocol)) {
	t.Parallel()
	for _, protocol := range protocols {
		t.Run(string(protocol), func(t *testing.T) {
			t.Parallel()
			test(t, protocol)
		})
	}
}

// content reads a file that must exist.
func content(t testing.TB, client rig.Client, path string) string {
	t.Helper()
	data, err := client.ReadFile(path)
	if err != nil {
		t.Fatalf("read %s: %v", path, err)
	}
	return string(data)
}

// noise returns n bytes that depend only on seed and do not compress.
func noise(seed uint64, n int) []byte {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	data := make([]byte, n)
	_, _ = rand.NewChaCha8(key).Read(data) // it never fails
	return data
}

// refusal names an error from a rig.Client: as "EROFS" or as "AccessDenied".
func refusal(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return unix.ErrnoName(errno)
	}
	if response, ok := errors.AsType[minio.ErrorResponse](err); ok {
		return response.Code
	}
	return fmt.Sprint(err)
}

// refused fails the test, and lets it go on, unless err is one of the named refusals.
func refused(t testing.TB, what string, err error, want ...string) {
	t.Helper()
	if got := refusal(err); !slices.Contains(want, got) {
		t.Errorf("%s: got %s, want %s", what, got, strings.Join(want, " or "))
	}
}
