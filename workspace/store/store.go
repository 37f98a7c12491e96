// Package store defines where a workspace's commits live. Package storetest
// checks an implementation, and package pack has the formats that all share.
package store

import (
	"context"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

var (
	// ErrMissing means that the store lacks an object. It is not fs.ErrNotExist:
	// a file whose content is missing must never look deleted.
	ErrMissing = errors.New("object is missing from the repository")
	// ErrMoved means that a ref did not have the expected value.
	ErrMoved = errors.New("the branch has moved")
	// ErrCheckedOut means that a work tree has the branch checked out.
	ErrCheckedOut = errors.New("checked out")
)

// Store holds git objects and refs. It is safe for concurrent use, also with
// other programs that use the same storage. No error wraps fs.ErrNotExist.
type Store interface {
	// Stat returns an object's type and size without inflating it.
	Stat(h plumbing.Hash) (pack.Header, error)
	// Read returns an object. Its Data is nil if it is larger than limit, and
	// otherwise is never changed, by the store or by the caller.
	Read(h plumbing.Hash, limit int64) (pack.Object, error)
	// Stream writes an object of any size to w, in bounded memory.
	Stream(h plumbing.Hash, w io.Writer) error
	// Match returns the distinct objects whose names begin with prefix, which is
	// 2 to 40 lower-case hex digits. It may stop at two.
	Match(prefix string) ([]plumbing.Hash, error)
	// Shallow returns the commits whose parents were left out of the store.
	Shallow() (map[plumbing.Hash]bool, error)

	// AddPack makes b's objects durable and readable. They are safe from garbage
	// collection until release is called.
	AddPack(ctx context.Context, b *pack.Builder) (release func(), err error)

	// Ref returns what a ref names, following symbolic refs. It is zero if absent.
	Ref(ctx context.Context, name plumbing.ReferenceName) (plumbing.Hash, error)
	// RefNames lists the branches and tags, in no order.
	RefNames() ([]plumbing.ReferenceName, error)
	// HeadBranch returns the branch that HEAD names, or "" if HEAD is detached.
	HeadBranch() (plumbing.ReferenceName, error)
	// SwapRef moves a ref atomically and durably. A zero from means absent. After
	// ErrMoved or ErrCheckedOut nothing has changed. After another error the ref
	// has either value.
	SwapRef(ctx context.Context, name plumbing.ReferenceName, from, to plumbing.Hash) error

	// Pin durably keeps an object, and all that it names, from garbage collection.
	// Pins belong to whoever opened the store: other users have their own.
	Pin(h plumbing.Hash) error
	// Unpin drops pins.
	Unpin(hashes []plumbing.Hash) error
	// Pins lists the pins.
	Pins() ([]plumbing.Hash, error)

	// Close stops background work and waits for it.
	Close() error
}

// Shared is a Store on another host. Its refs are read as they were at the last
// Refresh or swap. While the host is down, errors wrap remote.ErrUnavailable.
//
// A swap whose reply is lost is sent again. If another writer has moved the ref on
// meanwhile, SwapRef fails with ErrMoved though it succeeded: only history can tell.
type Shared interface {
	Store
	// Refresh learns what other writers have done.
	Refresh(ctx context.Context) error
	// Offline returns why the host was not reached when the store was opened, if it was not.
	Offline() error
}

// DefaultBranch is what HEAD names in a new store.
const DefaultBranch = plumbing.Main
