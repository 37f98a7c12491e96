package protonfs

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/wsfsd/wsfsd/vfs"
)

// recordKind is a set of the things that a client may have to reclaim.
type recordKind uint8

const (
	recordLocks  recordKind = 1 << iota // locks and delegations
	recordShares                        // opens that deny others
)

// record says that a client has had state under one key. It is an empty file.
// It stays outside the tree, which a key may not be able to write and a fork would copy.
type record struct {
	lineage lineage
	fsid    uint64
	kind    recordKind
}

// recordName is a stored format, which begins with its version.
const recordName = "v1-%x-%x-%d"

func (r record) name() string { return fmt.Sprintf(recordName, r.lineage, r.fsid, r.kind) }

func (kinds recordKind) records(l lineage, e *vfs.Export) (records []record) {
	for _, kind := range [...]recordKind{recordLocks, recordShares} {
		if kinds&kind != 0 {
			records = append(records, record{l, e.Credentials.FSID, kind})
		}
	}
	return records
}

func (cl *client) recordsLocked() (records []record) {
	for e, t := range cl.tenancies {
		records = append(records, t.recorded.records(cl.id.lineage(), e)...)
	}
	return records
}

// recordFolder holds the records. With no dir it keeps nothing.
type recordFolder struct {
	dir string
	log *slog.Logger
}

func (f *recordFolder) load() ([]record, error) {
	entries, err := os.ReadDir(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var records []record
	for _, entry := range entries {
		var r record
		if _, err := fmt.Sscanf(entry.Name(), recordName, &r.lineage, &r.fsid, &r.kind); err == nil {
			records = append(records, r)
		}
	}
	return records, err
}

func (f *recordFolder) save(records []record) error {
	if f.dir == "" {
		return nil
	}
	err := os.Mkdir(f.dir, 0o700)
	if err == nil {
		err = syncDir(filepath.Dir(f.dir))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	for _, r := range records {
		if err := os.WriteFile(filepath.Join(f.dir, r.name()), nil, 0o600); err != nil {
			return err
		}
	}
	return syncDir(f.dir)
}

func (f *recordFolder) forget(records []record) {
	if f.dir == "" || len(records) == 0 {
		return
	}
	var failure error
	for _, r := range records {
		if err := os.Remove(filepath.Join(f.dir, r.name())); !errors.Is(err, fs.ErrNotExist) {
			failure = errors.Join(failure, err)
		}
	}
	if err := errors.Join(failure, syncDir(f.dir)); err != nil {
		f.log.Warn("the record of an NFSv4 client that has gone was not removed", "err", err)
	}
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// record makes it durable that the client has such state in the current export.
// If the disk refuses, the client goes without delegations there, and a restart
// tells it that its locks are lost. The only error is vfs.ErrWouldBlock.
func (x *compound) record(kinds recordKind) error {
	cl, export, folder := x.client, x.current.export, &x.server.records
	cl.mu.Lock()
	t := cl.tenancyLocked(export)
	done := t.failed || t.recorded&kinds == kinds
	cl.mu.Unlock()
	if done {
		return nil
	}
	if x.caller.NoWait && folder.dir != "" {
		return vfs.ErrWouldBlock
	}
	records := kinds.records(cl.id.lineage(), export)
	err := folder.save(records)
	if err != nil {
		folder.log.Warn("an NFSv4 client gets no delegations, and its locks will not outlast a restart", "session", export.Name, "err", err)
	}
	cl.mu.Lock()
	if t.failed = err != nil; !t.failed {
		t.recorded |= kinds
	}
	ended := cl.ended
	cl.mu.Unlock()
	if ended {
		folder.forget(records)
	}
	return nil
}
