package source_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/rules"
	"github.com/wsfsd/wsfsd/workspace/source"
	"github.com/wsfsd/wsfsd/workspace/source/live"
)

type document struct {
	title, text string
	revision    int
}

func (d document) item(id string) source.Item {
	return source.Item{Path: d.title, Size: int64(len(d.text)), Version: strconv.Itoa(d.revision), ID: id}
}

// documentService knows its documents by id, and accepts edits.
type documentService struct {
	mu    sync.Mutex
	byID  map[string]document
	edits int
}

func (s *documentService) List(context.Context, string) (page source.Page, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, d := range s.byID {
		page.Items = append(page.Items, d.item(id))
	}
	return page, nil
}

func (s *documentService) Open(_ context.Context, item source.Item) (io.ReadCloser, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d, ok := s.byID[item.ID]; ok {
		return io.NopCloser(strings.NewReader(d.text)), nil
	}
	return nil, os.ErrNotExist
}

func (s *documentService) Put(_ context.Context, item source.Item, content io.Reader) (source.Item, error) {
	text, err := io.ReadAll(content)
	if err != nil {
		return item, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.edits++; item.ID == "" {
		item.ID = fmt.Sprint("new_", s.edits)
	}
	s.byID[item.ID] = document{item.Path, string(text), s.edits}
	return s.byID[item.ID].item(item.ID), nil
}

func (s *documentService) Delete(_ context.Context, item source.Item) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byID, item.ID)
	return nil
}

// A document service appears in every session, and a write to a file edits its document.
func Example_documentService() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	ws := must(workspace.Open(ctx, workspace.Options{StateDir: dir}))
	defer ws.Close()

	service := &documentService{byID: map[string]document{"doc_7": {title: "plan.md", text: "Draft"}}}
	settings := source.Settings{Name: "docs", At: "docs", Mode: source.Live, Writable: true}
	sources := live.New(must(source.Prepare([]source.Mount{{Source: service, Settings: settings}})), live.Options{})
	defer sources.Close()
	sessions := must(session.Open(session.Options{
		Dir: filepath.Join(dir, "sessions"), Workspaces: []*workspace.Workspace{ws},
		Wrap: func(_ *workspace.Workspace, fsys vfs.FS, set *rules.Set, owner vfs.Owner) vfs.FS {
			return sources.Wrap(fsys, set, owner)
		},
	}))
	defer func() { _ = sessions.Shutdown() }()

	tree := vfs.Tree{FS: must(sessions.New(ctx, "agent", session.Settings{})).FS()}
	fmt.Printf("%s\n", must(tree.ReadFile("docs/plan.md")))
	if err := tree.WriteFile("docs/plan.md", []byte("Final"), 0o644); err != nil {
		log.Print(err)
	}
	fmt.Println(service.byID["doc_7"].text)
	// Output:
	// Draft
	// Final
}
