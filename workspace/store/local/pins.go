package local

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// pinDir holds a ref for each pin, named for its object.
func (s *Store) pinDir() string { return "refs/wsfsd/pins/" + s.opts.Owner + "/" }

// Pin implements store.Store.
func (s *Store) Pin(h plumbing.Hash) (err error) {
	defer explain(&err, "pin %s", h)
	// An object that git has pruned is still readable in the packs that we hold
	// open, and a ref to it would break the repository.
	if _, err := s.rescan(); err != nil {
		return err
	}
	if _, err := s.Stat(h); err != nil {
		return err
	}
	s.pinMu.Lock()
	defer s.pinMu.Unlock()
	return s.writeRef(context.Background(), plumbing.ReferenceName(s.pinDir()+h.String()), h, func() error { return nil })
}

// Pins implements store.Store.
func (s *Store) Pins() ([]plumbing.Hash, error) {
	prefix := s.pinDir()
	names, err := readNames(s.path(prefix))
	if err != nil {
		return nil, err
	}
	err = s.packed.each(func(ref string, _ plumbing.Hash) {
		if name, ok := strings.CutPrefix(ref, prefix); ok {
			names = append(names, name)
		}
	})
	var pins []plumbing.Hash
	for _, name := range names {
		if plumbing.IsHash(name) {
			pins = append(pins, plumbing.NewHash(name))
		}
	}
	plumbing.HashesSort(pins)
	return slices.Compact(pins), err
}

// Unpin implements store.Store. It needs no lock on each ref: only we set them,
// and the lock on packed-refs keeps git from packing one meanwhile.
func (s *Store) Unpin(hashes []plumbing.Hash) (err error) {
	defer explain(&err, "drop pins")
	if len(hashes) == 0 {
		return nil
	}
	s.pinMu.Lock()
	defer s.pinMu.Unlock()
	unlock, err := s.lock(context.Background(), s.packed.path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	names := map[string]bool{}
	for _, h := range hashes {
		names[s.pinDir()+h.String()] = true
	}
	content, err := os.ReadFile(s.packed.path)
	if err != nil && !absent(err) {
		return err
	}
	if kept := withoutRefs(content, names); len(kept) != len(content) {
		if err := s.replace(s.packed.path, kept); err != nil {
			return err
		}
		if err := s.disk.SyncDir(s.CommonDir); err != nil {
			return err
		}
	}
	for name := range names {
		if err := s.remove(s.path(name)); err != nil {
			return err
		}
	}
	// A pin that came back after git had pruned its object would be a broken ref.
	return s.syncDir(s.path(s.pinDir()))
}
