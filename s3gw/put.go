package s3gw

import (
	"net/http"

	"github.com/wsfsd/wsfsd/vfs"
)

const maxObjectSize = 5 << 40

var errDirWithContent = errInvalidArgument.because("A key that ends in a slash is a directory, and cannot have content.")

func (r *request) putObject() error {
	fields, err := r.requestFields()
	if err != nil {
		return err
	}
	d, err := r.newDraft()
	if err != nil {
		return err
	}
	defer d.release()
	p, err := r.openPayload(maxObjectSize)
	if err != nil {
		return err
	}
	got, err := r.receiveDraft(p, d, fields)
	if err != nil {
		return err
	}
	if isDirKey(r.key) {
		err = r.putMarker(fields)
	} else {
		err = d.publish(r.key, r.conditions())
	}
	if err != nil {
		return err
	}
	r.setETag(got.digest)
	r.setChecksum(got.checksum)
	return r.acknowledge(http.StatusOK)
}

// receiveDraft stores the payload in d, checks it and seals it.
func (r *request) receiveDraft(p *payload, d *draft, fields []field) (received, error) {
	if p.size >= blockSize {
		space, err := r.bucket.fs.StatFS(r.bucket.caller)
		if err != nil {
			return received{}, err
		}
		if uint64(p.size) > space.FreeBytes {
			return received{}, errQuota.because("The session's quota, or the server's disk, does not have room for this.")
		}
	}
	sink := d.write
	if isDirKey(r.key) {
		sink = func([]byte) error { return errDirWithContent }
	}
	first := r.gateway.blocks.Get().(*block)
	defer r.gateway.blocks.Put(first)
	got, err := p.receive(first, sink)
	switch {
	case err != nil:
		return got, err
	case isDirKey(r.key) && len(got.whole) > 0:
		return got, errDirWithContent
	case isDirKey(r.key):
		return got, nil
	}
	set, fields := stamp(fields, r.gateway.now())
	return got, d.seal(got.whole, got.digest, metadata{fields: fields, checksum: got.checksum}, set)
}

// putMarker makes the directory at the request's key an object.
func (r *request) putMarker(fields []field) error {
	b, c := r.bucket, r.conditions()
	meta := metadata{fields: fields}
	xattrs := []vfs.Xattr{{Name: roleXattr, Value: roleMarker}, meta.xattr(dirObject(&vfs.Attr{}).Digest)}
	return b.atKey(r.key, func(p *place) error { return b.checkWrite(p, r.key, c) }, func(p *place) error {
		if p.node.Ino == 0 {
			initial := xattrs
			if len(fields) == 0 {
				initial = xattrs[:1]
			}
			_, err := b.mkdir(p.dir, p.name, initial...)
			return err
		}
		for _, x := range xattrs {
			if err := b.setXattr(p.node.Ino, x); err != nil {
				return err
			}
		}
		// A directory that was pruned just before still takes attributes.
		now, err := b.fs.GetAttr(b.caller, p.node.Ino)
		if err == nil && now.Nlink == 0 {
			return vfs.ErrChanged
		}
		return err
	})
}
