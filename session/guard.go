package session

import (
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace/rules"
)

// The workspace's rules, as they hold at each operation. Rules speak of paths
// and operations of nodes, so a node answers to the rules of all its names.

func frozenBy(v rules.Verdict) bool { return v.Hidden || v.Deny == rules.AllOps }

// cursorAt returns the rules' state at a directory. Outside Root's tree no rule holds.
func (t tree) cursorAt(dir vfs.Ino) (rules.Cursor, error) {
	if t.rules == nil || dir == vfs.Root {
		return t.rules.Root(), nil
	}
	parent, name, err := t.parent(dir)
	if err != nil || parent == dir {
		return rules.Cursor{}, err
	}
	above, err := t.cursorAt(parent)
	return above.Child(name), err
}

// eachVerdict calls visit for each name of a node.
func (t tree) eachVerdict(n *inode, visit func(slot, string, rules.Verdict) error) error {
	if t.rules == nil {
		return nil
	}
	return t.eachName(n.Ino, func(at slot, name string) error {
		cursor, err := t.cursorAt(at.dir)
		if err != nil {
			return err
		}
		return visit(at, name, cursor.Child(name).Verdict(n.Mode.IsDir()))
	})
}

// hidden reports whether a node has names, and only hidden ones.
func (t tree) hidden(n *inode) (hidden bool, err error) {
	if t.rules == nil || !t.rules.Hides() {
		return false, nil
	}
	shown := false
	err = t.eachVerdict(n, func(_ slot, _ string, v rules.Verdict) error {
		hidden, shown = hidden || v.Hidden, shown || !v.Hidden
		return nil
	})
	return hidden && !shown, err
}

// checkShown returns ESTALE for a hidden or private node, since numbers can be guessed.
func (t tree) checkShown(c *vfs.Caller, n *inode) error {
	if n.is(flagPrivate) && !c.Private {
		return syscall.ESTALE
	}
	hidden, err := t.hidden(n)
	if hidden {
		return syscall.ESTALE
	}
	return err
}

// getShown is get for a caller.
func (t tree) getShown(c *vfs.Caller, n *inode, ino vfs.Ino) error {
	if err := t.get(n, ino); err != nil {
		return err
	}
	return t.checkShown(c, n)
}

// shownFolder is a folder as a caller sees it.
type shownFolder struct {
	folder
	cursor rules.Cursor
}

// openShown is open for a caller.
func (t tree) openShown(c *vfs.Caller, dir *shownFolder, ino vfs.Ino) error {
	err := t.open(&dir.folder, ino)
	if err != nil && !isErrno(err, syscall.ENOTDIR) {
		return err
	}
	if err := t.checkShown(c, &dir.inode); err != nil {
		return err
	}
	if err == nil && t.rules != nil {
		dir.cursor, err = t.cursorAt(ino)
	}
	return err
}

func (f *shownFolder) verdict(name string, typ vfs.Mode) rules.Verdict {
	return f.cursor.Child(name).Verdict(typ.IsDir())
}

func (f *shownFolder) shows(e dirent) bool {
	return e.ino != 0 && (f.cursor.Free() || !f.verdict(e.name, e.typ).Hidden)
}

// checkRule judges a write at a name in dir that leaves size bytes there.
func (t tree) checkRule(dir vfs.Ino, name string, v rules.Verdict, size uint64) error {
	rule, refusal := v.Rule, syscall.EACCES
	switch {
	case frozenBy(v):
	case v.MaxSize > 0 && size > uint64(v.MaxSize):
		rule, refusal = v.SizeRule, syscall.EFBIG
	default:
		return nil
	}
	path, err := t.pathAt(dir, name)
	if err != nil {
		return err
	}
	if v.Hidden {
		path = "(hidden)"
	}
	t.log.Warn("a rule refused a write", "path", path, "rule", rule)
	return refusal
}

// checkName judges adding, replacing or removing a name.
func (t tree) checkName(dir *shownFolder, name string, typ vfs.Mode, size uint64) error {
	if !typ.IsRegular() {
		size = 0
	}
	return t.checkRule(dir.Ino, name, dir.verdict(name, typ), size)
}

// checkChange judges a change to a node. size is its new size if it is being written to, and else zero.
func (t tree) checkChange(n *inode, size uint64) error {
	return t.eachVerdict(n, func(at slot, name string, v rules.Verdict) error {
		return t.checkRule(at.dir, name, v, size)
	})
}

// checkMove judges all that a directory takes along when it moves between two cursors.
func (t tree) checkMove(ino vfs.Ino, from, to rules.Cursor) error {
	if from.Free() && to.Free() {
		return nil
	}
	var dir folder
	if err := t.open(&dir, ino); err != nil {
		return err
	}
	for _, e := range t.all(&dir) {
		from, to := from.Child(e.name), to.Child(e.name)
		before, after := from.Verdict(e.typ.IsDir()), to.Verdict(e.typ.IsDir())
		var n inode
		var err error
		if e.typ.IsRegular() && after.MaxSize != before.MaxSize {
			err = t.child(&n, &dir, e)
		}
		if err == nil {
			err = t.checkRule(ino, e.name, before, 0)
		}
		if err == nil {
			err = t.checkRule(ino, e.name, after, n.Size)
		}
		if err == nil && e.typ.IsDir() {
			err = t.checkMove(e.ino, from, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
