package local

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

// packFile is an open pack. One that git deletes stays readable for those who
// hold it, and the garbage collector closes and unmaps it after them.
type packFile struct {
	*pack.Reader
	stem string // its path without the extension
	file *os.File
	size int64
}

// objectView is where objects were at one moment. It never changes.
type objectView struct {
	dirs   []string    // the repository's own object directory, then its alternates
	packs  []*packFile // the largest first
	broken error       // why some packs could not be opened
}

// rescan finds the packs that exist now.
func (s *Store) rescan() (*objectView, error) {
	s.scanMu.Lock()
	defer s.scanMu.Unlock()
	// A pack that vanishes during a scan was replaced by one that the scan may have missed.
	for try := 1; ; try++ {
		view, vanished, err := s.scanLocked()
		if err != nil {
			return nil, err
		}
		s.objects.Store(view)
		if !vanished || try == 3 {
			return view, nil
		}
	}
}

func (s *Store) scanLocked() (view *objectView, vanished bool, err error) {
	open := map[string]*packFile{}
	for _, p := range s.objects.Load().packs {
		open[p.stem] = p
	}
	view = &objectView{dirs: withAlternates(nil, relativeTo(s.CommonDir, "objects"))}
	for _, dir := range view.dirs {
		names, err := readNames(filepath.Join(dir, "pack"))
		if err != nil {
			return nil, false, err
		}
		for _, name := range names {
			stem, ok := strings.CutSuffix(name, ".idx")
			if !ok || strings.HasPrefix(name, ".") {
				continue
			}
			stem = dir + "/pack/" + stem
			p := open[stem]
			if p == nil {
				if p, err = s.openPack(stem); absent(err) {
					vanished = true
					continue
				} else if err != nil {
					view.broken = errors.Join(view.broken, fmt.Errorf("%s.pack: %w", stem, err))
					continue
				}
			}
			view.packs = append(view.packs, p)
		}
	}
	slices.SortFunc(view.packs, func(a, b *packFile) int { return int(b.size - a.size) })
	return view, vanished, nil
}

// readNames lists a directory, unsorted. One that is absent is empty.
func readNames(dir string) ([]string, error) {
	f, err := os.Open(dir)
	if absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(0)
	if absent(err) {
		return nil, nil
	}
	return names, err
}

func withAlternates(dirs []string, dir string) []string {
	if slices.Contains(dirs, dir) {
		return dirs
	}
	dirs = append(dirs, dir)
	list, _ := os.ReadFile(filepath.Join(dir, "info", "alternates")) // Without it, objects are reported missing.
	for line := range strings.Lines(string(list)) {
		if line = strings.TrimRight(line, "\r\n"); line == "" || line[0] == '#' {
			continue
		}
		if unquoted, err := strconv.Unquote(line); err == nil {
			line = unquoted
		}
		dirs = withAlternates(dirs, relativeTo(dir, line))
	}
	return dirs
}

func (s *Store) openPack(stem string) (*packFile, error) {
	index, err := mapIndex(stem + ".idx")
	if err != nil {
		return nil, err
	}
	p := &packFile{stem: stem}
	if p.file, p.size, err = openSized(stem + ".pack"); err != nil {
		return nil, err
	}
	if p.Reader, err = pack.NewReader(p.file, p.size, index, s.opts.Scratch); err != nil {
		p.file.Close()
		return nil, err
	}
	return p, nil
}

func mapIndex(path string) (*pack.Index, error) {
	f, size, err := openSized(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := unix.Mmap(int(f.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("map its index: %w", err)
	}
	index, err := pack.ParseIndex(data)
	if err != nil {
		return nil, errors.Join(err, unix.Munmap(data))
	}
	runtime.AddCleanup(index, func(data []byte) { _ = unix.Munmap(data) }, data)
	return index, nil
}

func openSized(path string) (*os.File, int64, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err != nil {
		f.Close()
		return nil, 0, err
	}
	return f, info.Size(), nil
}

// location is an offset in a pack, or an open loose object that the caller closes.
type location struct {
	pack   *packFile
	offset int64
	loose  *os.File
}

func (v *objectView) find(h plumbing.Hash) (location, error) {
	for _, p := range v.packs {
		if offset, ok := p.Find(h); ok {
			return location{pack: p, offset: offset}, nil
		}
	}
	name := h.String()
	for _, dir := range v.dirs {
		if f, err := os.Open(dir + "/" + name[:2] + "/" + name[2:]); !absent(err) {
			return location{loose: f}, err
		}
	}
	return location{}, store.ErrMissing
}

func (s *Store) find(h plumbing.Hash) (location, error) {
	view := s.objects.Load()
	at, err := view.find(h)
	// git may have packed it, and may do so again between the scan and the second look.
	for try := 0; try < 2 && errors.Is(err, store.ErrMissing); try++ {
		if view, err = s.rescan(); err != nil {
			return at, err
		}
		at, err = view.find(h)
	}
	if errors.Is(err, store.ErrMissing) && s.Partial {
		err = fmt.Errorf("%w, which is a partial clone: fetch it with git", err)
	}
	if err != nil {
		err = errors.Join(err, view.broken)
	}
	return at, err
}

// Stat implements store.Store.
func (s *Store) Stat(h plumbing.Hash) (pack.Header, error) {
	o, err := s.Read(h, -1)
	return o.Header, err
}

// Read implements store.Store.
func (s *Store) Read(h plumbing.Hash, limit int64) (o pack.Object, err error) {
	switch at, findErr := s.find(h); {
	case findErr != nil:
		err = findErr
	case at.loose != nil:
		o, err = pack.ReadLoose(at.loose, limit)
		at.loose.Close()
	default:
		o, err = at.pack.Read(h, at.offset, limit)
	}
	if err != nil {
		explain(&err, "read %s", h)
		return pack.Object{}, err
	}
	return o, nil
}

// Stream implements store.Store.
func (s *Store) Stream(h plumbing.Hash, w io.Writer) (err error) {
	defer explain(&err, "read %s", h)
	at, err := s.find(h)
	if err != nil {
		return err
	}
	if at.loose != nil {
		defer at.loose.Close()
		return pack.StreamLoose(at.loose, w)
	}
	return at.pack.Stream(h, at.offset, w)
}

// Match implements store.Store.
func (s *Store) Match(prefix string) ([]plumbing.Hash, error) {
	view, err := s.rescan()
	if err != nil {
		return nil, err
	}
	var found []plumbing.Hash
	for _, p := range view.packs {
		found = append(found, p.Match(prefix)...)
	}
	for _, dir := range view.dirs {
		names, err := readNames(filepath.Join(dir, prefix[:2]))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if name = prefix[:2] + name; strings.HasPrefix(name, prefix) && plumbing.IsHash(name) {
				found = append(found, plumbing.NewHash(name))
			}
		}
	}
	plumbing.HashesSort(found)
	return slices.Compact(found), nil
}

// Shallow implements store.Store.
func (s *Store) Shallow() (map[plumbing.Hash]bool, error) {
	data, err := os.ReadFile(s.path("shallow"))
	if err != nil && !absent(err) {
		return nil, err
	}
	commits := map[plumbing.Hash]bool{}
	for name := range strings.FieldsSeq(string(data)) {
		commits[plumbing.NewHash(name)] = true
	}
	return commits, nil
}
