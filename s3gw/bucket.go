package s3gw

import (
	"crypto/md5"
	"errors"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/wsfsd/wsfsd/vfs"
)

// maxKey is PATH_MAX and not S3's 1024, so that a tree's files are in reach.
const maxKey = 4096

// bucket is an export, addressed by key.
type bucket struct {
	fs     vfs.FS
	caller *vfs.Caller
	export *vfs.Export
}

func newBucket(e *vfs.Export) bucket {
	return bucket{fs: e.FS, caller: &vfs.Caller{Owner: e.Owner, Trusted: true, Private: true}, export: e}
}

func (b bucket) withdrawn() bool {
	_, err := b.fs.GetAttr(b.caller, vfs.Root)
	return errors.Is(err, syscall.ESTALE)
}

func (b bucket) sync() error { return b.fs.Sync(b.caller) }

func (b bucket) lookup(dir vfs.Ino, name string) (vfs.Attr, error) {
	node, _, err := b.fs.Lookup(b.caller, dir, name)
	return node, err
}

// xattr returns one extended attribute, or "".
func (b bucket) xattr(ino vfs.Ino, name string) (string, error) {
	all, err := b.fs.Xattrs(b.caller, ino, nil)
	for _, x := range all {
		if x.Name == name {
			return x.Value, nil
		}
	}
	return "", err
}

// setXattr sets an extended attribute, or removes it if its value is "".
func (b bucket) setXattr(ino vfs.Ino, x vfs.Xattr) error {
	how := vfs.XattrSet
	if x.Value == "" {
		how = vfs.XattrRemove
	}
	if _, err := b.fs.SetXattr(b.caller, ino, x, how); !errors.Is(err, syscall.ENODATA) {
		return err
	}
	return nil
}

// checkKey refuses a key that is not exactly one path. Cleaning it instead
// would store the object under another name.
func checkKey(key string) error {
	if len(key) > maxKey {
		return errKeyTooLong
	}
	if !utf8.ValidString(key) {
		return errInvalidArgument.because("A key must be valid UTF-8.")
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(key, "/"), "/") {
		if len(name) > vfs.MaxName {
			return errKeyTooLong
		}
		if vfs.CheckName(name) != nil || vfs.IsDots(name) {
			return errInvalidArgument.because(`A key is a path: it cannot hold a NUL, or have a segment that is empty, "." or "..".`)
		}
	}
	return nil
}

func isDirKey(key string) bool { return strings.HasSuffix(key, "/") }

// place is how far a key leads into the tree.
type place struct {
	dir     vfs.Ino  // the deepest directory on the way that exists
	missing string   // the directories still to come, each with its slash
	name    string   // the last segment
	node    vfs.Attr // what has that name; zero if nothing does
	blocked bool     // the first of missing is there, and is not a directory
}

// locate follows a valid key. It never follows a symlink.
func (b bucket) locate(key string) (place, error) {
	key = strings.TrimSuffix(key, "/")
	split := strings.LastIndexByte(key, '/') + 1
	p := place{dir: vfs.Root, missing: key[:split], name: key[split:]}
	for {
		name, rest, more := strings.Cut(p.missing, "/")
		if !more {
			name = p.name
		}
		node, err := b.lookup(p.dir, name)
		switch {
		case errors.Is(err, syscall.ENOENT):
			return p, nil
		case err != nil, !more:
			p.node = node
			return p, err
		case !node.Mode.IsDir():
			p.blocked = true
			return p, nil
		}
		p.dir, p.missing = node.Ino, rest
	}
}

// objectAt returns the object that a key names at its place, or nil.
func (b bucket) objectAt(p *place, key string) (*vfs.Attr, error) {
	if !isDirKey(key) && p.node.Mode.IsRegular() {
		return &p.node, nil
	}
	if isDirKey(key) && p.node.Mode.IsDir() {
		if ok, err := b.isDirObject(p.node.Ino, len(key)); ok || err != nil {
			return dirObject(&p.node), err
		}
	}
	return nil, nil
}

// dirObject returns a directory's attributes as those of an empty object.
func dirObject(dir *vfs.Attr) *vfs.Attr {
	a := *dir
	a.Size, a.Digest = 0, vfs.Digest{Sum: md5.Sum(nil)}
	return &a
}

// object is a file or a directory, with its metadata.
type object struct {
	vfs.Attr
	meta metadata
}

// find returns the object at a valid key. The caller repeats it after a race.
func (b bucket) find(key string) (object, error) {
	p, err := b.locate(key)
	if err != nil {
		return object{}, err
	}
	a, err := b.objectAt(&p, key)
	if err != nil {
		return object{}, err
	}
	if a == nil {
		return object{}, errNoSuchKey
	}
	meta, err := b.metadataOf(a)
	return object{*a, meta}, err
}

// findSettled is find, repeated after races.
func (b bucket) findSettled(key string) (o object, err error) {
	err = retry(func() error {
		o, err = b.find(key)
		return err
	})
	return o, err
}
