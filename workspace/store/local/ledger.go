package local

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
)

const ledgerHeader = "wsfsd packs 1\n"

// ledger lists the small packs that we wrote, one a line. It is never synced:
// a pack that it forgets is only left for git gc to merge.
type ledger struct {
	path string

	mu     sync.Mutex
	packs  []plumbing.Hash
	intact bool // the file matches packs, so a line may be appended
}

func (l *ledger) load() error {
	data, err := os.ReadFile(l.path)
	if err != nil && !absent(err) {
		return err
	}
	if lines, ok := strings.CutPrefix(string(data), ledgerHeader); ok {
		for name := range strings.FieldsSeq(lines) {
			if plumbing.IsHash(name) {
				l.packs = append(l.packs, plumbing.NewHash(name))
			}
		}
	}
	return nil
}

func (l *ledger) list() []plumbing.Hash {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.packs)
}

// add returns how many packs are listed.
func (l *ledger) add(id plumbing.Hash) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if slices.Contains(l.packs, id) {
		return len(l.packs), nil
	}
	l.packs = append(l.packs, id)
	if !l.intact {
		return len(l.packs), l.saveLocked()
	}
	f, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		_, err = fmt.Fprintln(f, id)
		err = errors.Join(err, f.Close())
	}
	l.intact = err == nil
	return len(l.packs), err
}

func (l *ledger) drop(ids []plumbing.Hash) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.packs = slices.DeleteFunc(l.packs, func(id plumbing.Hash) bool { return slices.Contains(ids, id) })
	return l.saveLocked()
}

func (l *ledger) saveLocked() error {
	content := []byte(ledgerHeader)
	for _, id := range l.packs {
		content = fmt.Appendln(content, id)
	}
	err := os.WriteFile(l.path, content, 0o600)
	l.intact = err == nil
	return err
}
