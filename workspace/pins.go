package workspace

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/workspace/remote"
)

const stateVersion = 1

// state ties a state directory to its repository. It is kept in workspace.json.
type state struct {
	Version  int    `json:"version"`
	Owner    string `json:"owner"` // names our pins and locks
	Location string `json:"location"`
	Root     string `json:"root,omitempty"`
	Witness  string `json:"witness"` // an object that a session needs, or "" if none does
}

func (w *Workspace) statePath() string { return filepath.Join(w.opts.StateDir, "workspace.json") }

func (w *Workspace) loadState() error {
	data, err := os.ReadFile(w.statePath())
	if errors.Is(err, fs.ErrNotExist) {
		s := state{Version: stateVersion, Owner: strings.ToLower(rand.Text()[:16]), Location: w.description.Location, Root: w.opts.Root}
		return errors.Join(w.saveState(s), disk.Host{}.SyncDir(filepath.Dir(w.opts.StateDir)))
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &w.state); err != nil {
		return fmt.Errorf("%s is damaged: %w", w.statePath(), err)
	}
	if w.state.Version != stateVersion {
		return fmt.Errorf("%s has version %d, and this program reads version %d", w.statePath(), w.state.Version, stateVersion)
	}
	if w.state.Owner == "" || strings.ContainsAny(w.state.Owner, "./") {
		return fmt.Errorf("%s is damaged: bad owner", w.statePath())
	}
	return nil
}

func (w *Workspace) saveState(s state) error {
	if s == w.state {
		return nil
	}
	data, err := json.Marshal(s)
	if err == nil {
		err = disk.ReplaceFile(disk.Host{}, w.statePath(), append(data, '\n'))
	}
	if err == nil {
		w.state = s
	}
	return err
}

func (w *Workspace) loadPins() error {
	pins, err := w.store.Pins()
	if err != nil {
		return err
	}
	w.pins = map[Hash]bool{}
	for _, h := range pins {
		w.pins[h] = true
	}
	s := w.state
	if s.Witness != "" && !w.isSameRepository() {
		return w.errAnotherRepository()
	}
	if s.Witness != "" && s.Root != w.opts.Root {
		return fmt.Errorf("the sessions in %s began with the root %q: close them before you change it, or choose another state directory", w.opts.StateDir, s.Root)
	}
	s.Location, s.Root = w.description.Location, w.opts.Root
	return w.saveState(s)
}

func (w *Workspace) errAnotherRepository() error {
	return fmt.Errorf("the sessions in %s began on another repository (%s): serve that one, or choose another state directory",
		w.opts.StateDir, cmp.Or(w.state.Location, "an empty workspace"))
}

func (w *Workspace) isSameRepository() bool {
	was, is := w.state.Location, w.description.Location
	if was == is && len(w.pins) == 0 {
		// A read-only server sets no pins, and a user may have deleted them.
		_, err := w.header(plumbing.NewHash(w.state.Witness))
		return err == nil || errors.Is(err, remote.ErrUnavailable)
	}
	if was != is && w.ownsStore() {
		// Here the pins prove nothing. A directory has moved if it is gone from where it was.
		if _, err := os.Stat(was); was == "" || is == "" || err == nil {
			return false
		}
	}
	return len(w.pins) > 0
}

// Pin durably keeps a commit or a tree from git gc. It is free if h is pinned
// already, and writes nothing to a read-only repository.
func (w *Workspace) Pin(h Hash) error {
	if h.IsZero() || h == EmptyTree || w.description.Kind == KindMemory {
		return nil
	}
	w.pinMu.Lock()
	defer w.pinMu.Unlock()
	if !w.pins[h] && !w.opts.ReadOnly {
		if err := w.store.Pin(h); err != nil {
			return err
		}
	}
	w.pins[h] = true
	s := w.state
	if s.Witness == "" {
		s.Witness = h.String()
	}
	return w.saveState(s)
}

// KeepPins drops this state's pins, but for those in keep. No Pin or Land may run meanwhile.
func (w *Workspace) KeepPins(keep map[Hash]bool) error {
	w.pinMu.Lock()
	defer w.pinMu.Unlock()
	if s := w.state; !keep[plumbing.NewHash(s.Witness)] || s.Witness == "" {
		s.Witness = ""
		for h := range w.pins {
			if keep[h] {
				s.Witness = h.String()
			}
		}
		if err := w.saveState(s); err != nil {
			return err
		}
	}
	var drop []Hash
	for h := range w.pins {
		if !keep[h] {
			drop = append(drop, h)
			delete(w.pins, h) // First, so that after a failure Pin writes it again.
		}
	}
	if w.opts.ReadOnly {
		return nil
	}
	return w.store.Unpin(drop)
}
