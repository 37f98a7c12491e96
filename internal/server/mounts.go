package server

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/fusefs"
	"github.com/wsfsd/wsfsd/internal/hostdir"
	"github.com/wsfsd/wsfsd/session"
)

const hintCannotMount = "`wsfsd doctor` says what this machine lacks. Where nothing can be mounted, `wsfsd attach` works through a plain directory."

// mounts is the sessions that are mounted on this machine.
type mounts struct {
	mu    sync.Mutex
	byDir map[string]mount
}

type mount struct {
	*fusefs.Mount
	session *session.Session
}

// lock also drops those that were unmounted by hand.
func (m *mounts) lock() (unlock func()) {
	m.mu.Lock()
	maps.DeleteFunc(m.byDir, func(_ string, one mount) bool { return one.Ended() })
	return m.mu.Unlock
}

func (m *mounts) dirs() []string {
	defer m.lock()()
	return slices.Sorted(maps.Keys(m.byDir))
}

// end unmounts a session everywhere, or with nil all of them.
func (m *mounts) end(sn *session.Session) (err error) {
	defer m.lock()()
	for _, one := range m.byDir {
		if sn == nil || one.session == sn {
			err = errors.Join(err, one.Unmount(true))
		}
	}
	return err
}

// userDir returns the real path of a directory to mount on or to attach.
func (s *server) userDir(path control.Path) (string, error) {
	if !filepath.IsAbs(string(path)) {
		return "", control.Errorf(control.Invalid, "%s is not an absolute path", path)
	}
	dir := hostdir.Real(string(path))
	for _, own := range slices.Concat([]string{string(s.State)}, s.Private, s.mounts.dirs()) {
		if own = hostdir.Real(own); hostdir.Within(dir, own) || hostdir.Within(own, dir) {
			return "", control.Errorf(control.Failed, "%s overlaps %s, which is the server's state or one of its mounts", path, own).WithHint("Choose another directory.")
		}
	}
	return dir, nil
}

func (s *server) Mount(_ context.Context, req control.MountRequest) (none control.Mount, err error) {
	sn, err := s.session(req.Name)
	if err != nil {
		return none, err
	}
	dir, err := s.userDir(req.Dir)
	if err != nil {
		return none, err
	}
	defer s.mounts.lock()()
	if _, taken := s.mounts.byDir[dir]; taken {
		return none, control.Errorf(control.Exists, "%s is mounted already", req.Dir).WithHint("Choose another directory.")
	}
	if err := makeEmpty(dir); err != nil {
		return none, control.Errorf(control.Failed, "cannot mount on %s: %v", req.Dir, err).WithHint("Name a directory that is new or empty.")
	}
	m, err := fusefs.MountSession(sn, dir, req.AllowOther, s.Logger.With("protocol", "fuse", "session", req.Name))
	if err != nil {
		return none, control.Errorf(control.Failed, "cannot mount on %s: %v", req.Dir, err).WithHint("%s", hintCannotMount)
	}
	s.mounts.byDir[dir] = mount{m, sn}
	s.Logger.Info("mounted a session", "session", req.Name, "dir", dir)
	return control.Mount{Name: req.Name, Dir: control.Path(dir)}, nil
}

func makeEmpty(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.ReadDir(1); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("it is not empty"), err)
	}
	return nil
}

func (s *server) Unmount(_ context.Context, req control.UnmountRequest) (none control.Mount, err error) {
	dir := hostdir.Real(string(req.Dir))
	defer s.mounts.lock()()
	m, ok := s.mounts.byDir[dir]
	if !ok {
		e := control.Errorf(control.NotFound, "this server has no mount on %s", req.Dir)
		if len(s.mounts.byDir) == 0 {
			return none, e.WithHint("It has none at all. A mount of NFS or 9P ends with umount.")
		}
		return none, e.WithHint("Its mounts are: %s", strings.Join(slices.Sorted(maps.Keys(s.mounts.byDir)), ", "))
	}
	if err := m.Unmount(req.Force); err != nil {
		return none, control.Errorf(control.Failed, "%v", err).WithHint("Leave the directory and close its files, or pass --force.")
	}
	return control.Mount{Name: m.session.Name(), Dir: control.Path(dir)}, nil
}
