package session

import (
	"cmp"
	"encoding/binary"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
)

// txn builds the edits of one mutation. Reads do not see them, so a mutation
// first looks and checks, then calls edit for each node that it changes, and
// only then changes those nodes and their entries.
type txn struct {
	tree
	s     *Session
	now   vfs.Time
	edits edits
	start int // of the edits, after the record's head

	subject inode // of view.change, kept here because it would escape from the stack
	edited  [4]inode
	editing int
	lastIno vfs.Ino

	data   []byte // the record's file bytes
	growth int64  // of what counts toward the quota
	class  journal.Class

	notice  *notice
	lease   *vfs.Lease // the caller's own
	recalls []func()   // wait for the leases on the edited nodes
}

// beginLocked returns the session's one txn, emptied.
func (s *Session) beginLocked(kind recordKind, wait bool) *txn {
	tx := &s.tx
	tx.tree, tx.s, tx.now = tree{&s.state, s.origin, wait}, s, s.m.clock.tick()
	tx.edits.Buf = appendHead(tx.edits.Buf[:0], s.id, tx.now, kind)
	tx.start, tx.editing, tx.lastIno = len(tx.edits.Buf), 0, max(s.state.lastIno, s.m.firstIno)
	tx.data, tx.growth, tx.class = nil, 0, journal.Normal
	tx.notice, tx.lease, tx.recalls = nil, nil, nil
	if s.meta.Settings.Scratch {
		tx.class = journal.Scratch
	}
	return tx
}

// edit returns the copy of n that the txn will store, with a new Ctime.
func (tx *txn) edit(n *inode) (*inode, error) {
	for i := range tx.editing {
		if tx.edited[i].Ino == n.Ino {
			return &tx.edited[i], nil
		}
	}
	if err := tx.touch(n); err != nil {
		return nil, err
	}
	if wait := tx.s.locks.Leases.Break(n.Ino, tx.lease); wait != nil {
		tx.recalls = append(tx.recalls, wait)
	}
	tx.notice.node(n.Ino)
	e := tx.track(n)
	e.Ctime = tx.now
	e.flags &^= flagVerified
	if e.Mode.IsDir() {
		e.stamp = tx.now
	}
	return e, nil
}

func (tx *txn) track(n *inode) *inode {
	tx.edited[tx.editing] = *n
	tx.editing++
	return &tx.edited[tx.editing-1]
}

// create numbers n, and returns the copy that the txn will store.
func (tx *txn) create(n *inode) *inode {
	e := tx.track(n)
	tx.lastIno++
	e.Ino, e.Ctime, e.pristine, e.block = tx.lastIno, tx.now, false, block{}
	if e.Mode.IsDir() {
		e.stamp, e.next, e.Nlink = tx.now, vfs.FirstCookie, 2
	}
	return e
}

// touch brings n and the directories above it into the state, and gives those
// a stamp that no frozen state has.
func (tx *txn) touch(n *inode) error {
	if !n.pristine && max(n.Ctime, n.stamp) > tx.s.frozenAt {
		return nil // its last change has done all this
	}
	if n.pristine {
		tx.shareBlob(n, n)
	}
	return tx.eachName(n.Ino, func(at slot, name string) error {
		if n.pristine {
			tx.edits.link(linkKey{n.Ino, at}, name)
		}
		if stored := tx.nodes.Get(inoKey(at.dir)); stored != nil && stored.stamp > tx.s.frozenAt {
			return nil
		}
		var dir inode
		if err := tx.get(&dir, at.dir); err != nil {
			return err
		}
		if err := tx.touch(&dir); err != nil {
			return err
		}
		dir.stamp = tx.now
		tx.edits.node(&dir.node)
		return nil
	})
}

// shareBlob makes n hold the object of a checked-out entry.
func (tx *txn) shareBlob(n, entry *inode) {
	if entry.Size > 0 && (!entry.Mode.IsDir() || entry.is(flagSubmodule)) {
		tx.edits.extent(n.Ino, 0, extent{len: entry.Size, blob: entry.hash})
	}
}

// rewrote gives a file whose content has changed a new stamp, and the digest that follows from it.
func (tx *txn) rewrote(n *inode) {
	n.stamp = tx.now
	if n.Mode.IsRegular() {
		n.Digest = vfs.Digest{Parts: 1}
		binary.BigEndian.PutUint64(n.Digest.Sum[:], uint64(tx.now))
		binary.BigEndian.PutUint64(n.Digest.Sum[8:], uint64(n.Ino))
	}
}

// attach gives n a name in dir. A zero cookie takes the next one. The count of n's links is left to the caller.
func (tx *txn) attach(dir, n *inode, name string, cookie vfs.Cookie) {
	if cookie == 0 {
		cookie = dir.next
		dir.next++
	}
	tx.notice.name(dir.Ino, name)
	tx.edits.entry(slot{dir.Ino, cookie}, entry{name, n.Ino, n.Mode.Type()})
	dir.Mtime = tx.now
	if n.Mode.IsDir() {
		dir.Nlink++
	}
	if n.next > vfs.FirstCookie {
		tx.noteMove(dir.Ino, name, true)
	}
}

// detach is the reverse of attach.
func (tx *txn) detach(dir, n *inode, e dirent) {
	tx.notice.name(dir.Ino, e.name)
	tx.noteMove(dir.Ino, e.name, n.Mode.IsDir())
	at := slot{dir.Ino, e.cookie}
	if dir.block.shape != nil && e.cookie < vfs.FirstCookie+vfs.Cookie(dir.block.entries) {
		tx.edits.entry(at, entry{})
	} else {
		tx.edits.deleteEntry(at)
	}
	tx.edits.unlink(linkKey{n.Ino, at})
	dir.Mtime = tx.now
	if n.Mode.IsDir() {
		dir.Nlink--
	}
}

// unlink is detach for a name that goes for good.
func (tx *txn) unlink(dir, n *inode, e dirent) {
	tx.detach(dir, n, e)
	if n.Nlink--; n.Mode.IsDir() {
		n.Nlink = 0
	}
}

// flush ends the edits with the edited nodes.
func (tx *txn) flush() {
	for i := range tx.editing {
		tx.edits.node(&tx.edited[i].node)
	}
	tx.editing = 0
}

// checkLeases returns a cold error if the edits must wait for leases to come back.
func (tx *txn) checkLeases() error {
	recalls := tx.recalls
	if len(recalls) == 0 {
		return nil
	}
	return cold(func() error {
		for _, wait := range recalls {
			wait()
		}
		return nil
	})
}

// commitLocked logs the edits and then applies them. It reports whether there were any.
func (tx *txn) commitLocked() (bool, error) {
	tx.flush()
	s, record, data := tx.s, tx.edits.Buf, tx.data
	tx.data = nil
	if cap(record) > 4<<10 {
		tx.edits.Buf = nil
	}
	if len(record) == tx.start {
		return false, nil
	}
	if err := tx.checkLeases(); err != nil {
		return false, err
	}
	if tx.class < journal.Freeing {
		if err := cmp.Or(s.checkLimitsLocked(tx.growth), s.m.recordBoot()); err != nil {
			return false, err
		}
	}
	at, err := s.appendLocked(record, data, tx.class)
	if err != nil {
		return false, err
	}
	return true, s.state.apply(record[tx.start:], at.Data)
}
