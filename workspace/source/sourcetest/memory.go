package sourcetest

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/wsfsd/wsfsd/workspace/source"
)

// Memory is a source.Writer for tests of what uses one. Its pages hold two files, and the last is empty.
type Memory struct {
	mu    sync.Mutex
	files Files
	vague bool
	fault func(ctx context.Context, method string) error
	calls map[string]int
}

// NewMemory returns a source of the files. If vague is set, it lists neither sizes nor versions.
func NewMemory(files Files, vague bool) *Memory {
	m := &Memory{vague: vague, calls: map[string]int{}}
	m.Replace(files)
	return m
}

// Replace sets the files.
func (m *Memory) Replace(files Files) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.files = Files{}
	maps.Copy(m.files, files)
}

// Files returns a copy of the files.
func (m *Memory) Files() Files {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.files)
}

// Calls returns how often a method was called.
func (m *Memory) Calls(method string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.calls[method]
}

// Fail has fault, unless it is nil, run before each call. Its error is then the call's.
func (m *Memory) Fail(fault func(ctx context.Context, method string) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fault = fault
}

func (m *Memory) do(ctx context.Context, method string, work func() error) error {
	m.mu.Lock()
	fault := m.fault
	m.calls[method]++
	m.mu.Unlock()
	if fault != nil {
		if err := fault(ctx, method); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return work()
}

func (m *Memory) itemLocked(path string) source.Item {
	if m.vague {
		return source.Item{Path: path, Size: source.UnknownSize}
	}
	return source.Item{Path: path, Size: int64(len(m.files[path])), Version: "=" + m.files[path], ID: "id:" + path}
}

// List implements source.Source.
func (m *Memory) List(ctx context.Context, cursor string) (page source.Page, err error) {
	err = m.do(ctx, "List", func() error {
		paths := slices.Sorted(maps.Keys(m.files))
		for i, _ := strconv.Atoi(cursor); i < len(paths) && len(page.Items) < 2; i++ {
			page.Items, page.Next = append(page.Items, m.itemLocked(paths[i])), strconv.Itoa(i+1)
		}
		return nil
	})
	return page, err
}

// Open implements source.Source.
func (m *Memory) Open(ctx context.Context, item source.Item) (r io.ReadCloser, err error) {
	err = m.do(ctx, "Open", func() error {
		content, ok := m.files[item.Path]
		if !ok {
			return fs.ErrNotExist
		}
		r = io.NopCloser(strings.NewReader(content))
		return nil
	})
	return r, err
}

// Put implements source.Writer.
func (m *Memory) Put(ctx context.Context, item source.Item, content io.Reader) (source.Item, error) {
	err := m.do(ctx, "Put", func() error {
		data, err := io.ReadAll(content)
		m.files[item.Path] = string(data)
		item = m.itemLocked(item.Path)
		return err
	})
	return item, err
}

// Delete implements source.Writer.
func (m *Memory) Delete(ctx context.Context, item source.Item) error {
	return m.do(ctx, "Delete", func() error {
		delete(m.files, item.Path)
		return nil
	})
}
