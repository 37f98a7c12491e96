package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

// fuse is `wsfsd mount`. It needs the server's own kernel, so its shells run on this machine.
const fuse rig.Protocol = "fuse"

// neighbours returns the kinds that the same machine can mount.
func (k mountKind) neighbours() []mountKind {
	if k.protocol == fuse {
		return []mountKind{k}
	}
	return mountKinds
}

// eachMountAndFUSE is eachMount for a test that needs nothing of a guest but its shell.
func eachMountAndFUSE(t *testing.T, test func(t *testing.T, g *guest, kind mountKind)) {
	t.Run(string(fuse), func(t *testing.T) {
		t.Parallel()
		test(t, thisMachine(t), mountKind{protocol: fuse, serverLocks: true})
	})
	eachMount(t, test)
}

func thisMachine(t *testing.T) *guest {
	t.Helper()
	testenv.Need(t, "fusermount3", "fuse3")
	if os.Geteuid() != 0 {
		testenv.Missing(t, "mounting for several users needs root")
	}
	testenv.NeedFUSE(t)
	host, err := rig.Boot(rig.GuestConfig{Host: true, Log: filepath.Join(tempDir(t), "log")})
	check(t, err)
	t.Cleanup(host.Kill)
	return &guest{Guest: host, t: t}
}

// publicDir returns a folder that every user can reach.
func publicDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "wsfsd-e2e")
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o755))
	return dir
}

func (g *guest) mountFUSE(s *server, session string, flags ...string) *mount {
	g.t.Helper()
	top := publicDir(g.t)
	dir := filepath.Join(top, "mnt")
	line := fmt.Sprintf(`scratch=%s; wsfsd() { %s --state %s "$@" >/dev/null; }; wsfsd mount %s %s --allow-other %s`,
		top, s.Command().Path, s.State(), session, dir, strings.Join(flags, " "))
	return g.mountWith(mountKind{protocol: fuse, serverLocks: true}, dir, line)
}

func mounted(t testing.TB, dir string) bool {
	t.Helper()
	table, err := os.ReadFile("/proc/self/mounts")
	check(t, err)
	return strings.Contains(string(table), " "+dir+" ")
}

// The reader is this process, so that no start of a program gives a late invalidation time to arrive.
func TestFUSESeesEveryOutsideChangeAtOnce(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol rig.Protocol) {
		s, _ := serveSession(t, files{"base": "from the commit", "dir/kept": ""})
		m := thisMachine(t).mountFUSE(s, "work")
		client := s.dial(protocol, s.access("work"))
		sees := func(name, want string, entries int) {
			t.Helper()
			got, err := os.ReadFile(filepath.Join(m.dir, name))
			if os.IsNotExist(err) {
				got = []byte("absent")
			}
			listed, err := os.ReadDir(filepath.Join(m.dir, "dir"))
			if string(got) != want || len(listed) != entries {
				t.Fatalf("%s holds %q, want %q, with %d entries, want %d (%v)", name, got, want, len(listed), entries, err)
			}
		}
		for round := range 100 {
			sees("dir/new", "absent", 1)
			for _, name := range []string{"dir/new", "dir/new", "base"} {
				text := fmt.Sprintf("%x%s", noise(uint64(round), 1+round%3), name)
				check(t, client.WriteFile(name, []byte(text)))
				sees(name, text, 2)
			}
			check(t, client.Remove("dir/new"))
		}
	})
}

func TestFUSESharesLocksBetweenMounts(t *testing.T) {
	t.Parallel()
	s, _ := serveSession(t, files{"f": ""})
	g := thisMachine(t)
	a, b := g.mountFUSE(s, "work"), g.mountFUSE(s, "work")
	a.run("exec 3<f; flock 3")
	b.prints(lockIsHeld, "7")
	b.run("flock f true & waiter=$!")
	a.run("exec 3>&-")
	b.run("wait $waiter")
}

func TestFUSEFindsHolesAndSharesCopies(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "perl", "perl-base")
	s, _ := serveSession(t, files{})
	m := thisMachine(t).mountFUSE(s, "work")
	m.prints(`echo data | dd of=sparse bs=1 seek=1T status=none; truncate -s 2T sparse
		perl -e 'open F, "sparse"; print join " ", map { sysseek(F, $$_[0], $$_[1]) // $! } [0, 3], [1<<40, 4], [1, 4], [3<<39, 3]'`,
		"1099511627776 1099511627781 1 No such device or address")
	m.run("head -c 3M /dev/urandom >big; cp big copy; cat big big >twice; cmp big copy; cat copy copy | cmp - twice")
}

func TestFUSEMountEndsWithItsSessionOrServer(t *testing.T) {
	t.Parallel()
	s, _ := serveSession(t, files{"f": "text"})
	sh, dir := thisMachine(t).shell(), filepath.Join(tempDir(t), "mnt")
	gone := "within 10 '! grep " + dir + " /proc/mounts'"

	s.run("mount", "work", dir)
	contains(t, s.fails(1, "mount", "work", dir), "mounts")
	sh.run("exec 3<" + dir + "/f")
	contains(t, s.fails(1, "unmount", dir), "busy")
	s.crash()
	sh.run(gone + "; refused 'not connected' cat <&3; exec 3<&-")

	s.run("mount", "work", dir)
	check(t, s.Stop())
	equal(t, "mounted after a stop", mounted(t, dir), false)
	check(t, s.Start())

	s.run("new", "viewer", "--read-only")
	s.run("mount", "viewer", dir)
	sh.run("refused Read-only touch " + dir + "/f")
	s.run("close", "viewer")
	equal(t, "mounted after a close", mounted(t, dir), false)

	check(t, os.WriteFile(filepath.Join(dir, "mine"), nil, 0o644))
	contains(t, s.fails(1, "mount", "work", dir), "not empty")
}
