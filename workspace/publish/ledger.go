package publish

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/disk"
	"github.com/wsfsd/wsfsd/internal/varint"
	"github.com/wsfsd/wsfsd/workspace"
)

const (
	ledgerFile   = "ledger"
	ledgerHeader = "wsfsd ledger 1\n"
	// minRewrite is how far a small ledger's file may grow before it is written afresh.
	minRewrite = 64 << 10
)

// ledger has the files that a publisher wrote or began to write. On disk it is a header and
// checksummed batches of edits, so that a run writes only what it changes.
type ledger struct {
	disk  disk.Disk
	path  string
	marks map[string]mark
	// size is zero unless the file is known to be durable and to match marks.
	size, limit int64
}

// mark says that a file held Entry while it had Stamp.
type mark struct {
	Entry workspace.Entry
	Stamp string
}

// edit sets a file's mark, or forgets the file.
type edit struct {
	path string
	mark
	forget bool
}

func (l *ledger) has(path string) bool {
	_, ok := l.marks[path]
	return ok
}

// describes reports whether this is the target that was published to. One that has none
// of the ledger's files has been replaced.
func (l *ledger) describes(present map[string]string) bool {
	for path := range l.marks {
		if _, ok := present[path]; ok {
			return true
		}
	}
	return false
}

func loadLedger(d disk.Disk, dir string) (*ledger, error) {
	l := &ledger{disk: d, path: filepath.Join(dir, ledgerFile), marks: map[string]mark{}}
	data, err := os.ReadFile(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	} else if err == nil && !l.replay(data) {
		err = fmt.Errorf("%s is damaged or of another version: delete it, and publish with --adopt", l.path)
	}
	return l, err
}

// replay reports whether a file is sound. A crash may have torn its last batch, unless that is also the first.
func (l *ledger) replay(data []byte) bool {
	data, ok := bytes.CutPrefix(data, []byte(ledgerHeader))
	var whole, torn bool
	for file := (varint.Reader{Buf: data}); ok && file.More(); {
		sum, batch := file.Fixed(), varint.Reader{Buf: []byte(file.String())}
		if file.Err != nil || sum != checksum(batch.Buf) {
			torn = true
			continue
		}
		for batch.More() {
			l.apply(readEdit(&batch))
		}
		whole, ok = true, !torn && batch.Err == nil
	}
	return ok && whole
}

// checksum is never zero, which is what a torn write may leave.
func checksum(batch []byte) uint64 { return 1<<32 | uint64(crc32.ChecksumIEEE(batch)) }

func (l *ledger) apply(e edit) {
	if e.forget {
		delete(l.marks, e.path)
	} else {
		l.marks[e.path] = e.mark
	}
}

// record makes edits, durably.
func (l *ledger) record(edits []edit) error {
	for _, e := range edits {
		l.apply(e)
	}
	if l.size > 0 && l.size < l.limit && (len(edits) == 0 || l.append(edits) == nil) {
		return nil
	}
	l.size = 0
	var all varint.Writer
	for path, m := range l.marks {
		edit{path: path, mark: m}.write(&all)
	}
	data := appendBatch([]byte(ledgerHeader), all.Buf)
	if err := disk.MkdirAll(l.disk, filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	if err := disk.ReplaceFile(l.disk, l.path, data); err != nil {
		return err
	}
	l.size, l.limit = int64(len(data)), 3*int64(len(data))+minRewrite
	return nil
}

func (l *ledger) append(edits []edit) error {
	var batch varint.Writer
	for _, e := range edits {
		e.write(&batch)
	}
	f, err := l.disk.Open(l.path)
	if err != nil {
		return err
	}
	n, err := f.WriteAt(appendBatch(nil, batch.Buf), l.size)
	l.size += int64(n)
	return errors.Join(err, f.Sync(), f.Close())
}

func appendBatch(data, batch []byte) []byte {
	w := varint.Writer{Buf: data}
	w.Fixed(checksum(batch))
	w.Uint(uint64(len(batch)))
	w.Raw(batch)
	return w.Buf
}

// forgotten stands in an edit where a mode would.
const forgotten = 1

func (e edit) write(w *varint.Writer) {
	if w.String(e.path); e.forget {
		w.Uint(forgotten)
		return
	}
	w.Uint(uint64(e.Entry.Mode))
	w.Raw(e.Entry.Hash[:])
	w.String(e.Stamp)
}

func readEdit(r *varint.Reader) (e edit) {
	e.path, e.Entry.Mode = r.String(), filemode.FileMode(r.Uint())
	if e.forget = e.Entry.Mode == forgotten; !e.forget {
		r.Raw(e.Entry.Hash[:])
		e.Stamp = r.String()
	}
	return e
}
