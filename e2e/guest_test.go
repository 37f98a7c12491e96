package e2e

import (
	"crypto/rand"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

// mountKind is a protocol that a kernel mounts, with what its client promises.
type mountKind struct {
	protocol        rig.Protocol
	survivesRestart bool // of the server, without a remount
	serverLocks     bool // locks hold between guests
	// stale is how long a guest may miss an outside change to a file that it does not open.
	stale time.Duration
}

var mountKinds = []mountKind{
	{protocol: rig.P9, serverLocks: true},
	{protocol: rig.NFS3, survivesRestart: true, stale: 60 * time.Second},
}

// eachMount runs test as a parallel subtest for each kind of mount, with a guest to itself.
func eachMount(t *testing.T, test func(t *testing.T, g *guest, kind mountKind)) {
	t.Parallel()
	for _, kind := range mountKinds {
		t.Run(string(kind.protocol), func(t *testing.T) {
			t.Parallel()
			test(t, borrowGuest(t), kind)
		})
	}
}

// guestPool keeps idle guests, so that one boot serves many tests.
type guestPool struct {
	mu   sync.Mutex
	idle []*rig.Guest
}

func (p *guestPool) take() *rig.Guest {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	g := p.idle[0]
	p.idle = p.idle[1:]
	return g
}

func (p *guestPool) put(g *rig.Guest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, g)
}

func (p *guestPool) kill() {
	for g := p.take(); g != nil; g = p.take() {
		g.Kill()
	}
}

// guest is a rig.Guest whose failures end the test.
type guest struct {
	*rig.Guest
	t      testing.TB
	killed bool
}

// borrowGuest returns a guest that no other test uses until this one ends.
// GUEST_KERNEL picks its kernel.
func borrowGuest(t testing.TB) *guest {
	t.Helper()
	g := &guest{Guest: shared.guests.take(), t: t}
	if g.Guest == nil {
		if err := rig.CheckGuest(""); err != nil {
			testenv.Missing(t, err.Error()+", or run make deps")
		}
		var err error
		g.Guest, err = rig.Boot(rig.GuestConfig{Log: filepath.Join(shared.dir, "guest-"+rand.Text())})
		check(t, err)
	}
	t.Cleanup(func() {
		switch {
		case g.killed:
		case t.Failed(): // it may be stuck on a mount
			g.Kill()
		default:
			shared.guests.put(g.Guest)
		}
	})
	return g
}

// powerOff ends the guest with its files open and mounted.
func (g *guest) powerOff() {
	g.killed = true
	g.Kill()
}

// shell is a rig.Shell whose failures end the test.
type shell struct {
	*rig.Shell
	t testing.TB
}

// functions are there for every script. Under `set -e`, `! command` fails nothing: use refused.
const functions = `
refused() { # MESSAGE COMMAND...: the command must fail, and print the extended regular expression
	local out
	if out=$("${@:2}" 2>&1); then echo "was not refused: ${*:2}"; return 1; fi
	[[ $out =~ $1 ]] || { echo "${*:2}: got '$out', want '$1'"; return 1; }
}
as_user() { setpriv --reuid 1000 --regid 1000 --clear-groups env HOME=/nonexistent "$@"; }
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@example.com}
umask 022`

// shell starts a shell that lasts until the test ends.
func (g *guest) shell() *shell {
	g.t.Helper()
	started, err := g.Shell()
	check(g.t, err)
	g.t.Cleanup(func() { started.Close() })
	sh := &shell{started, g.t}
	sh.run(functions)
	return sh
}

// run runs a script that must succeed, and returns what it printed.
func (sh *shell) run(script string) string {
	sh.t.Helper()
	out, err := sh.Run(script)
	check(sh.t, err)
	return out
}

// prints runs a script that must succeed and print want.
func (sh *shell) prints(script, want string) {
	sh.t.Helper()
	equal(sh.t, script, sh.run(script), want)
}

// mount is a mounted session, and a shell whose directory is its top.
type mount struct {
	*shell
	dir  string
	line string // the command that mounted it
	kind mountKind
}

// mount mounts a session until the test ends, with the line that `wsfsd mount-cmd` prints.
func (g *guest) mount(s *server, kind mountKind, session string, flags ...string) *mount {
	g.t.Helper()
	dir := mountPoint()
	args := []string{"mount-cmd", session, dir, "--proto", string(kind.protocol), "--host", g.Host}
	return g.mountWith(kind, dir, s.run(append(args, flags...)...))
}

func mountPoint() string { return "/mnt/" + rand.Text() }

func (g *guest) mountWith(kind mountKind, dir, line string) *mount {
	g.t.Helper()
	m := &mount{g.shell(), dir, line, kind}
	m.run("mkdir -p " + dir + "\n" + line + "\ncd " + dir)
	g.t.Cleanup(func() {
		if !g.killed && !g.t.Failed() {
			m.unmount()
		}
	})
	return m
}

// unmount fails if a descriptor is still open.
func (m *mount) unmount() {
	m.t.Helper()
	m.run("cd /; umount " + m.dir)
}

// remount leaves the guest with nothing cached.
func (m *mount) remount() {
	m.t.Helper()
	m.unmount()
	m.run(m.line + "\ncd " + m.dir)
}

// restarted does what a user must after the server has restarted.
func (m *mount) restarted() {
	m.t.Helper()
	if !m.kind.survivesRestart {
		m.remount()
	}
}
