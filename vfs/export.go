package vfs

import (
	"sync"
	"sync/atomic"
)

// Export is a tree as one key opens it. Once the key is withdrawn, every call
// on FS gives ESTALE, so a front end may keep an Export for as long as it likes.
type Export struct {
	Name        string // the session's name, which is its bucket
	FS          FS
	Owner       Owner // whom a protocol without users acts as
	Credentials Credentials
	// Clients counts the 9P and NFS connections that have used the export and are still open.
	Clients atomic.Int32
}

// Tree returns the export for a protocol without users: rules apply, and modes do not.
func (e *Export) Tree() Tree { return Tree{FS: e.FS, Caller: Caller{Owner: e.Owner, Trusted: true}} }

// Exports finds exports by their keys. A miss says nothing about other exports.
// No method allocates or keeps its argument.
type Exports interface {
	ByPath(path string) (*Export, bool)
	ByHandle(secret HandleSecret) (*Export, bool)
	ByAccessKey(id string) (*Export, bool)
	ByToken(token string) (*Export, bool)
}

// ExportTable is an Exports that can change while it is in use. The zero value is empty.
type ExportTable struct {
	mu          sync.RWMutex
	byPath      map[string]*Export
	byHandle    map[HandleSecret]*Export
	byAccessKey map[string]*Export
	byToken     map[string]*Export
}

// Add makes e reachable.
func (t *ExportTable) Add(e *Export) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byPath == nil {
		t.byPath, t.byHandle, t.byAccessKey = map[string]*Export{}, map[HandleSecret]*Export{}, map[string]*Export{}
		t.byToken = map[string]*Export{}
	}
	t.byPath[e.Credentials.Path] = e
	t.byHandle[e.Credentials.Handle] = e
	t.byAccessKey[e.Credentials.AccessKey] = e
	t.byToken[e.Credentials.Token] = e
}

// Remove undoes Add.
func (t *ExportTable) Remove(e *Export) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byPath, e.Credentials.Path)
	delete(t.byHandle, e.Credentials.Handle)
	delete(t.byAccessKey, e.Credentials.AccessKey)
	delete(t.byToken, e.Credentials.Token)
}

// ByPath implements Exports.
func (t *ExportTable) ByPath(path string) (*Export, bool) { return find(t, &t.byPath, path) }

// ByHandle implements Exports.
func (t *ExportTable) ByHandle(secret HandleSecret) (*Export, bool) {
	return find(t, &t.byHandle, secret)
}

// ByAccessKey implements Exports.
func (t *ExportTable) ByAccessKey(id string) (*Export, bool) { return find(t, &t.byAccessKey, id) }

// ByToken implements Exports.
func (t *ExportTable) ByToken(token string) (*Export, bool) { return find(t, &t.byToken, token) }

func find[K comparable](t *ExportTable, index *map[K]*Export, key K) (*Export, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	e, ok := (*index)[key]
	return e, ok
}
