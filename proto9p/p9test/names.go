package p9test

import (
	"cmp"
	"syscall"

	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
)

const (
	// listBytes is the count of a Treaddir: small, so that listings take several.
	listBytes    = 600
	longestEntry = 24 + vfs.MaxName
)

// Lookup implements vfs.FS.
func (f *FS) Lookup(c *vfs.Caller, dir vfs.Ino, name string) (found, _ vfs.Attr, err error) {
	err = f.with(c, dir, func(msg.Fid) error {
		found, err = f.lookupLocked(dir, name)
		return err
	})
	return found, vfs.Attr{}, err
}

// ReadDir implements vfs.FS.
func (f *FS) ReadDir(c *vfs.Caller, dir vfs.Ino, after vfs.Cookie, detail vfs.Detail, out []vfs.Entry) (page vfs.Page, err error) {
	err = f.with(c, dir, func(id msg.Fid) error {
		err := f.openLocked(id, msg.OpenDirectory, func(open msg.Fid) (err error) {
			page, err = f.listLocked(open, after, out)
			return err
		})
		for i, e := range out[:page.Len] {
			switch {
			case err != nil:
			case detail == vfs.WithAttrs:
				out[i].Attr, err = f.lookupLocked(dir, e.Name)
			case f.nodes[e.Attr.Ino] == nil:
				err = f.learnLocked(dir, e.Name)
			}
		}
		return err
	})
	return page, err
}

func (f *FS) listLocked(id msg.Fid, after vfs.Cookie, out []vfs.Entry) (page vfs.Page, err error) {
	for page.Len < len(out) && !page.End {
		r, err := f.client.Call(msg.Treaddir, f.client.Body().Fid(id).U64(uint64(after)).U32(listBytes))
		if err != nil {
			return page, err
		}
		// The server fills each reply, so a short listing takes one request, and is atomic.
		roomLeft := listBytes - r.U32()
		for len(r.Rest) > 0 && page.Len < len(out) {
			qid, cookie, kind, name := r.QID(), vfs.Cookie(r.U64()), vfs.Mode(r.U8())<<12, string(r.Text())
			if after = cookie; !vfs.IsDots(name) {
				out[page.Len] = vfs.Entry{Name: name, Cookie: cookie, Attr: vfs.Attr{Ino: vfs.Ino(qid.Path), Mode: kind}}
				page.Len++
			}
		}
		page.End = roomLeft >= longestEntry && len(r.Rest) == 0
	}
	return page, nil
}

// Create implements vfs.FS.
func (f *FS) Create(c *vfs.Caller, dir vfs.Ino, name string, n vfs.NewNode) (made vfs.Created, err error) {
	if n.How > vfs.Reuse || n.Set.Fields != 0 || len(n.Xattrs) > 0 || len(n.Data) > 0 && !n.Mode.IsSymlink() {
		return made, syscall.EOPNOTSUPP
	}
	err = f.with(c, dir, func(id msg.Fid) error {
		if made.Node.Ino, err = f.createLocked(id, name, &n, c.GID); err != nil {
			return err
		}
		return f.learnLocked(dir, name)
	})
	return made, err
}

func (f *FS) createLocked(dir msg.Fid, name string, n *vfs.NewNode, gid uint32) (vfs.Ino, error) {
	call := func(kind msg.Type, body msg.Encoder) (vfs.Ino, error) {
		r, err := f.client.Call(kind, body)
		return vfs.Ino(r.QID().Path), err
	}
	mode := uint32(n.Mode)
	if n.Mode.IsRegular() {
		id, err := f.client.Walk(dir)
		if err != nil {
			return 0, err
		}
		flags := p9.ReadWrite
		if n.How == vfs.Fail {
			flags |= msg.OpenExclusive
		}
		ino, err := call(msg.Tlcreate, f.client.Body().Fid(id).Text(name).U32(uint32(flags)).U32(mode).U32(gid))
		return ino, cmp.Or(err, f.client.Clunk(id))
	}
	body := f.client.Body().Fid(dir).Text(name)
	switch n.Mode.Type() {
	case vfs.TypeDir:
		return call(msg.Tmkdir, body.U32(mode).U32(gid))
	case vfs.TypeSymlink:
		return call(msg.Tsymlink, body.Text(string(n.Data)).U32(gid))
	}
	return call(msg.Tmknod, body.U32(mode).U32(n.Device.Major).U32(n.Device.Minor).U32(gid))
}

// Link implements vfs.FS.
func (f *FS) Link(c *vfs.Caller, ino, dir vfs.Ino, name string, replace vfs.Version) (vfs.Attr, vfs.Change, error) {
	if replace != (vfs.Version{}) {
		return vfs.Attr{}, vfs.Change{}, syscall.EOPNOTSUPP
	}
	return vfs.Attr{}, vfs.Change{}, f.with(c, dir, func(dirID msg.Fid) error {
		id, err := f.fidLocked(c, ino)
		if err != nil {
			return err
		}
		return f.client.Do(msg.Tlink, f.client.Body().Fid(dirID).Fid(id).Text(name))
	})
}

// Remove implements vfs.FS.
func (f *FS) Remove(c *vfs.Caller, dir vfs.Ino, name string, kind vfs.Removal, only vfs.Version) (vfs.Change, error) {
	if only != (vfs.Version{}) {
		return vfs.Change{}, syscall.EOPNOTSUPP
	}
	var flags uint32
	if kind == vfs.Rmdir {
		flags = msg.RemoveDir
	}
	return vfs.Change{}, f.with(c, dir, func(id msg.Fid) error {
		return f.client.Do(msg.Tunlinkat, f.client.Body().Fid(id).Text(name).U32(flags))
	})
}

// Rename implements vfs.FS.
func (f *FS) Rename(c *vfs.Caller, fromDir vfs.Ino, fromName string, toDir vfs.Ino, toName string) (_, _ vfs.Change, err error) {
	return vfs.Change{}, vfs.Change{}, f.with(c, fromDir, func(from msg.Fid) error {
		to, err := f.fidLocked(c, toDir)
		if err != nil {
			return err
		}
		return f.client.Do(msg.Trenameat, f.client.Body().Fid(from).Text(fromName).Fid(to).Text(toName))
	})
}
