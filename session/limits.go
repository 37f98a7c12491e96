package session

import (
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

// The limits on what one session keeps in memory. Past them a change gets
// EDQUOT, though files can still be removed.
const (
	// MaxNodes is the most files and directories that a session has made, changed or removed.
	MaxNodes = 4 << 20
	// MaxPieces is the most names, extended attributes and separately written runs of bytes.
	MaxPieces = 24 << 20
	// MaxXattrBytes is the most bytes in all its extended attributes.
	MaxXattrBytes = 1 << 30
)

func (st *state) bytes() int64 { return int64(st.dataBytes + st.xattrBytes) }

// checkLimitsLocked checks a change that adds growth bytes.
func (s *Session) checkLimitsLocked(growth int64) error {
	st := &s.state
	if growth > 0 && st.bytes()+growth-s.meta.Base.Git.bytes() > s.meta.Settings.Quota ||
		st.nodes.Len() >= s.m.maxNodes || st.xattrBytes >= MaxXattrBytes ||
		st.entries.Len()+st.extents.Len()+st.xattrs.Len()+st.moves.Len() >= MaxPieces {
		return syscall.EDQUOT
	}
	return nil
}

func (v *view) StatFS(c *vfs.Caller) (stat vfs.StatFS, err error) {
	space, err := v.m.journal.Space()
	if err != nil {
		return stat, err
	}
	// Dead data counts as free, since a write that finds the disk full compacts the log.
	space.Free += min(v.m.garbage.Load(), v.m.journal.Stats().Bytes)
	err = v.look(c, func(t tree) error {
		// So do orphans that nobody holds, since a write that needs the room reaps them.
		bytes, nodes := t.bytes(), t.nodes.Len()
		v.eachLooseLocked(func(ino vfs.Ino, _ vfs.Time) bool {
			_, inJournal := t.covered(&inode{node: *t.nodes.Get(inoKey(ino))}, 0, vfs.MaxFileSize)
			bytes, nodes, space.Free = bytes-int64(inJournal), nodes-1, space.Free+int64(inJournal)
			return true
		})
		bytes = max(bytes-v.meta.Base.Git.bytes(), 0)
		free := max(min(v.meta.Settings.Quota-bytes, space.Free), 0)
		stat = vfs.StatFS{
			Bytes: uint64(bytes + free), FreeBytes: uint64(free),
			Nodes: uint64(v.m.maxNodes), FreeNodes: uint64(max(v.m.maxNodes-nodes, 0)),
		}
		return nil
	})
	return stat, err
}
