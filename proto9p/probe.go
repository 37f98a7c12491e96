package proto9p

import (
	"sync/atomic"
	"time"

	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
)

// With cache=mmap, Linux 6.12 sends an O_WRONLY|O_APPEND open as plain O_RDWR.
// It then writes at its own idea of the end, under a shared lock, so appends
// overwrite each other. If that open is refused it sends the true flags on the
// same fid (v9fs_file_open). So the server probes: it refuses with ESTALE. An
// open that was truly O_RDWR fails, its fid is clunked, and the kernel makes it
// once more (do_filp_open). That one must succeed.

const (
	// retryWindow is how long an open that was truly O_RDWR exempts its like from
	// probing. Another process's open can overtake the retry, and looks the same.
	retryWindow = 5 * time.Second
	// maxRetries is how many later exemptions one outlasts, at least.
	maxRetries = 1024
)

// opening is an open, as far as a retry repeats it.
type opening struct {
	node  nodeKey // the file, or its directory if there is a name
	name  string
	uid   uint32
	flags p9.OpenFlags
}

// prober decides which opens of a connection to refuse.
type prober struct {
	linux atomic.Bool // the client has asked for attributes as only Linux does
	frank atomic.Bool // see noteBits

	// The opens that are exempt, and until when. Zero is until one has come. conn.mu guards them.
	retries, older map[opening]time.Time
}

// noteBits looks at the flags of a Tlopen or the mode of a Tlcreate. The kernels
// that hide O_APPEND mask both, while 6.1 leaves in O_LARGEFILE and S_IFREG. It
// must not be probed: it opens a fid for mmap, and does not try that again.
func (p *prober) noteBits(bits uint32) {
	const linuxMask = 0x1fff // P9L_MODE_MASK
	if bits&^linuxMask != 0 {
		p.frank.Store(true)
	}
}

// mayHideAppend reports whether flags can stand for O_WRONLY|O_APPEND.
func (p *prober) mayHideAppend(flags p9.OpenFlags) bool {
	return p.linux.Load() && !p.frank.Load() && flags.Mode() == p9.ReadWrite && flags&msg.OpenAppend == 0
}

// expectRetry exempts an open that was refused and not repeated on its fid.
func (p *prober) expectRetry(o opening) {
	if p.retries == nil || len(p.retries) >= maxRetries {
		p.retries, p.older = map[opening]time.Time{}, p.retries
	}
	p.retries[o] = time.Time{}
}

func (p *prober) mayBeRetry(o opening, now time.Time) bool {
	for _, retries := range [...]map[opening]time.Time{p.retries, p.older} {
		if until, ok := retries[o]; ok {
			if until.IsZero() {
				retries[o] = now.Add(retryWindow)
			}
			return now.Before(retries[o])
		}
	}
	return false
}

// probeLocked returns the flags to open a fid with, or false to refuse.
func (c *conn) probeLocked(f *fid, flags p9.OpenFlags) (p9.OpenFlags, bool) {
	switch {
	case f.refused != 0:
		// It keeps the mode that it first asked for, since mapped pages may use it.
		flags, f.refused = f.refused|flags&msg.OpenAppend, 0
	case c.prober.mayHideAppend(flags) && f.kind.IsRegular() && !c.mayBeRetryLocked(f, flags):
		f.refused = flags
		return 0, false
	}
	return flags, true
}

func (c *conn) mayBeRetryLocked(f *fid, flags p9.OpenFlags) bool {
	now := time.Now()
	byNode, byName := f.openings(flags)
	sameNode, sameName := c.prober.mayBeRetry(byNode, now), c.prober.mayBeRetry(byName, now)
	return sameNode || sameName
}

// endProbeLocked follows the clunk of a fid.
func (c *conn) endProbeLocked(f *fid) {
	if f.refused != 0 {
		byNode, byName := f.openings(f.refused)
		c.prober.expectRetry(byNode)
		c.prober.expectRetry(byName)
	}
}

// openings describes an open in two ways, since the file can be renamed or replaced before the retry.
func (f *fid) openings(flags p9.OpenFlags) (byNode, byName opening) {
	return opening{f.node(), "", f.user.UID, flags}, opening{nodeKey{f.export, f.dir}, string(f.name), f.user.UID, flags}
}
