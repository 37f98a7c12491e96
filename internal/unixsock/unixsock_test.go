package unixsock

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestListenAtAnyLength(t *testing.T) {
	for name, folder := range map[string]string{"short": "d", "long": strings.Repeat("d", 2*MaxPath)} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), folder, "sock")
			if _, err := Dial(t.Context(), path); !Absent(err) {
				t.Errorf("dial before listening: %v", err)
			}
			if err := os.Mkdir(filepath.Dir(path), 0o755); err != nil {
				t.Fatal(err)
			}
			l, err := Listen(t.Context(), path)
			if err != nil {
				t.Fatal(err)
			}
			defer l.Close()
			if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
				t.Errorf("the socket is not private: %v, %v", info, err)
			}
			if _, err := Listen(t.Context(), path); !errors.Is(err, syscall.EADDRINUSE) {
				t.Errorf("a second listener: %v", err)
			}
			l.Close()

			// Closing again must not remove a successor's socket.
			next, err := Listen(t.Context(), path)
			if err != nil {
				t.Fatal(err)
			}
			defer next.Close()
			l.Close()
			conn, err := Dial(t.Context(), path)
			if err != nil {
				t.Fatal(err)
			}
			conn.Close()
		})
	}
}

func TestDeadSocketIsReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	dead, err := net.ListenUnix("unix", &net.UnixAddr{Name: "sock"})
	if err != nil {
		t.Fatal(err)
	}
	dead.SetUnlinkOnClose(false)
	dead.Close()
	path, _ := filepath.Abs("sock")
	l, err := Listen(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	l.Close()
}
