package session

import (
	"cmp"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/internal/varint"
	"github.com/wsfsd/wsfsd/vfs"
)

// draft is a change of many steps, made under the session's lock. Each step is
// applied to a copy of the state, where the next can see it. At the end all are
// logged as one record, and the copy takes the state's place.
type draft struct {
	txn
	copy    state
	applied int // of the edits
}

func (s *Session) draftLocked() *draft {
	d := &draft{copy: s.copyLocked()}
	d.copy.owner = s.m.owners.New()
	d.txn = txn{tree: tree{&d.copy, s.origin, true}, s: s, now: s.m.clock.tick(), lastIno: max(d.copy.lastIno, s.m.firstIno)}
	return d
}

// redraft runs build, which commits its draft, until no lease is in the way.
// Then it makes the result durable, and tells the followers.
func (s *Session) redraft(build func(*draft) error) error {
	var done *notice
	defer func() { done.send(s.own) }()
	return retry(&vfs.Caller{}, func(bool) error {
		return s.durably(func() error {
			d := s.draftLocked()
			d.notice = s.noticeLocked(s.own)
			err := build(d)
			if err == nil {
				done = d.notice
			}
			return err
		})
	})
}

// step ends one mutation.
func (d *draft) step() error {
	d.flush()
	err := d.copy.apply(d.edits.Buf[d.applied:], 0)
	d.applied, d.now = len(d.edits.Buf), d.s.m.clock.tick()
	return err
}

// commitLocked makes the draft, with next, the session.
func (d *draft) commitLocked(next meta) error {
	s := d.s
	if err := cmp.Or(d.checkLeases(), s.m.recordBoot()); err != nil {
		return err
	}
	w := varint.Writer{Buf: appendHead(nil, s.id, d.now, kindMeta)}
	w.String(encode(next))
	w.Raw(d.edits.Buf)
	if _, err := s.appendLocked(w.Buf, nil, journal.Freeing); err != nil {
		return err
	}
	s.meta, s.state = next, d.copy
	if len(d.edits.Buf) > 0 {
		s.changedLocked(d.now)
	}
	return nil
}

// lookup fills in n with what a name holds, or returns a zero ino.
func (d *draft) lookup(dir *folder, n *inode, ino vfs.Ino, name string) (dirent, error) {
	if err := d.open(dir, ino); err != nil {
		return dirent{}, err
	}
	e := d.find(dir, name)
	if e.ino == 0 {
		return e, nil
	}
	return e, d.child(n, dir, e)
}

// remove unlinks a name, if it is there, with all below it.
func (d *draft) remove(ino vfs.Ino, name string) error {
	var dir folder
	var n inode
	e, err := d.lookup(&dir, &n, ino, name)
	if err != nil || e.ino == 0 {
		return err
	}
	if n.Mode.IsDir() {
		if err := d.clear(e.ino); err != nil {
			return err
		}
		if _, err := d.lookup(&dir, &n, ino, name); err != nil {
			return err
		}
	}
	hidden, err := d.hidden(&n)
	if err != nil {
		return err
	}
	edited, err := d.editAll(&dir.inode, &n)
	if err != nil {
		return err
	}
	d.unlink(edited[0], edited[1], e)
	if hidden && edited[1].Nlink == 0 { // an orphan has no name for a rule to hide it by
		d.flush()
		d.edits.drop(e.ino)
	}
	return d.step()
}

func (d *draft) clear(ino vfs.Ino) error {
	var dir folder
	if err := d.open(&dir, ino); err != nil {
		return err
	}
	for _, e := range d.all(&dir) {
		if err := d.remove(ino, e.name); err != nil {
			return err
		}
	}
	return nil
}

// put gives a name to the node that add creates or edits, in place of whatever had it.
func (d *draft) put(ino vfs.Ino, name string, add func() (*inode, error)) (vfs.Ino, error) {
	var dir folder
	if err := d.open(&dir, ino); err != nil {
		return 0, err
	}
	cookie := d.find(&dir, name).cookie
	if err := d.remove(ino, name); err != nil {
		return 0, err
	}
	if err := d.open(&dir, ino); err != nil {
		return 0, err
	}
	parent, err := d.edit(&dir.inode)
	if err != nil {
		return 0, err
	}
	n, err := add()
	if err != nil {
		return 0, err
	}
	d.attach(parent, n, name, cookie)
	added := n.Ino
	return added, d.step()
}
