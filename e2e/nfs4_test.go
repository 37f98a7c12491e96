package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/wsfsd/wsfsd/e2e/rig"
)

// eachNFS4Mount is eachMount for the versions of NFSv4.
func eachNFS4Mount(t *testing.T, test func(t *testing.T, g *guest, kind mountKind)) {
	eachMountOf(t, slices.DeleteFunc(slices.Clone(mountKinds), func(k mountKind) bool { return k.protocol != rig.NFS4 }), test)
}

// sent returns how many requests of an operation an NFS mount has made.
func (m *mount) sent(operation string) int {
	m.t.Helper()
	n, err := strconv.Atoi(m.run(fmt.Sprintf(`awk '$1 == "device" {here = $5 == "%s"} here && $1 == "%s:" {print $2}' /proc/self/mountstats`, m.dir, operation)))
	check(m.t, err)
	return n
}

func TestNFS4LockHoldsOffOtherGuestAnd9PAcrossKill(t *testing.T) {
	eachNFS4Mount(t, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{"f": "", "unlinked": "kept"})
		other := borrowKernel(t, g.kernel)
		holder, rival, nineP := g.mount(s, kind, "work"), other.mount(s, kind, "work"), other.mount(s, ninePMount, "work")
		holder.run("exec 3<>f 4<>unlinked; flock --nonblock 3; rm unlinked; cmp /dev/fd/4 <(printf kept); printf before >&3")
		rival.prints(lockIsHeld, "7")
		nineP.prints(lockIsHeld, "7")

		s.crash()
		// These two ask first, while the holder has yet to notice the restart.
		nineP.restarted()
		for _, m := range []*mount{rival, nineP} {
			m.run("exec 5< <(" + lockIsHeld + ")")
		}
		// Linux fails every call on a descriptor whose lock it could not reclaim.
		holder.prints("printf ' after' >&3; sync f; cat <&4", "kept")
		for _, m := range []*mount{rival, nineP} {
			m.prints("cat <&5; wait $!; exec 5<&-", "7")
		}

		holder.run("exec 3>&- 4>&-")
		rival.prints(lockIsFree+"; cat f", "before after")
		nineP.prints(holdLock, "locked")
		holder.prints(lockIsHeld, "7")
		nineP.run(releaseLock)
	})
}

func TestDelegatedFileShowsEveryOutsideChangeAtOnce(t *testing.T) {
	eachNFS4Mount(t, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{"9p": "old", "nfs3": "old", "s3": "old", "locked": "old"})
		key, m := s.access("work"), g.mount(s, kind, "work")
		// The guest reads a delegated file without asking, and gives it back when it is changed.
		recalled := func(name string, change func()) {
			t.Helper()
			m.run("cat " + name)
			opens, returns := m.sent("OPEN")+m.sent("OPEN_NOATTR"), m.sent("DELEGRETURN")
			m.run("cat " + name)
			equal(t, "the opens of "+name, m.sent("OPEN")+m.sent("OPEN_NOATTR"), opens)
			change()
			if m.run("cat " + name); m.sent("DELEGRETURN") == returns {
				t.Errorf("%s was not given back", name)
			}
		}
		for _, protocol := range protocols {
			name := string(protocol)
			recalled(name, func() {
				check(t, s.dial(protocol, key).WriteFile(name, []byte("new")))
				m.prints("cat "+name, "new")
			})
		}

		// Under a delegation the guest takes a read lock without telling the server.
		nineP := g.mount(s, ninePMount, "work")
		recalled("locked", func() {
			m.run("exec 3<locked; flock --shared --nonblock 3")
			nineP.prints("flock --nonblock --conflict-exit-code 7 locked true || echo $?", "7")
			m.run("exec 3<&-")
		})

		m.prints("exec 3<s3; cat <&3", "new")
		check(t, s.s3(key).WriteFile("s3", []byte("replaced while open")))
		m.prints("cat s3; exec 3<&-", "replaced while open")

		m.run("echo edit >added")
		recalled("added", func() {
			s.run("rollback", "work")
			m.run("refused 'No such' cat added; : >added")
		})

		m.run("echo old >restart; cat restart")
		s.crash()
		check(t, s.s3(key).WriteFile("restart", []byte("new")))
		m.prints("cat restart", "new")
	})
}

// The guests of microVMs often have nothing but the kernel.
func TestNFS4MountsWithoutAHelper(t *testing.T) {
	eachNFS4Mount(t, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{"file": "base"})
		m := g.mount(s, kind, "work")
		m.unmount()
		m.prints(`(mount() { command mount --internal-only "$@"; }; `+m.line+"); cat "+m.dir+"/file", "base")
	})
}
