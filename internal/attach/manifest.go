package attach

import (
	"bytes"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

const (
	manifestName = "manifest"
	// format begins a manifest. The rest is gob, which unlike JSON keeps names that are not UTF-8.
	format = "wsfsd attachment 1\n"
)

// manifest is what is stored of an attachment.
type manifest struct {
	Created time.Time // of the session, since its name can be used again
	Dir     string
	Files   map[string]*file
	Folders map[string]bool // those that Dir had at the start
	Ignored map[string]bool // those of Dir's paths that were ignored at the start, and so are for good
}

// file is one path, as each side had it when they last met.
type file struct {
	InDir, InSession version
	Stamp            stamp
	Undo             *undo // nil until a change has been collected
}

// undo is what a path was before its first change was collected. The contents are kept beside the manifest, unless they are the base's.
type undo struct {
	InDir, InSession version
	Base             workspace.Entry // if the session's base has another now, the path has been committed since
	InBase           version
}

// attachment is a manifest in use.
type attachment struct {
	manifest
	home    string // its folder in the state directory
	session *session.Session
	tree    tree
	folder  folder
}

func (st *Store) blank(s *session.Session) *attachment {
	info := s.Info()
	return &attachment{
		manifest: manifest{Created: info.Created, Files: map[string]*file{}, Folders: map[string]bool{}, Ignored: map[string]bool{}},
		home:     filepath.Join(st.dir, s.Name()), session: s,
		tree: tree{vfs.Tree{FS: s.FS(), Caller: vfs.Caller{Owner: info.Owner, Trusted: true}}},
	}
}

func (st *Store) load(s *session.Session) (*attachment, error) {
	a, missing := st.blank(s), fmt.Errorf("%w to the session %s", ErrNotAttached, s.Name())
	path := filepath.Join(a.home, manifestName)
	content, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, missing
	} else if err != nil {
		return nil, err
	}
	if err := a.decode(content); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	if !a.Created.Equal(s.Info().Created) {
		return nil, missing
	}
	return a, nil
}

func (m *manifest) decode(content []byte) error {
	content, ok := bytes.CutPrefix(content, []byte(format))
	if !ok {
		return errors.New("it has a format that this wsfsd does not read")
	}
	return gob.NewDecoder(bytes.NewReader(content)).Decode(m)
}

func (a *attachment) file(path string) *file {
	if a.Files[path] == nil {
		a.Files[path] = &file{}
	}
	return a.Files[path]
}

// save makes the manifest durable, with the contents that were kept before it.
func (a *attachment) save() error {
	err := a.store(func(w io.Writer) (string, error) {
		_, err := io.WriteString(w, format)
		return manifestName, errors.Join(err, gob.NewEncoder(w).Encode(a.manifest))
	})
	if err != nil {
		return err
	}
	home, err := os.Open(a.home)
	if err != nil {
		return err
	}
	return errors.Join(home.Sync(), home.Close())
}

// store writes a file whole and durably, under the name that write returns.
func (a *attachment) store(write func(io.Writer) (name string, err error)) error {
	f, err := os.CreateTemp(a.home, "new")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	name, err := write(f)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), filepath.Join(a.home, name))
}

// keep copies what a side has at path, for kept.
func (a *attachment) keep(from side, path string) (v version, err error) {
	src, err := from.at(path)
	if err != nil || src.mode == 0 {
		return v, fileError(path, err)
	}
	err = a.store(func(w io.Writer) (string, error) {
		v, err = src.copyTo(w)
		return hex.EncodeToString(v.Sum[:]), err
	})
	return v, fileError(path, err)
}

func (a *attachment) kept(u *undo, v version) source {
	if v.Sum == u.InBase.Sum {
		return source{v.Mode, a.committed(u.Base).open}
	}
	return source{v.Mode, func() (io.ReadCloser, error) { return os.Open(filepath.Join(a.home, hex.EncodeToString(v.Sum[:]))) }}
}
