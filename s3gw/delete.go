package s3gw

import (
	"errors"
	"net/http"
	"strings"
	"syscall"

	"github.com/wsfsd/wsfsd/vfs"
)

// remove deletes the object at a valid key. As in S3, it succeeds if there is none.
func (b bucket) remove(key string, c conditions) error {
	return retry(func() error {
		p, err := b.locate(key)
		if err != nil {
			return err
		}
		old, err := b.objectAt(&p, key)
		if old == nil || err != nil {
			return err
		}
		if err := c.checkWrite(old); err != nil {
			return err
		}
		_, err = b.fs.Remove(b.caller, p.dir, p.name, vfs.Removal(isDirKey(key)), c.version(old))
		if errors.Is(err, syscall.ENOTEMPTY) {
			return b.unmark(old.Ino, key)
		}
		if err == nil {
			b.prune(p.dir, strings.TrimSuffix(strings.TrimSuffix(key, "/"), p.name))
		}
		return err
	})
}

// unmark deletes the key of a directory that has children. They stay, and now imply it.
func (b bucket) unmark(dir vfs.Ino, key string) error {
	if role, err := b.xattr(dir, roleXattr); role != roleMarker {
		return err
	}
	for _, x := range []vfs.Xattr{{Name: roleXattr, Value: roleImplied}, {Name: metadataXattr}} {
		if err := b.setXattr(dir, x); err != nil {
			return err
		}
	}
	b.prune(dir, key) // the last child may have gone meanwhile
	return nil
}

func (r *request) deleteObject() error {
	if err := r.bucket.remove(r.key, r.conditions()); err != nil {
		return err
	}
	return r.acknowledge(http.StatusNoContent)
}

type deleteRequest struct {
	Quiet   bool
	Objects []deleteEntry `xml:"Object"`
}

type deleteEntry struct {
	Key, ETag              string
	VersionID              string `xml:"VersionId"`
	Size, LastModifiedTime string
}

func (r *request) deleteObjects() error {
	doc, err := readXML[deleteRequest](r)
	if err != nil {
		return err
	}
	if len(doc.Objects) == 0 || len(doc.Objects) > maxPage {
		return errMalformedXML.because("DeleteObjects takes 1 to 1000 keys.")
	}
	d := r.result("DeleteResult")
	for _, o := range doc.Objects {
		err := r.deleteEntry(o)
		if err == nil && doc.Quiet {
			continue
		}
		outcome := "Deleted"
		if err != nil {
			outcome = "Error"
		}
		d.open(outcome)
		d.text("Key", o.Key)
		if o.VersionID != "" {
			d.text("VersionId", o.VersionID)
		}
		if err != nil {
			e := r.translate(err)
			d.text("Code", e.code)
			d.text("Message", e.message)
		}
		d.close(outcome)
	}
	return r.reply(d)
}

func (r *request) deleteEntry(o deleteEntry) error {
	if o.Size != "" || o.LastModifiedTime != "" {
		return errNotImplemented.because("The only condition of a delete is its ETag.")
	}
	if err := errors.Join(checkKey(o.Key), checkVersion(o.VersionID)); err != nil {
		return err
	}
	return r.bucket.remove(o.Key, conditions{match: o.ETag})
}
