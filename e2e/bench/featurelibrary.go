//go:build linux

package main

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/wsfsd/wsfsd/internal/shell"
	"github.com/wsfsd/wsfsd/session"
	"github.com/wsfsd/wsfsd/session/runtime"
	"github.com/wsfsd/wsfsd/vfs"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/publish"
	"github.com/wsfsd/wsfsd/workspace/source"
	"github.com/wsfsd/wsfsd/workspace/source/syncer"
)

// library is the trial's store, open in this process.
// Most of its methods return what their feature counts.
type library struct {
	*session.Manager
	ctx     context.Context
	home    string
	sandbox *runtime.Sandbox
	cursor  session.Cursor
}

func (l *library) session(name string) *session.Session { return must(l.Get(name)) }

func goRound(t *trial) {
	ctx := context.Background()
	l := &library{ctx: ctx, home: t.home, sandbox: runtime.NewSandbox(runtime.SandboxOptions{})}
	open := func() { l.Manager = must(session.OpenStore(ctx, t.inHome("store.git"), t.inHome("state"))) }
	open()
	t.cleanup(func() { l.sandbox.Close(); _ = l.Shutdown() })
	t.library, t.sh = l, func(name, script string) string {
		r := must(shell.Run(ctx, l.session(name).Tree(), "set -e; "+script, shell.Options{Write: true}))
		expect(r.Status == 0, "%.200s: %s", script, r.Stderr)
		return string(r.Stdout)
	}
	tree := must(l.New(ctx, work, session.Settings{})).Tree()
	durable := func(err error) int { check(err); check(tree.Sync()); return 0 }
	t.timeFiles(verbs{
		"stat": func(path, _ string) int { return int(must(tree.Stat(path)).Size) },
		"read": func(path, _ string) int { return checksum(must(tree.ReadFile(path))) },
		"tail": func(path, end string) int {
			file := must(tree.Stat(path))
			return checksum(must(io.ReadAll(io.NewSectionReader(tree.ReaderAt(file.Ino), int64(file.Size)-int64(len(end)), int64(len(end))))))
		},
		"list": func(dir, _ string) (n int) {
			for _, err := range tree.Sorted(must(tree.Stat(dir)).Ino, vfs.WithAttrs) {
				check(err)
				n++
			}
			return n
		},
		"glob": func(dir, ext string) int { return len(must(tree.Glob(ctx, dir+"/**/*"+ext))) },
		"search": func(dir, text string) (n int) {
			for found, err := range tree.Search(ctx, vfs.Query{Pattern: text, Paths: []string{dir}}) {
				n += len(must(found, err).Lines)
			}
			return n
		},
		"write": func(path, content string) int {
			_, err := tree.WriteFrom(path, strings.NewReader(content), 0o644, nil)
			return durable(err)
		},
		"mkdir":  func(path, _ string) int { _, err := tree.MkdirAll(path, 0o755); return durable(err) },
		"rename": func(from, to string) int { return durable(tree.Rename(from, to)) },
		"copy":   func(from, to string) int { return durable(tree.Copy(from, to)) },
		"remove": func(path, _ string) int { return durable(tree.RemoveAll(path)) },
	}.withTrees().alias("download", "read", "upload", "write").perform)
	t.timeSessions(func(f *sessionFeature) func() int { return f.call })
	t.timeRestart(func() { check(l.sandbox.Close()); check(l.Shutdown()) }, func() {
		report := must(session.Check(t.inHome("state/sessions")))
		expect(report.Sessions > 0 && len(report.Problems) == 0, "the check found %+v", report)
	}, open)
}

func (l *library) workspace() *workspace.Workspace { return l.session(edited).Workspace() }

func (l *library) begin(name string, git bool) int {
	return is(must(l.New(l.ctx, name, session.Settings{Git: git})).Info().Git == git)
}

func (l *library) close(name string) int { return is(l.session(name).Close(l.ctx, true) == nil) }

func (l *library) log() int { return len(must(l.workspace().Log(l.ctx, 5000))) }

func (l *library) fork(name string, forks ...string) int {
	return len(must(l.session(name).Fork(forks...)))
}

func (l *library) rebase(name string) int { return must(l.session(name).Rebase(l.ctx)).Updated }

func (l *library) checkpoint(name, label string) int {
	return is(must(l.session(name).Checkpoint(label)).Label == label)
}

func (l *library) rollback(name, to string) int {
	return is(must(l.session(name).Rollback(l.ctx, to)).Label != "")
}

func (l *library) commit(name string) int {
	return must(l.session(name).Commit(l.ctx, session.CommitOptions{Message: "Edit"})).Files
}

func (l *library) run(name string, args []string) int {
	return is(must(runtime.Exec(l.ctx, l.sandbox, l.session(name), runtime.Command{Args: args})).Status == 0)
}

func (l *library) patch(name string) string {
	var patch strings.Builder
	diff := must(l.session(name).Diff(l.ctx))
	defer diff.Close()
	check(diff.WritePatch(&patch))
	return patch.String()
}

func (l *library) list(changed int) (n int) {
	for _, s := range l.List() {
		n += is(len(must(s.ChangedPaths(l.ctx))) == changed)
	}
	return n
}

func (l *library) history(name, prefix string) (n int) {
	for _, c := range l.session(name).History() {
		n += is(strings.HasPrefix(c.Label, prefix))
	}
	return n
}

func (l *library) watch(name string, until int) (n int) {
	for event, err := range l.session(name).Watch(l.ctx, l.cursor) {
		if n += is(must(event, err).Op == session.OpWrite); n == until {
			break
		}
	}
	return n
}

func (l *library) sync() int {
	spec := source.Spec{Settings: source.Settings{Name: "in", At: "in"}, From: filepath.Join(l.home, "in")}
	mount := must(spec.Open(source.Host{Dir: filepath.Join(l.home, "source")}))
	defer mount.Close()
	s := syncer.New(l.workspace(), must(source.Prepare([]source.Mount{mount})), filepath.Join(l.home, "spool"))
	report := must(s.Run(l.ctx, syncer.Options{})).Sources[0]
	return len(report.Added) + len(report.Updated)
}

func (l *library) publish() int {
	specs := []publish.Spec{{To: filepath.Join(l.home, "out"), From: "in"}}
	p := must(publish.New(l.workspace(), specs, publish.Host{Dir: filepath.Join(l.home, "publish")}))[0]
	report := must(p.Run(l.ctx, must(l.workspace().Head(l.ctx)), publish.Options{}))
	return len(report.Added) + len(report.Updated)
}

func (l *library) snapshot(name string) int {
	check(l.workspace().Tag(l.ctx, name, must(l.workspace().Head(l.ctx)).Commit))
	return is(l.publish() == 0)
}
