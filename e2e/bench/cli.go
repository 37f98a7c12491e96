//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
)

// newContender times `wsfsd new`.
func (s server) newContender(name string) contender {
	return contender{name: name, round: func() sample {
		defer s.run("close", "fresh")
		return once(0, func() { s.run("new", "fresh") })
	}}
}

func cliRows(b *bench) {
	repo, theirs, tree := b.cloneRepo(), b.cloneRepo(), filepath.Join(b.tempDir(""), "tree")
	s := b.serve("", repo)
	b.compare("new", goal{metric: wallTime, times: 50}, s.newContender("wsfsd"), contender{name: "git worktree add", round: func() sample {
		defer unix.Sync()
		defer git(theirs, "worktree", "remove", "--force", tree)
		return once(0, func() { git(theirs, "worktree", "add", "--quiet", "--detach", tree, "main") })
	}})

	git(theirs, "worktree", "add", "--quiet", tree, "main")
	client, edits := b.dialP9(s.asPeer(s.Listen.P9, s.begin("work"))), 0
	for _, count := range []int{10, 5000} {
		files := b.repository().smallSample(count, 1)
		// Each round starts every file with a new line, and with all writeback done.
		edit := func(write func(name string, line []byte)) {
			edits++
			for _, f := range files {
				write(f.path, fmt.Appendf(nil, "// edit %d\n", edits))
			}
			unix.Sync()
		}
		b.compare(fmt.Sprintf("commit of %d files", count), goal{metric: wallTime, times: 3},
			contender{name: "wsfsd", round: func() sample {
				edit(func(name string, line []byte) { store(client, name, line, len(line)) })
				defer func() {
					changed := strings.Count(git(repo, "diff", "--name-only", "main~", "main"), "\n") + 1
					expect(changed == len(files), "the commit has %d files", changed)
				}()
				return once(0, func() { s.run("commit", "work", "-m", "Edit") })
			}},
			contender{name: "git add and commit", round: func() sample {
				edit(func(name string, line []byte) {
					f := must(os.OpenFile(filepath.Join(tree, name), os.O_WRONLY, 0))
					must(f.Write(line))
					check(f.Close())
				})
				return once(0, func() { git(tree, "add", "-A"); git(tree, "commit", "-qm", "Edit") })
			}})
	}
}

// openLibrary starts a session through the Go API, with every cache empty.
func (b *bench) openLibrary(opts workspace.Options) *session.Session {
	state := b.tempDir("")
	opts.StateDir = filepath.Join(state, "workspace")
	ws := must(workspace.Open(context.Background(), opts))
	b.cleanup(func() { ws.Close() })
	m := must(session.Open(session.Options{Dir: filepath.Join(state, "sessions"), Workspaces: []*workspace.Workspace{ws}}))
	b.cleanup(func() { _ = m.Shutdown() })
	return must(m.New(context.Background(), "work", session.Settings{}))
}

// coldReader times the reading of every file through the Go API.
func (b *bench) coldReader(name string, opts workspace.Options) contender {
	total := 0
	for _, f := range b.repository().files {
		total += f.size
	}
	return contender{name: name, round: func() (s sample) {
		check(b.scope(func() {
			tree, read := vfs.Tree{FS: b.openLibrary(opts).FS()}, 0
			s = once(0, func() {
				check(tree.Walk("", vfs.NamesOnly, func(path string, node vfs.Attr) error {
					if node.Mode.IsRegular() {
						read += len(must(tree.ReadFile(path)))
					}
					return nil
				}))
			})
			expect(read >= total, "read %d bytes of %d", read, total)
		}))
		return s
	}}
}

func coldReadRow(b *bench) {
	repo := b.cloneRepo()
	hashes := git(repo, "ls-tree", "-r", "--object-only", "main") + "\n"
	b.compare("read every file, cold", goal{metric: wallTime, times: 0.67},
		b.coldReader("wsfsd", workspace.Options{Store: repo}),
		contender{name: "git cat-file", round: func() sample {
			cmd := exec.Command("git", "cat-file", "--batch", "--buffer")
			cmd.Dir, cmd.Stdin, cmd.Stdout = repo, strings.NewReader(hashes), io.Discard
			return once(0, func() { check(cmd.Run()) })
		}})
}
