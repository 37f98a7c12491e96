package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/hostdir"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

var (
	// ErrBadPath means that a source returned a path that cannot be below its own.
	ErrBadPath = errors.New("the source returned a path that is refused")
	// ErrTooLarge means that a file or a listing is past its limit.
	ErrTooLarge = errors.New("too large")
	// ErrTimeout means that a source stayed silent, or took longer than MaxFetchTime.
	ErrTimeout = errors.New("the source did not answer in time")

	errTooMany = fmt.Errorf("%w: the source has more than %d files or pages", ErrTooLarge, MaxFiles)
)

const maxPath = 4095

// CheckPath refuses a path that could leave its folder, or that git or a kernel could not hold.
func CheckPath(path string) error {
	if len(path) > maxPath {
		return fmt.Errorf("%.100q is longer than %d bytes", path, maxPath)
	}
	for name := range strings.SplitSeq(path, "/") {
		if len(name) > vfs.MaxName {
			return fmt.Errorf("%.100q has a name longer than %d bytes", path, vfs.MaxName)
		}
	}
	return workspace.CheckPath(path, filemode.Regular)
}

// Prepare checks a workspace's mounts, and returns them with their defaults filled in.
func Prepare(mounts []Mount) ([]Mount, error) {
	mounts = slices.Clone(mounts)
	for i := range mounts {
		m := &mounts[i]
		m.Mode, m.MaxSize = cmp.Or(m.Mode, Sync), cmp.Or(m.MaxSize, DefaultMaxSize)
		m.Timeout, m.CacheTime = cmp.Or(m.Timeout, DefaultTimeout), cmp.Or(m.CacheTime, DefaultCacheTime)
		if err := CheckPath(m.At); err != nil {
			return nil, fmt.Errorf("the path of the source %s: %s", m.Name, err.Error())
		}
		if _, ok := m.Source.(Writer); m.Writable && (!ok || m.Mode != Live || m.IsFile) {
			return nil, fmt.Errorf("the source %s cannot be writable: that takes a live folder or S3 prefix", m.Name)
		}
		for _, other := range mounts[:i] {
			if hostdir.Within(m.At, other.At) || hostdir.Within(other.At, m.At) {
				return nil, fmt.Errorf("the sources %s and %s overlap: give each a path of its own", other.Name, m.Name)
			}
		}
	}
	return mounts, nil
}

// PathOf returns an item's path in the workspace.
func (m *Mount) PathOf(path string) string {
	if path == "" {
		return m.At
	}
	return m.At + "/" + path
}

// Items returns a prepared mount's whole listing, checked and sorted by path.
func (m *Mount) Items(ctx context.Context) ([]Item, error) {
	if git, ok := m.Source.(*gitSource); ok {
		ctx, cancel := context.WithTimeoutCause(ctx, MaxFetchTime, ErrTimeout)
		defer cancel()
		if err := git.prefetch(ctx); err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
	}
	ctx, alive, stop := m.watch(ctx)
	defer stop()
	var items []Item
	seen := map[string]bool{"": true}
	for cursor := ""; ; alive() {
		page, err := m.Source.List(ctx, cursor)
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return nil, err
		}
		if items = append(items, page.Items...); len(items) > MaxFiles || len(seen) > MaxFiles {
			return nil, errTooMany
		}
		if cursor = page.Next; cursor == "" {
			break
		}
		if seen[cursor] {
			return nil, errors.New("the source's listing never ends: it repeats a cursor")
		}
		seen[cursor] = true
	}
	slices.SortFunc(items, func(a, b Item) int { return strings.Compare(a.Path, b.Path) })
	return items, m.check(items)
}

func (m *Mount) check(sorted []Item) error {
	if m.IsFile {
		if len(sorted) != 1 || sorted[0].Path != "" {
			return fmt.Errorf("%w: it should be a single file", ErrBadPath)
		}
		return nil
	}
	// Only a path that begins another can clash with it, and then it begins all that lie between the two.
	var prefixes []string
	for _, item := range sorted {
		if err := CheckPath(item.Path); err != nil {
			return fmt.Errorf("%w: %s", ErrBadPath, err.Error())
		}
		prefixes = slices.DeleteFunc(prefixes, func(path string) bool { return !strings.HasPrefix(item.Path, path) })
		if n := len(prefixes); n > 0 && hostdir.Within(item.Path, prefixes[n-1]) {
			return fmt.Errorf("%w: %q is there twice, or is both a file and a folder", ErrBadPath, prefixes[n-1])
		}
		prefixes = append(prefixes, item.Path)
	}
	return nil
}

// Fetch copies an item of a prepared mount to w, within the mount's limits.
func (m *Mount) Fetch(ctx context.Context, item Item, w io.Writer) (size int64, err error) {
	ctx, alive, stop := m.watch(ctx)
	defer stop()
	if size = item.Size; size <= m.MaxSize {
		var content io.ReadCloser
		if content, err = m.Source.Open(ctx, item); err == nil {
			size, err = io.Copy(w, io.LimitReader(watchedReader{ctx, content, alive}, m.MaxSize+1))
			content.Close()
		}
	}
	switch {
	case err != nil:
		return 0, fmt.Errorf("read %q: %w", m.PathOf(item.Path), cmp.Or(context.Cause(ctx), err))
	case size > m.MaxSize:
		return 0, fmt.Errorf("%q is %w: the source's max_size is %d bytes", m.PathOf(item.Path), ErrTooLarge, m.MaxSize)
	}
	return size, nil
}

// watch returns a context that ends after MaxFetchTime, or once alive has not been called for Timeout.
func (m *Mount) watch(parent context.Context) (ctx context.Context, alive, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	end, timer := time.Now().Add(MaxFetchTime), time.AfterFunc(m.Timeout, func() { cancel(ErrTimeout) })
	return ctx, func() { timer.Reset(min(m.Timeout, time.Until(end))) }, func() {
		timer.Stop()
		cancel(nil)
	}
}

type watchedReader struct {
	ctx   context.Context
	r     io.Reader
	alive func()
}

func (r watchedReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	r.alive()
	return r.r.Read(p)
}

// Close closes the source, if it holds resources.
func (m *Mount) Close() error {
	if c, ok := m.Source.(io.Closer); ok {
		return c.Close()
	}
	return nil
}
