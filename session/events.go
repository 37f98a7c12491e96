package session

import (
	"cmp"
	"errors"
	"slices"
	"syscall"

	"github.com/wsfsd/wsfsd/internal/cowtree"
	"github.com/wsfsd/wsfsd/vfs"
)

// differ works out the events between two states, at a cost that follows their difference.
type differ struct {
	then, now      tree
	removed, added map[string]vfs.Ino // by path
	events         []Event
	err            error
}

func (o *origin) events(from, to *mark) ([]Event, error) {
	d := &differ{then: tree{&from.state, o, true}, now: tree{&to.state, o, true}, removed: map[string]vfs.Ino{}, added: map[string]vfs.Ino{}}
	cowtree.Diff(&from.state.entries, &to.state.entries, d.slot)
	cowtree.Diff(&from.state.nodes, &to.state.nodes, d.node)
	d.pairNames()

	order := []Op{OpRemove, OpRename, OpCreate, OpWrite, OpAttrib}
	slices.SortFunc(d.events, func(a, b Event) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Op), slices.Index(order, b.Op)), cmp.Compare(a.Path, b.Path))
	})
	for i := range d.events {
		d.events[i].Cursor = from.cursor
	}
	if n := len(d.events); n > 0 {
		d.events[n-1].Cursor = to.cursor
	}
	return d.events, d.err
}

func (d *differ) check(err error) bool {
	if !isErrno(err, syscall.ESTALE) {
		d.err = errors.Join(d.err, err)
	}
	return err == nil
}

func (d *differ) slot(at slot, then, now *entry) {
	d.note(d.then, at, then, d.removed)
	d.note(d.now, at, now, d.added)
}

// note records the path that a slot has in t, if any.
func (d *differ) note(t tree, at slot, stored *entry, paths map[string]vfs.Ino) {
	if stored == nil {
		var dir folder
		if at.dir >= firstNewIno || !d.check(t.open(&dir, at.dir)) || int(at.cookie-vfs.FirstCookie) >= len(dir.originals()) {
			return
		}
		e := dir.original(int(at.cookie - vfs.FirstCookie))
		stored = &e.entry
	}
	if stored.ino == 0 {
		return
	}
	if path, err := t.pathAt(at.dir, stored.name); d.check(err) && d.shown(path, stored.typ) {
		paths[path] = stored.ino
	}
}

func (d *differ) shown(path string, typ vfs.Mode) bool {
	return path != "" && !d.now.rules.At(path).Verdict(typ.IsDir()).Hidden
}

func (d *differ) node(key inoKey, _, now *node) {
	var then inode
	if now == nil || now.Nlink == 0 || !d.check(d.then.get(&then, vfs.Ino(key))) {
		return
	}
	op := OpAttrib
	switch isDir := now.Mode.IsDir(); {
	case !isDir && (now.stamp != then.stamp || now.Size != then.Size):
		op = OpWrite
	case now.Mode == then.Mode && now.Owner == then.Owner && (isDir || now.Mtime == then.Mtime):
		return
	}
	paths, err := d.now.paths(now.Ino)
	d.check(err)
	for _, path := range paths {
		if d.shown(path, now.Mode) {
			d.events = append(d.events, Event{Op: op, Path: path})
		}
	}
}

// pairNames turns the names that came and went into events.
func (d *differ) pairNames() {
	wasAt := map[vfs.Ino]string{}
	for path, ino := range d.removed {
		if d.added[path] == ino {
			delete(d.added, path)
			delete(d.removed, path)
		} else {
			wasAt[ino] = path
		}
	}
	moved := map[string]bool{}
	for path, ino := range d.added {
		if from, ok := wasAt[ino]; ok {
			d.events, moved[from] = append(d.events, Event{Op: OpRename, Path: path, From: from}), true
			delete(wasAt, ino)
			delete(d.added, path)
			if _, replaced := d.removed[path]; replaced {
				moved[path] = true
			}
		}
	}
	for path := range d.added {
		op := OpCreate
		if _, replaced := d.removed[path]; replaced && !moved[path] {
			op, moved[path] = OpWrite, true
		}
		d.events = append(d.events, Event{Op: op, Path: path})
	}
	for path := range d.removed {
		if !moved[path] {
			d.events = append(d.events, Event{Op: OpRemove, Path: path})
		}
	}
}
