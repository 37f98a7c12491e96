package publish

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/workspace"
)

const (
	ledgerFile   = "ledger"
	ledgerHeader = "wsfsd ledger 1\n"
)

// ledger has the files that a publisher wrote or began to write. It is nil before the first run.
type ledger map[string]mark

// mark says that a file held Entry while it had Stamp.
type mark struct {
	Entry workspace.Entry
	Stamp string
}

func (l ledger) has(path string) bool {
	_, ok := l[path]
	return ok
}

// describes reports whether this is the target that was published to. One that has none
// of the ledger's files has been replaced.
func (l ledger) describes(present map[string]string) bool {
	for path := range l {
		if _, ok := present[path]; ok {
			return true
		}
	}
	return false
}

func loadLedger(dir string) (l ledger, err error) {
	name := filepath.Join(dir, ledgerFile)
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	data, ok := bytes.CutPrefix(data, []byte(ledgerHeader))
	if !ok || gob.NewDecoder(bytes.NewReader(data)).Decode(&l) != nil {
		return nil, fmt.Errorf("%s is damaged or of another version: delete it, and publish with --adopt", name)
	}
	return l, nil
}

func (l ledger) save(dir string) error {
	data := bytes.NewBufferString(ledgerHeader)
	if err := errors.Join(gob.NewEncoder(data).Encode(l), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	return disk.ReplaceFile(disk.Host{}, filepath.Join(dir, ledgerFile), data.Bytes())
}
