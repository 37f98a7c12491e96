// Package source reads material that lives outside a workspace. Package syncer
// commits it, package live shows it in sessions, and package sourcetest checks
// an implementation.
package source

import (
	"context"
	"io"
	"time"
)

// Source is a set of regular files. It is safe for concurrent use, and each
// method returns once its context ends. One that holds resources is an io.Closer.
type Source interface {
	// List returns the page at a cursor. The first page's is "".
	List(ctx context.Context, cursor string) (Page, error)
	// Open returns the content of an item that List gave.
	Open(ctx context.Context, item Item) (io.ReadCloser, error)
}

// Writer is a Source that accepts edits. Each is whole or absent, and durable once it returns.
type Writer interface {
	Source
	// Put makes or replaces the file at item.Path with item.Size bytes, and returns it as
	// List now would. If it replaces one, the other fields are that file's.
	Put(ctx context.Context, item Item, content io.Reader) (Item, error)
	// Delete removes a file. One that is gone already is no error.
	Delete(ctx context.Context, item Item) error
}

// Page is part of a listing, in any order. It may be empty without being the last.
type Page struct {
	Items []Item
	Next  string // the next page's cursor, or "" after the last
}

// UnknownSize is the Size of an item that must be read to be measured.
const UnknownSize = -1

// Item is one file of a source.
type Item struct {
	// Path has the form "a/b". It is "" in a source that is a single file.
	Path string
	Size int64
	// Version changes whenever the content does. If it is "", the content is read again after each listing.
	Version    string
	Modified   time.Time // zero if unknown
	Executable bool
	// ID is the provider's own name for the file, and Meta all else that it says.
	ID   string
	Meta map[string]string
}

// Mode says how a source reaches sessions.
type Mode string

// The modes.
const (
	Sync Mode = "sync" // copied in by a commit
	Live Mode = "live" // a view, which is never committed
)

// The limits of a Mount, and the defaults of its fields.
const (
	MaxFiles         = 1_000_000
	MaxFetchTime     = 10 * time.Minute // for one file or one listing
	DefaultMaxSize   = 256 << 20
	DefaultTimeout   = 15 * time.Second
	DefaultCacheTime = 30 * time.Second
)

// Settings say where a source appears and how it is treated.
type Settings struct {
	Name         string
	At           string // of the form "a/b"
	Mode         Mode
	Instructions string
	// Writable lets sessions edit a live source, which must be a Writer.
	Writable bool
	// CacheTime is how long a live view trusts a listing.
	CacheTime time.Duration
	// Timeout is how long the source may stay silent, and how long a session waits for it.
	Timeout time.Duration
	// MaxSize is the largest file that is fetched.
	MaxSize int64
}

// Mount is a source at its place in a workspace.
type Mount struct {
	Settings
	Source Source
	// IsFile is set if the source is a single file, which At then names.
	IsFile bool
	// Kind and From describe the source to a user, and hold no secret.
	Kind Kind
	From string
}
