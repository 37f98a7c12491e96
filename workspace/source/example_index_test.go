package source_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/source"
	"github.com/wsfsd/wsfsd/workspace/source/syncer"
)

type project struct{ id, name, summary string }

// projectIndex has a page for each project. Paths use names, and the tracker's ids stay in Item.ID.
type projectIndex []project

func (index projectIndex) List(context.Context, string) (page source.Page, err error) {
	for _, p := range index {
		page.Items = append(page.Items, source.Item{Path: p.name + ".md", Size: source.UnknownSize, ID: p.id})
	}
	return page, nil
}

func (index projectIndex) Open(_ context.Context, item source.Item) (io.ReadCloser, error) {
	for _, p := range index {
		if p.id == item.ID {
			return io.NopCloser(strings.NewReader("# " + p.name + "\n\n" + p.summary + "\n")), nil
		}
	}
	return nil, os.ErrNotExist
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// An index of projects is committed to a workspace, and then kept up to date.
func Example_projectIndex() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	ws := must(workspace.Open(ctx, workspace.Options{StateDir: dir}))
	defer ws.Close()

	index := projectIndex{{"prj_81", "billing", "Invoices."}, {"prj_97", "search", "Indexing."}}
	mounts := must(source.Prepare([]source.Mount{{Source: index, Settings: source.Settings{Name: "projects", At: "sources/projects"}}}))
	sync := syncer.New(ws, mounts, filepath.Join(dir, "spool"))
	fmt.Println("added", must(sync.Run(ctx, syncer.Options{})).Sources[0].Added)

	index[1].summary = "Indexing and ranking."
	fmt.Println("updated", must(sync.Run(ctx, syncer.Options{})).Sources[0].Updated)
	// Output:
	// added [sources/projects/billing.md sources/projects/search.md]
	// updated [sources/projects/search.md]
}
