package fusefs

import (
	"math"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/wsfsd/wsfsd/vfs"
)

const (
	// The table never waits, so a blocked lock polls, ever more slowly.
	firstPoll, slowestPoll = 200 * time.Microsecond, 25 * time.Millisecond
	// releaseLag is how long a flock is given to end. close(2) returns before the kernel's RELEASE has been handled.
	releaseLag = 10 * time.Millisecond
)

// lockUser is the open file and the process through which an owner last locked a node.
type lockUser struct {
	handle uint64
	pid    uint32
}

// lockHolder is a connection's part of the tree's lock table.
type lockHolder struct {
	table   *vfs.LockTable
	client  vfs.ClientID
	handles atomic.Uint64

	mu   sync.Mutex
	held map[vfs.Ino]map[uint64]lockUser // by owner
}

func (h *lockHolder) any(ino vfs.Ino) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.held[ino]) > 0
}

// pid is zero for an owner on another mount.
func (h *lockHolder) pid(ino vfs.Ino, owner vfs.LockOwner) uint32 {
	h.mu.Lock()
	defer h.mu.Unlock()
	if owner.Client != h.client {
		return 0
	}
	return h.held[ino][owner.ID].pid
}

func (h *lockHolder) set(ino vfs.Ino, l vfs.Lock, through lockUser) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, err := h.table.Set(ino, l)
	if err == nil && l.Kind != vfs.Unlock {
		if h.held[ino] == nil {
			h.held[ino] = map[uint64]lockUser{}
		}
		h.held[ino][l.Owner.ID] = through
	}
	return err
}

// drop ends all locks on a node of the owners that match.
func (h *lockHolder) drop(ino vfs.Ino, match func(owner uint64, through lockUser) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for owner, through := range h.held[ino] {
		if match(owner, through) {
			_, _ = h.table.Set(ino, vfs.Lock{Owner: vfs.LockOwner{Client: h.client, ID: owner}, Last: vfs.ToEnd}) // a whole unlock cannot fail
			delete(h.held[ino], owner)
		}
	}
	if len(h.held[ino]) == 0 {
		delete(h.held, ino)
	}
}

func (f *fileSystem) Flush(_ <-chan struct{}, in *fuse.FlushIn) fuse.Status {
	if f.Private {
		return fuse.ENOSYS // as for Open
	}
	f.locks.drop(f.ino(in.NodeId), func(owner uint64, _ lockUser) bool { return owner == in.LockOwner })
	return fuse.OK
}

func (f *fileSystem) Release(_ <-chan struct{}, in *fuse.ReleaseIn) {
	f.locks.drop(f.ino(in.NodeId), func(_ uint64, through lockUser) bool { return through.handle == in.Fh })
}

func (f *fileSystem) lockOf(in *fuse.LkIn) vfs.Lock {
	l := vfs.Lock{Owner: vfs.LockOwner{Client: f.locks.client, ID: in.Owner}, First: in.Lk.Start, Last: in.Lk.End}
	if l.Last == math.MaxInt64 {
		l.Last = vfs.ToEnd
	}
	switch in.Lk.Typ {
	case syscall.F_RDLCK:
		l.Kind = vfs.ReadLock
	case syscall.F_WRLCK:
		l.Kind = vfs.WriteLock
	}
	return l
}

func (f *fileSystem) GetLk(_ <-chan struct{}, in *fuse.LkIn, out *fuse.LkOut) fuse.Status {
	ino, l := f.ino(in.NodeId), f.lockOf(in)
	if err := f.locks.table.Settle(f.caller(&in.InHeader), ino, l.Kind); err != nil {
		return f.status(err)
	}
	other, found := f.locks.table.Test(ino, l)
	out.Lk = fuse.FileLock{Start: other.First, End: min(other.Last, math.MaxInt64), Typ: syscall.F_RDLCK, Pid: f.locks.pid(ino, other.Owner)}
	switch {
	case !found:
		out.Lk.Typ = syscall.F_UNLCK
	case other.Kind == vfs.WriteLock:
		out.Lk.Typ = syscall.F_WRLCK
	}
	return fuse.OK
}

func (f *fileSystem) SetLk(cancel <-chan struct{}, in *fuse.LkIn) fuse.Status {
	if in.LkFlags&fuse.LK_FLOCK != 0 {
		return f.lock(nil, in, releaseLag)
	}
	return f.lock(cancel, in, 0)
}

func (f *fileSystem) SetLkw(cancel <-chan struct{}, in *fuse.LkIn) fuse.Status {
	return f.lock(cancel, in, math.MaxInt64)
}

func (f *fileSystem) lock(cancel <-chan struct{}, in *fuse.LkIn, patience time.Duration) fuse.Status {
	ino, l := f.ino(in.NodeId), f.lockOf(in)
	if l.Kind == vfs.WriteLock && vfs.IsReadOnly(f.fs) {
		return fuse.EROFS
	}
	if err := f.locks.table.Settle(f.caller(&in.InHeader), ino, l.Kind); err != nil {
		return f.status(err)
	}
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		err := f.locks.set(ino, l, lockUser{in.Fh, in.Lk.Pid})
		if status := f.status(err); status != fuse.EAGAIN || patience <= 0 {
			return status
		}
		if in.LkFlags&fuse.LK_FLOCK != 0 { // as in flock(2), or two upgrades would wait for each other
			f.locks.drop(ino, func(owner uint64, _ lockUser) bool { return owner == in.Owner })
		}
		select {
		case <-cancel:
			return fuse.EINTR
		case <-time.After(pause):
			patience -= pause
		}
	}
}
