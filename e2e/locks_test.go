package e2e

import (
	"slices"
	"testing"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

const (
	lockIsFree = "flock --nonblock f true"
	lockIsHeld = "flock --nonblock --conflict-exit-code 7 f true || echo $?" // prints 7
	// The holder stays, since between 9P guests a lock ends with the process that took it.
	holdLock    = "coproc { exec flock --nonblock f sh -c 'echo locked; read line'; }; holder=$COPROC_PID; read -r -u ${COPROC[0]}; echo $REPLY"
	releaseLock = "echo >&${COPROC[1]}; wait $holder"
)

func TestFlock(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{})
		m := g.mount(s, kind, "work")
		m.run("flock $scratch/warm true; timeout 2 flock f true")
		// In both, the process that frees the lock is not the one that took it.
		for _, release := range []string{"flock --unlock 3", "exec 3>&-"} {
			m.run("exec 3>f; flock 3")
			m.prints(lockIsHeld, "7")
			m.run(release + "; " + lockIsFree)
		}
	})
}

func TestSQLiteInWALMode(t *testing.T) {
	eachMountAndFUSE(t, func(t *testing.T, g *guest, kind mountKind) {
		testenv.Need(t, "sqlite3", "sqlite3")
		s, _ := serveSession(t, files{})
		m := g.mount(s, kind, "work")
		m.prints("sqlite3 db 'pragma journal_mode=wal; create table t(writer, n)'", "wal")
		m.run(`insert() { seq -f "insert into t values($1, %g);" 1000 | sqlite3 -bail -cmd '.timeout 240000' db; }
			insert 1 & first=$!
			insert 2; wait $first`)
		m.remount()
		m.prints("sqlite3 db 'select count(*), count(distinct writer * 10000 + n) from t; pragma integrity_check'", "2000|2000\nok")
	})
}

func TestClonedGuestsKeepTheirOwnLocksAndOpens(t *testing.T) {
	kinds := slices.DeleteFunc(slices.Clone(mountKinds), func(k mountKind) bool { return !k.serverLocks })
	eachMountOf(t, kinds, func(t *testing.T, g *guest, kind mountKind) {
		s, _ := serveSession(t, files{"f": "", "held": "one\ntwo\n"})
		clone := borrowKernel(t, g.kernel)
		a, b := g.mount(s, kind, "work"), clone.mount(s, kind, "work")
		const identity = "uname -n; busybox ip -4 -o address show eth0"
		b.prints(identity, a.run(identity))

		// Even the process ids are the same.
		const (
			samePID = "echo 30000 >/proc/sys/kernel/ns_last_pid; "
			hold    = samePID + holdLock + "; echo $holder"
		)
		a.prints(hold, "locked\n30001")
		b.prints(samePID+lockIsHeld, "7")
		b.run(samePID + "flock --unlock 3 3<f")
		b.prints(lockIsHeld, "7")
		a.run(releaseLock)
		b.prints(hold, "locked\n30001")
		a.prints(samePID+lockIsHeld, "7")

		a.run("exec 4<held")
		b.prints("exec 4<held; rm held; cat <&4; exec 4<&-", "one\ntwo")
		clone.powerOff()
		if soak || !kind.survivesRestart { // A guest that may reconnect keeps its locks for half a minute.
			a.run("within 120 " + rig.Quote(lockIsFree))
		}
		a.prints("cat <&4; exec 4<&-", "one\ntwo")
	})
}
