package s3gw

import "github.com/wsfsd/wsfsd/vfs"

// draft is a file that is being written and has no name yet. If it never gets
// one, it is gone once it is released.
type draft struct {
	bucket bucket
	dir    vfs.Ino  // gives the file its group
	node   vfs.Attr // zero until the file exists
	// replaces is set if the key named a file when the request began.
	replaces bool
}

func (d *draft) release() {
	if d.node.Ino != 0 {
		d.bucket.fs.Release(d.node.Ino)
		d.node = vfs.Attr{}
	}
}

// ensure makes the file, unless it exists.
func (d *draft) ensure(n vfs.NewNode) error {
	if d.node.Ino != 0 {
		return nil
	}
	n.How, n.Mode = vfs.Nameless, fileMode
	made, err := d.bucket.fs.Create(d.bucket.caller, d.dir, "", n)
	if absent(err) {
		// The directory was pruned while the body arrived.
		made, err = d.bucket.fs.Create(d.bucket.caller, vfs.Root, "", n)
	}
	d.node = made.Node
	return err
}

func (d *draft) write(data []byte) error {
	if d.node.Ino == 0 {
		return d.ensure(vfs.NewNode{Data: data})
	}
	_, err := d.bucket.fs.Write(d.bucket.caller, d.node.Ino, vfs.Append, data)
	return err
}

// clone appends a range of src, sharing its bytes.
func (d *draft) clone(src *vfs.Attr, r byteRange) error {
	if err := d.ensure(vfs.NewNode{}); err != nil || r.length == 0 {
		return err
	}
	b := d.bucket
	if _, err := b.fs.Clone(b.caller, d.node.Ino, src.Ino, r.off, r.length); err != nil {
		return err
	}
	now, err := b.fs.GetAttr(b.caller, src.Ino)
	if err == nil && now.Digest != src.Digest {
		return vfs.ErrChanged
	}
	return err
}

// seal gives the file its digest, times and metadata. If nothing was written,
// whole is its content, and this is the only call that the file needs.
func (d *draft) seal(whole []byte, digest vfs.Digest, meta metadata, set vfs.SetAttr) error {
	set.Fields, set.Digest = set.Fields|vfs.FieldDigest, digest
	x := meta.xattr(digest)
	if d.node.Ino == 0 {
		n := vfs.NewNode{Data: whole, Set: set}
		if x.Value != "" {
			n.Xattrs = []vfs.Xattr{x}
		}
		return d.ensure(n)
	}
	if x.Value != "" {
		if err := d.bucket.setXattr(d.node.Ino, x); err != nil {
			return err
		}
	}
	return d.setAttr(set)
}

func (d *draft) setAttr(set vfs.SetAttr) error {
	change, err := d.bucket.fs.SetAttr(d.bucket.caller, d.node.Ino, set)
	if err == nil {
		d.node = change.After
	}
	return err
}

// publish names the file by a key, in one step with checking the conditions.
func (d *draft) publish(key string, c conditions) error {
	b := d.bucket
	return b.atKey(key, func(p *place) error { return b.checkWrite(p, key, c) }, func(p *place) error {
		var replace vfs.Version
		if old := &p.node; old.Ino != 0 {
			replace = c.version(old)
			if err := d.inherit(old); err != nil {
				return err
			}
		}
		_, _, err := b.fs.Link(b.caller, d.node.Ino, p.dir, p.name, replace)
		return err
	})
}

// inherit takes the mode and the owner of the file that is being replaced. As
// with any write, setuid and setgid are lost.
func (d *draft) inherit(old *vfs.Attr) error {
	mode := old.Mode &^ (vfs.SetUID | vfs.SetGID)
	if mode == d.node.Mode && old.Owner == d.node.Owner {
		return nil
	}
	return d.setAttr(vfs.SetAttr{Fields: vfs.FieldMode | vfs.FieldUID | vfs.FieldGID, Mode: mode, Owner: old.Owner})
}

// checkWrite reports why a key could not be written at its place.
func (b bucket) checkWrite(p *place, key string, c conditions) error {
	switch mode := p.node.Mode; {
	case p.blocked, isDirKey(key) && mode != 0 && !mode.IsDir():
		return errParentIsFile
	case !isDirKey(key) && mode != 0 && !mode.IsRegular():
		return errKeyConflict
	}
	old, err := b.objectAt(p, key)
	if err != nil {
		return err
	}
	return c.checkWrite(old)
}

// newDraft begins a write to the request's key. It refuses at once one that
// could not be published as things stand.
func (r *request) newDraft() (*draft, error) {
	d := &draft{bucket: r.bucket}
	return d, retry(func() error {
		p, err := r.bucket.locate(r.key)
		if err != nil {
			return err
		}
		d.dir, d.replaces = p.dir, p.node.Ino != 0
		return r.bucket.checkWrite(&p, r.key, r.conditions())
	})
}
