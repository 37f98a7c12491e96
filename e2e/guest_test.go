package e2e

import (
	"crypto/rand"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

// mountKind is a protocol that a kernel mounts, with what its client promises.
type mountKind struct {
	protocol        rig.Protocol
	xattrs          bool // the line is printed with --xattrs, which makes NFSv4.1 NFSv4.2
	survivesRestart bool // of the server, without a remount
	serverLocks     bool // locks hold between guests
	cachesAttrs     bool // an outside change can take the attribute cache time to show
}

func (k mountKind) String() string {
	if k.xattrs {
		return string(k.protocol) + "+xattrs"
	}
	return string(k.protocol)
}

var (
	ninePMount = mountKind{protocol: rig.P9, serverLocks: true}
	nfs3Mount  = mountKind{protocol: rig.NFS3, survivesRestart: true, cachesAttrs: true}
	nfs41Mount = mountKind{protocol: rig.NFS4, survivesRestart: true, serverLocks: true, cachesAttrs: true}
	nfs42Mount = mountKind{protocol: rig.NFS4, xattrs: true, survivesRestart: true, serverLocks: true, cachesAttrs: true}

	mountKinds = []mountKind{ninePMount, nfs3Mount, nfs41Mount, nfs42Mount}
)

// eachMount runs test as a parallel subtest for each kind of mount, with a guest to itself.
func eachMount(t *testing.T, test func(t *testing.T, g *guest, kind mountKind)) {
	eachMountOf(t, mountKinds, test)
}

// eachMountOf is eachMount for some kinds.
func eachMountOf(t *testing.T, kinds []mountKind, test func(t *testing.T, g *guest, kind mountKind)) {
	t.Parallel()
	for _, kernel := range kernels {
		for _, kind := range kinds {
			t.Run(path.Join(kind.String(), kernel), func(t *testing.T) {
				t.Parallel()
				test(t, borrowKernel(t, kernel), kind)
			})
		}
	}
}

// guestPool keeps idle guests, so that one boot serves many tests.
type guestPool struct {
	mu   sync.Mutex
	idle map[string][]*rig.Guest // by kernel
}

func (p *guestPool) take(kernel string) *rig.Guest {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle[kernel]) == 0 {
		return nil
	}
	g := p.idle[kernel][0]
	p.idle[kernel] = p.idle[kernel][1:]
	return g
}

func (p *guestPool) put(kernel string, g *rig.Guest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle[kernel] = append(p.idle[kernel], g)
}

func (p *guestPool) kill() {
	for _, guests := range p.idle {
		for _, g := range guests {
			g.Kill()
		}
	}
}

// guest is a rig.Guest whose failures end the test.
type guest struct {
	*rig.Guest
	t      testing.TB
	kernel string
	killed bool
}

// borrowGuest returns a guest that no other test uses until this one ends.
func borrowGuest(t testing.TB) *guest {
	t.Helper()
	return borrowKernel(t, kernels[0])
}

func borrowKernel(t testing.TB, kernel string) *guest {
	t.Helper()
	g := &guest{Guest: shared.guests.take(kernel), t: t, kernel: kernel}
	if g.Guest == nil {
		if err := rig.CheckGuest(kernel); err != nil {
			testenv.Missing(t, err.Error()+", or run make deps")
		}
		var err error
		g.Guest, err = rig.Boot(rig.GuestConfig{Kernel: kernel, Log: filepath.Join(shared.dir, "guest-"+rand.Text())})
		check(t, err)
	}
	t.Cleanup(func() {
		switch {
		case g.killed:
		case t.Failed(): // it may be stuck on a mount
			g.Kill()
		default:
			shared.guests.put(kernel, g.Guest)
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
within() { # SECONDS SCRIPT: it fails only if a try that began after that time fails
	local end=$((${EPOCHREALTIME/./} + $1 * 1000000)) began out
	until began=${EPOCHREALTIME/./}; out=$(eval "$2" 2>&1); do
		((began < end)) || { echo "not within $1 s: $2: $out"; return 1; }
		sleep 0.2
	done
}
as_user() { setpriv --reuid 1000 --regid 1000 --clear-groups env HOME=/nonexistent "$@"; }
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@example.com}
scratch=/run # a folder outside the mount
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
	if kind.protocol == fuse {
		return g.mountFUSE(s, session, flags...)
	}
	dir := mountPoint()
	args := []string{"mount-cmd", session, dir, "--proto", string(kind.protocol), "--host", g.Host}
	if kind.xattrs {
		args = append(args, "--xattrs")
	}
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
	if m.kind.protocol == fuse { // it also ends with the server
		m.run("cd /; wsfsd unmount " + m.dir + " || within 10 '! grep " + m.dir + " /proc/mounts'")
		return
	}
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

// sees runs a command until it succeeds, for as long as this mount may miss an
// outside change: the attribute cache time of its line, or no time at all.
func (m *mount) sees(command string) {
	m.t.Helper()
	seconds := 0
	if m.kind.cachesAttrs {
		for _, names := range []string{"actimeo|acregmax", "actimeo|acdirmax"} {
			limit := 60 // nfs(5)
			if match := regexp.MustCompile(`(?:` + names + `)=(\d+)`).FindStringSubmatch(m.line); match != nil {
				limit, _ = strconv.Atoi(match[1])
			}
			seconds = max(seconds, limit)
		}
	}
	m.run(fmt.Sprintf("within %d %s", seconds, rig.Quote(command)))
}
