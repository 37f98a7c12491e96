package s3gw

import (
	"bytes"
	"errors"
	"strings"

	"github.com/wsfsd/wsfsd/vfs"
)

// batch is a pooled buffer for List.
type batch [128]vfs.Entry

// deepKey is the length past which a directory gets a small buffer, since a walk holds one for each level.
const deepKey = 256

// pastAll, after a prefix, sorts above every key with that prefix: UTF-8 has no such byte.
const pastAll = "\xff"

// errWalkDone ends a walk that has all it needs.
var errWalkDone = errors.New("the walk is done")

// span is the keys that a listing covers.
type span struct {
	prefix, delimiter string
	after             string // only keys and common prefixes above this
	limit             int
}

// commonPrefix returns the length of the common prefix that stands for a key
// with the span's prefix, or 0 if the key stands for itself.
func (s *span) commonPrefix(key []byte) int {
	if s.delimiter == "" {
		return 0
	}
	i := bytes.Index(key[len(s.prefix):], []byte(s.delimiter))
	if i < 0 {
		return 0
	}
	return len(s.prefix) + i + len(s.delimiter)
}

// lowest returns the lowest key that the span can hold.
func (s *span) lowest() string {
	after := s.after
	if after == "" || after < s.prefix {
		return s.prefix
	}
	if strings.HasPrefix(after, s.prefix) {
		if n := s.commonPrefix([]byte(after)); n > 0 {
			return after[:n] + pastAll
		}
	}
	return after + "\x00"
}

// page is the result of a listing, apart from its objects.
type page struct {
	prefixes  []string
	count     int    // of objects and prefixes
	last      []byte // the last of either
	truncated bool
}

// add counts one more object or prefix, if there is room for it.
func (p *page) add(key []byte, limit int) bool {
	if p.truncated = p.count == limit; !p.truncated {
		p.count++
		p.last = append(p.last[:0], key...)
	}
	return !p.truncated
}

// walker visits the keys of a span in order. It seeks to the first and past each
// common prefix, so the cost of a page does not depend on what is outside it.
type walker struct {
	span
	page
	gateway *Gateway
	bucket  bucket
	visit   func(key []byte, a *vfs.Attr)
	from    string // the lowest key that is still wanted
	key     []byte // of the entry in hand
}

// walk passes the objects of a span to visit.
func (r *request) walk(s span, visit func(key []byte, a *vfs.Attr)) (page, error) {
	w := walker{span: s, gateway: r.gateway, bucket: r.bucket, visit: visit, from: s.lowest()}
	dirKey := s.prefix[:strings.LastIndexByte(s.prefix, '/')+1]
	if s.limit == 0 || !strings.HasPrefix(w.from, s.prefix) || dirKey != "" && checkKey(dirKey) != nil {
		return page{}, nil
	}
	top := place{node: vfs.Attr{Ino: vfs.Root, Mode: vfs.TypeDir}}
	var err error
	if dirKey != "" {
		top, err = r.bucket.locate(dirKey)
	}
	if err == nil && top.node.Mode.IsDir() {
		w.key = []byte(dirKey)
		err = w.directory(&top.node)
	}
	// A directory that has gone holds no keys, but a withdrawn bucket must not look empty.
	if err == nil || errors.Is(err, errWalkDone) || absent(err) {
		if err = nil; r.bucket.withdrawn() {
			err = r.gone()
		}
	}
	return w.page, err
}

// seek returns where to list the directory in hand from, and whether its own key is still wanted.
func (w *walker) seek() (from string, self bool) {
	if len(w.from) <= len(w.key) || w.from[:len(w.key)] != string(w.key) {
		return "", len(w.key) > 0
	}
	from = w.from[len(w.key):]
	if i := strings.IndexByte(from, '/'); i >= 0 && from[i+1:] != pastAll {
		from = from[:i+1]
	}
	return from, false
}

// directory visits the keys that begin with w.key, which is the key of dir.
func (w *walker) directory(dir *vfs.Attr) error {
	b, dirLen := w.bucket, len(w.key)
	from, self := w.seek()
	if self {
		role, err := b.xattr(dir.Ino, roleXattr)
		if err == nil && role == roleMarker {
			self, err = false, w.object(dirObject(dir))
		}
		if err != nil {
			return err
		}
	}
	var buf []vfs.Entry
	if dirLen > deepKey {
		buf = make([]vfs.Entry, 8)
	} else {
		pooled := w.gateway.batches.Get().(*batch)
		defer w.gateway.batches.Put(pooled)
		buf = pooled[:]
	}
	for {
		entries := buf[:min(len(buf), w.limit-w.count+2)]
		got, err := b.fs.List(b.caller, dir.Ino, from, vfs.WithAttrs, entries)
		if err != nil {
			return err
		}
		for i := range got.Len {
			if e := &entries[i]; listable(e, dirLen) {
				self = false
				if err := w.entry(e); err != nil {
					return err
				}
				w.key = w.key[:dirLen]
			}
		}
		if got.End && self && got.Dir.Nlink > 0 {
			return w.object(dirObject(dir))
		} else if got.End {
			return nil
		}
		next, _ := w.seek()
		from = max(next, entries[got.Len-1].Key()+"\x00")
	}
}

func (w *walker) entry(e *vfs.Entry) error {
	isDir := e.Attr.Mode.IsDir()
	if w.key = append(w.key, e.Name...); isDir {
		w.key = append(w.key, '/')
	}
	if string(w.key) < w.from {
		// Only a directory can still lead to a wanted key.
		if rest, ok := strings.CutPrefix(w.from, string(w.key)); !isDir || !ok || rest == pastAll {
			return nil
		}
	}
	if len(w.key) < len(w.prefix) || string(w.key[:len(w.prefix)]) != w.prefix {
		return errWalkDone
	}
	if n := w.commonPrefix(w.key); n > 0 {
		if !w.add(w.key[:n], w.limit) {
			return errWalkDone
		}
		w.from = string(w.last) + pastAll
		w.prefixes = append(w.prefixes, w.from[:n])
		return nil
	}
	if !isDir {
		return w.object(&e.Attr)
	}
	if err := w.directory(&e.Attr); !absent(err) {
		return err
	}
	return nil
}

func (w *walker) object(a *vfs.Attr) error {
	if !w.add(w.key, w.limit) {
		return errWalkDone
	}
	w.visit(w.key, a)
	return nil
}
