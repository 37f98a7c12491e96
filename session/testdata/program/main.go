package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
)

func main() {
	ctx := context.Background()
	sessions := must(session.OpenStore(ctx, os.Args[1], os.Args[2])) // a repository, and a state directory
	defer sessions.Shutdown()
	s := must(sessions.New(ctx, "fix-login", session.Settings{}))
	files := s.Tree()
	for found, err := range files.Search(ctx, vfs.Query{Pattern: "TODO", Globs: []string{"*.md"}}) {
		check(err)
		check(files.WriteFile(found.Path, append(must(files.ReadFile(found.Path)), "Done.\n"...), 0o644))
	}
	check(files.Copy("README.md", "NOTES.md"))
	fmt.Println(must(files.Glob(ctx, "**/*.md")))
	diff := must(s.Diff(ctx))
	check(diff.WritePatch(os.Stdout))
	diff.Close()
	fmt.Println(must(s.Commit(ctx, session.CommitOptions{Message: "Finish the notes"})).Commit)
	check(s.Close(ctx, false))
}

func must[T any](v T, err error) T { check(err); return v }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
