package p9test

import (
	"cmp"
	"syscall"

	"github.com/hugelgupf/p9/p9"

	"github.com/wsfsd/wsfsd/proto9p/internal/msg"
	"github.com/wsfsd/wsfsd/vfs"
)

// listBytes is the count of a Treaddir: small, so that listings take several.
const listBytes = 600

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
			if err == nil && (detail == vfs.WithAttrs || f.nodes[e.Attr.Ino] == nil) {
				out[i].Attr, err = f.lookupLocked(dir, e.Name)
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
		page.End = r.U32() == 0
		for len(r.Rest) > 0 && page.Len < len(out) {
			qid, cookie, kind, name := r.QID(), vfs.Cookie(r.U64()), vfs.Mode(r.U8())<<12, string(r.Text())
			if after = cookie; !vfs.IsDots(name) {
				out[page.Len] = vfs.Entry{Name: name, Cookie: cookie, Attr: vfs.Attr{Ino: vfs.Ino(qid.Path), Mode: kind}}
				page.Len++
			}
		}
	}
	return page, nil
}

// Create implements vfs.FS.
func (f *FS) Create(c *vfs.Caller, dir vfs.Ino, name string, n vfs.NewNode) (made vfs.Created, err error) {
	if n.How > vfs.Reuse || n.Set.Fields != 0 || len(n.Xattrs) > 0 || len(n.Data) > 0 && !n.Mode.IsSymlink() {
		return made, syscall.EOPNOTSUPP
	}
	err = f.with(c, dir, func(id msg.Fid) error {
		if err := f.createLocked(id, name, &n, c.GID); err != nil {
			return err
		}
		made.Node, err = f.lookupLocked(dir, name)
		return err
	})
	return made, err
}

func (f *FS) createLocked(dir msg.Fid, name string, n *vfs.NewNode, gid uint32) error {
	mode := uint32(n.Mode)
	if n.Mode.IsRegular() {
		id, err := f.client.Walk(dir)
		if err != nil {
			return err
		}
		flags := p9.ReadWrite
		if n.How == vfs.Fail {
			flags |= msg.OpenExclusive
		}
		err = f.client.Do(msg.Tlcreate, f.client.Body().Fid(id).Text(name).U32(uint32(flags)).U32(mode).U32(gid))
		return cmp.Or(err, f.client.Clunk(id))
	}
	body := f.client.Body().Fid(dir).Text(name)
	switch n.Mode.Type() {
	case vfs.TypeDir:
		return f.client.Do(msg.Tmkdir, body.U32(mode).U32(gid))
	case vfs.TypeSymlink:
		return f.client.Do(msg.Tsymlink, body.Text(string(n.Data)).U32(gid))
	}
	return f.client.Do(msg.Tmknod, body.U32(mode).U32(n.Device.Major).U32(n.Device.Minor).U32(gid))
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
