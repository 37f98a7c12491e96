package s3gw

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

// An upload in progress is the directory uploadsDir/ID under vfs.Private, with
// a file for each part. It exists for as long as that directory has uploadXattr,
// so removing the attribute ends it in one step.
const (
	uploadsDir  = "s3-uploads"
	uploadXattr = "user.wsfsd.s3.upload"
)

const (
	maxUploads  = 10000
	maxParts    = 10000
	minPartSize = 5 << 20
	maxPartSize = 5 << 30
	// uploadLifetime counts from the last part.
	uploadLifetime = 7 * 24 * time.Hour
	uploadIDLength = 32
)

// uploadSettings is what CreateMultipartUpload fixes.
type uploadSettings struct {
	key       string
	initiated vfs.Time
	algorithm algorithm
	composite bool
	fields    []field
}

func (s *uploadSettings) encode() string {
	w := newRecord()
	w.String(s.key)
	w.Uint(uint64(s.initiated))
	w.Uint(uint64(s.algorithm))
	w.flag(s.composite)
	w.fields(s.fields)
	return string(w.Buf)
}

func decodeUploadSettings(stored string) (uploadSettings, bool) {
	r := openRecord(stored)
	s := uploadSettings{r.String(), vfs.Time(r.Uint()), r.algorithm(), r.flag(), r.fields()}
	return s, r.ok() && checkKey(s.key) == nil
}

type upload struct {
	uploadSettings
	bucket      bucket
	id          string
	parent, dir vfs.Ino
}

func (b bucket) createUpload(s uploadSettings) (id string, err error) {
	// Identifiers sort by age, which is the order in which one key's uploads are listed.
	var raw [uploadIDLength / 2]byte
	binary.BigEndian.PutUint64(raw[:], uint64(s.initiated))
	rand.Read(raw[8:])
	id = hex.EncodeToString(raw[:])
	return id, retry(func() error {
		parent, err := b.lookup(vfs.Private, uploadsDir)
		if errors.Is(err, syscall.ENOENT) {
			parent.Ino, err = b.mkdir(vfs.Private, uploadsDir)
		}
		if err != nil {
			return err
		}
		if parent.Nlink >= 2+maxUploads {
			return errTooManyUploads
		}
		_, err = b.mkdir(parent.Ino, id, vfs.Xattr{Name: uploadXattr, Value: s.encode()})
		return err
	})
}

// load reads the settings, and fails with errNoSuchUpload if the upload has ended.
func (u *upload) load() error {
	stored, err := u.bucket.xattr(u.dir, uploadXattr)
	if err != nil && !absent(err) {
		return err
	}
	var ok bool
	if u.uploadSettings, ok = decodeUploadSettings(stored); !ok {
		return errNoSuchUpload
	}
	return nil
}

// openUpload returns the upload that the request names.
func (r *request) openUpload() (*upload, error) {
	b, id := r.bucket, r.query.get("uploadId")
	if len(id) != uploadIDLength || strings.Trim(id, "0123456789abcdef") != "" {
		return nil, errNoSuchUpload
	}
	var dir vfs.Attr
	parent, err := b.lookup(vfs.Private, uploadsDir)
	if err == nil {
		dir, err = b.lookup(parent.Ino, id)
	}
	if absent(err) {
		return nil, errNoSuchUpload
	} else if err != nil {
		return nil, err
	}
	u := &upload{bucket: b, id: id, parent: parent.Ino, dir: dir.Ino}
	if err := u.load(); err != nil {
		return nil, err
	}
	if u.key != r.key {
		return nil, errNoSuchUpload
	}
	return u, nil
}

// eachUpload visits the directory of every upload, not yet loaded, with the time of its last part.
func (b bucket) eachUpload(visit func(u *upload, active vfs.Time) error) error {
	parent, err := b.lookup(vfs.Private, uploadsDir)
	if errors.Is(err, syscall.ENOENT) {
		return nil
	} else if err != nil {
		return err
	}
	for e, err := range b.entries(parent.Ino, vfs.WithAttrs) {
		if err == nil {
			err = visit(&upload{bucket: b, id: e.Name, parent: parent.Ino, dir: e.Attr.Ino}, e.Attr.Mtime)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// partName sorts as the number does.
func partName(number int) string { return fmt.Sprintf("%05d", number) }

// addPart names a sealed draft as a part, in place of any with that number.
func (u *upload) addPart(number int, d *draft) error {
	b, name := u.bucket, partName(number)
	return retry(func() error {
		if err := u.load(); err != nil {
			return err
		}
		old, err := b.lookup(u.dir, name)
		if err == nil || errors.Is(err, syscall.ENOENT) {
			_, _, err = b.fs.Link(b.caller, d.node.Ino, u.dir, name, vfs.Version{Ino: old.Ino})
		}
		return err
	})
}

// remove ends the upload, and frees its parts.
func (u *upload) remove() error {
	b := u.bucket
	err := b.setXattr(u.dir, vfs.Xattr{Name: uploadXattr})
	// A part that was being added just then can still appear.
	for again := err == nil; again; again = errors.Is(err, syscall.ENOTEMPTY) {
		if err = u.removeParts(); err == nil {
			_, err = b.fs.Remove(b.caller, u.parent, u.id, vfs.Rmdir, vfs.Version{})
		}
	}
	if absent(err) {
		return nil
	}
	return err
}

func (u *upload) removeParts() error {
	b := u.bucket
	for e, err := range b.entries(u.dir, vfs.NamesOnly) {
		if err == nil {
			_, err = b.fs.Remove(b.caller, u.dir, e.Name, vfs.Unlink, vfs.Version{})
		}
		if err != nil && !errors.Is(err, syscall.ENOENT) {
			return err
		}
	}
	return nil
}

// ExpireUploads aborts the uploads of e that have had no part for a week, and
// frees what a crash left of those that had ended.
func (g *Gateway) ExpireUploads(e *vfs.Export) error {
	if vfs.IsReadOnly(e.FS) {
		return nil
	}
	b, oldest := newBucket(e), vfs.TimeOf(g.now().Add(-uploadLifetime))
	err := b.eachUpload(func(u *upload, active vfs.Time) error {
		err := u.load()
		if errors.Is(err, errNoSuchUpload) || err == nil && active < oldest {
			return u.remove()
		}
		return err
	})
	if err != nil && !b.withdrawn() {
		return fmt.Errorf("expire the uploads of %s: %w", e.Name, err)
	}
	return nil
}
