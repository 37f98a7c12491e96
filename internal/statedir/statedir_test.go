package statedir

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wsfsd/wsfsd/internal/unixsock"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestClaimAcceptsWhatHoldsNothing(t *testing.T) {
	for name, prepare := range map[string]func(dir string) error{
		"missing":     os.Remove,
		"world-open":  func(dir string) error { return os.Chmod(dir, 0o777) },
		"fresh disk":  func(dir string) error { return os.Mkdir(filepath.Join(dir, "lost+found"), 0o700) },
		"torn format": func(dir string) error { return os.WriteFile(filepath.Join(dir, formatFile), []byte(format[:3]), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			check(t, prepare(dir))
			lock, err := Dir(dir).Claim(t.Context())
			check(t, err)
			defer lock.Close()
			info, err := os.Stat(dir)
			check(t, err)
			stored, err := os.ReadFile(lock.Name())
			check(t, err)
			if info.Mode().Perm() != 0o700 || string(stored) != format {
				t.Errorf("got the mode %v and the format %q", info.Mode(), stored)
			}
		})
	}
}

func TestAnotherUsersDirectoryIsRefused(t *testing.T) {
	dir := "/" // only root can give a directory away
	if os.Geteuid() == 0 {
		dir = t.TempDir()
		check(t, os.Chown(dir, 12345, 12345))
	}
	if err := Dir(dir).Vet(); err == nil || !strings.Contains(err.Error(), "another user") {
		t.Errorf("got %v", err)
	}
}

func listen(t *testing.T, d Dir) {
	t.Helper()
	check(t, os.MkdirAll(string(d), 0o700))
	l, err := unixsock.Listen(t.Context(), d.Socket())
	check(t, err)
	t.Cleanup(func() { l.Close() })
}

func TestStartingServerWinsOverAnotherRepositorys(t *testing.T) {
	home := Home(t.TempDir())
	own := home.For("/src/app")
	listen(t, home.For("/src/other"))
	listen(t, home.For("/src/third"))
	// The own server starts once the search has seen only the others.
	started := false
	dir, borrowed, err := home.FindRunning(t.Context(), Place{Dir: "/src/app/sub", Repo: "/src/app"}, time.Minute, func(Dir) bool {
		if !started {
			started = true
			listen(t, own)
		}
		return false
	})
	if dir != own || borrowed || err != nil {
		t.Errorf("got %s, %v, %v", dir, borrowed, err)
	}
}
