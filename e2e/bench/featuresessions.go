//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/wsfsd/wsfsd/internal/control"
)

// edited is the session that the session features start with.
const edited = "edited"

// sessionFeature is one step in the life of a workspace, in the words of each interface that offers it.
type sessionFeature struct {
	name    string
	job     job
	before  func(*sessionFeature)
	command string // with --json, unless it prints a patch
	op      string // of the API, or the path of a route
	request fields
	call    func() int // in Go
	// The answer holds the text each, count times. call returns that count.
	each    string
	count   int
	endless bool // the answer is a stream, which is read only so far
	after   func()
}

func (f *sessionFeature) tally(answer io.ReadCloser) (n int) {
	if !f.endless {
		return bytes.Count(drain(answer), []byte(f.each))
	}
	defer answer.Close()
	for lines := bufio.NewScanner(answer); n < f.count && lines.Scan(); {
		n += bytes.Count(lines.Bytes(), []byte(f.each))
	}
	return n
}

// timeSessions runs every feature for which offer gives a way.
func (t *trial) timeSessions(offer func(*sessionFeature) func() int) {
	t.begin(edited)
	for _, f := range t.sessionFeatures() {
		if run := offer(&f); run != nil {
			t.timeSession(&f, run)
		} else {
			t.record(f.name, f.job, 0, 0)
		}
	}
}

func (t *trial) timeSession(f *sessionFeature, run func() int) {
	if f.before != nil {
		f.before(f)
	}
	var n int
	t.record(f.name, f.job, once(0, func() { n = run() }).wall, 1)
	expect(n == f.count, "%s: the answer holds %s %d times and not %d", f.name, f.each, n, f.count)
	if f.after != nil {
		f.after()
	}
}

func (t *trial) timeRestart(stop, fsck, start func()) {
	t.append(edited, t.src[:changedFiles*t.scale], "restart")
	t.record("stop", tenfold, once(0, stop).wall, 1)
	t.record("fsck", tenfold, once(0, fsck).wall, 1)
	t.record("start again", tenfold, once(0, start).wall, 1)
	t.holds(edited, "restart", changedFiles*t.scale)()
}

func (t *trial) append(session string, names []string, line string) {
	t.sh(session, fmt.Sprintf(`for f in %s; do echo %s >>"$f"; done`, quoted(names), line))
}

// holds returns a check that n files of a session have a line.
func (t *trial) holds(session, line string, n int) func() {
	return func() { t.verify(line, session, outcome{"grep -rlx " + line + " src | wc -l", fmt.Sprint(n)}) }
}

// landed returns a check that n files on the branch have a line.
func (t *trial) landed(line string, n int) func() {
	return func() {
		got := lines(git(t.inHome("store.git"), "grep", "-l", "^"+line+"$", "main", "--", "src", "in"))
		expect(got == n, "%d files on the branch have %q, and not %d", got, line, n)
	}
}

// sessionFeatures are in an order in which each prepares for those after it.
func (t *trial) sessionFeatures() []sessionFeature {
	l, n, many := t.library, changedFiles*t.scale, manySessions*t.scale
	changed, source, spare := t.src[:n], t.src[:sourceFiles*t.scale], t.src[len(t.src)-1:]
	var forks []string
	for i := range many {
		forks = append(forks, fmt.Sprint("fork-", i))
	}
	type before = func(*sessionFeature)
	edit := func(session string, names []string, line string) before {
		return func(*sessionFeature) { t.append(session, names, line) }
	}
	writeOut := func(dir string, names []string, line string) before {
		return func(*sessionFeature) { t.writeOut(dir, names, line) }
	}
	onDisk := func(dir, name, want string) func() {
		return func() {
			got := string(must(os.ReadFile(t.inHome(dir + "/" + name))))
			expect(strings.Contains(got, want), "%s/%s lacks %q", dir, name, want)
		}
	}
	// row is a command on a session, whose operation has the same name. flags and request say the same.
	row := func(name string, j job, op, session, flags string, request fields, each string, count int, call func() int) sessionFeature {
		if request == nil {
			request = fields{}
		}
		if session != "" {
			request["name"] = session
		}
		return sessionFeature{name: name, job: j, command: op + " --json " + session + " " + flags, op: op, request: request, each: each, count: count, call: call}
	}
	field := func(name string, n int) string { return fmt.Sprintf(`"%s":%d,`, name, n) }
	commit := func(name string, j job, session string, files int) sessionFeature {
		return row(name, j, "commit", session, "-m Edit", fields{"message": "Edit"}, field("files", files), 1, func() int { return is(l.commit(session) == files) })
	}
	diff := func(name string, j job, files int) sessionFeature {
		f := row(name, j, "diff", edited, "", nil, "\n+edit\n", files, func() int { return strings.Count(l.patch(edited), "\n+edit\n") })
		f.command = "diff " + edited
		return f
	}
	sync := func(name, kind string, files int) sessionFeature {
		return row(name, tenfold, "sync", "", "", nil, field(kind, files), 1, func() int { return is(l.sync() == files) })
	}
	publish := func(name, kind string, files int) sessionFeature {
		return row(name, tenfold, "publish", "", "", nil, field(kind, files), 1, func() int { return is(l.publish() == files) })
	}
	route := func(name string, j job, path, each string, count int) sessionFeature {
		return sessionFeature{name: name, job: j, op: path, each: each, count: count}
	}
	run := func(name string) sessionFeature {
		args := []string{"test", "-s", ledger}
		return row(name, same, "exec", edited, "", fields{"args": args}, field("status", 0), 1, func() int { return l.run(edited, args) }).
			typed("run --json " + edited + " -- " + strings.Join(args, " "))
	}
	folder, mount := t.inHome("attached"), t.inHome("mount")
	return []sessionFeature{
		row("new", same, "new", "fresh", "", nil, `"name":"fresh"`, 1, func() int { return l.begin("fresh", false) }),
		row("access", same, "access", "fresh", "", nil, `"secret_key"`, 1, nil),
		row("close", same, "close", "fresh", "", nil, `"fresh"`, 1, func() int { return l.close("fresh") }),
		row("log", tenfold, "log", "", "-n 5000", fields{"limit": 5000}, `"commit"`, commits*t.scale, func() int { return l.log() }),
		diff("diff of 1 file", same, 1).with(edit(edited, changed[:1], "edit"), nil),
		diff("diff", tenfold, n).with(edit(edited, changed[1:], "edit"), nil),
		row("checkpoint", same, "checkpoint", edited, "kept", fields{"label": "kept"}, `"kept"`, 1, func() int { return l.checkpoint(edited, "kept") }),
		row("fork", same, "fork", edited, "twin", fields{"new": []string{"twin"}}, `"name"`, 1, func() int { return l.fork(edited, "twin") }).
			with(nil, t.holds("twin", "edit", n)),
		row("fork many", tenfold, "fork", edited, strings.Join(forks, " "), fields{"new": forks}, `"name"`, many, func() int { return l.fork(edited, forks...) }),
		row("ls of those", tenfold*tenfold, "list", "", "", nil, field("changed", n), many+2, func() int { return l.list(n) }).typed("ls --json"),
		row("rollback", tenfold, "rollback", edited, "", nil, `"undo"`, 1, func() int { return l.rollback(edited, "") }).with(nil, t.holds(edited, "edit", 0)),
		row("rollback --to", tenfold, "rollback", edited, "--to kept", fields{"to": "kept"}, `"undo"`, 1, func() int { return l.rollback(edited, "kept") }).
			with(nil, t.holds(edited, "edit", n)),
		row("history", tenfold, "history", "twin", "", nil, `"label":"step`, many, func() int { return l.history("twin", "step") }).with(func(*sessionFeature) {
			for i := range many {
				t.append("twin", spare, "step")
				t.checkpoint("twin", fmt.Sprint("step", i))
			}
		}, nil),
		row("close --discard", tenfold, "close", "twin", "--discard", fields{"discard": true}, `"twin"`, 1, func() int { return l.close("twin") }),
		row("watch", tenfold, "watch", edited, "", nil, `"op":"write"`, n, func() int { return l.watch(edited, n) }).with(func(f *sessionFeature) {
			cursor := t.cursor(edited)
			f.command, f.request["after"], f.endless = f.command+" --after "+cursor, cursor, true
			t.append(edited, changed, "watched")
		}, nil),
		commit("commit", tenfold, edited, n).with(func(*sessionFeature) { t.begin("early"); t.begin("late") }, t.landed("watched", n)),
		commit("commit of 1 file", same, edited, 1).with(edit(edited, spare, "spare"), t.landed("spare", 1)),
		commit("commit of 1 file, again", same, edited, 1).with(edit(edited, spare, "again"), t.landed("again", 1)),
		commit("commit with a merge", tenfold, "early", n).with(func(*sessionFeature) {
			t.sh("early", fmt.Sprintf(`for f in %s; do printf 'top\n%%s\n' "$(cat "$f")" >"$f"; done`, quoted(changed)))
		}, func() { t.landed("top", n)(); t.landed("watched", n)() }),
		row("rebase", tenfold, "rebase", "late", "", nil, field("updated", n+1), 1, func() int { return is(l.rebase("late") == n+1) }).
			with(edit("late", t.src[n:2*n], "late"), func() { t.holds("late", "top", n)(); t.holds("late", "late", n)() }),
		row("new --git", tenfold, "new", "with-git", "--git", fields{"git": true}, `"git":true`, 1, func() int { return l.begin("with-git", true) }),
		row("new --git, another", tenfold, "new", "more-git", "--git", fields{"git": true}, `"git":true`, 1, func() int { return l.begin("more-git", true) }),
		commit("commit of 1 file, --git", same, "with-git", 1).with(edit("with-git", spare, "tracked"), t.landed("tracked", 1)),
		run("run, first"),
		run("run"),
		row("commit --check", same, "commit", "checked", "-m Edit --check true", fields{"message": "Edit", "check": fields{"command": "true"}}, field("files", 1), 1, nil).
			with(func(*sessionFeature) { t.begin("checked"); t.append("checked", spare, "checked") }, t.landed("checked", 1)),
		row("mount", same, "mount", edited, mount, fields{"dir": mount}, `"dir"`, 1, nil).
			with(func(*sessionFeature) { check(os.Mkdir(mount, 0o755)) }, onDisk("mount", changed[0], "watched")),
		row("unmount", same, "unmount", "", mount, fields{"dir": mount}, `"dir"`, 1, nil),
		row("attach", tenfold, "attach", edited, folder, fields{"dir": folder}, field("files", len(t.files)), 1, nil).with(nil, onDisk("attached", changed[0], "watched")),
		row("collect", tenfold, "collect", edited, "", nil, `"src/`, n, nil).with(writeOut("attached", changed, "outside"), t.holds(edited, "outside", n)),
		row("detach", tenfold, "detach", edited, "", nil, `"src/`, n, nil).with(nil, onDisk("attached", changed[0], "watched")),
		sync("sync, first", "added", len(source)).with(writeOut("in", source, "synced"), t.landed("synced", len(source))),
		publish("publish, first", "added", len(source)).with(nil, onDisk("out", source[0], "synced")),
		sync("sync of 1 change", "updated", 1).with(writeOut("in", source[:1], "newer"), t.landed("newer", 1)),
		publish("publish of 1 change", "updated", 1).with(nil, onDisk("out", source[0], "newer")),
		row("snapshot", tenfold, "snapshot", "v1.0", "", nil, field("unchanged", len(source)), 1, func() int { return l.snapshot("v1.0") }).
			with(nil, func() { git(t.inHome("store.git"), "rev-parse", "v1.0") }),
		route("route to a file", same, "/"+t.wide[0], t.files[t.wide[0]], 1),
		route("collection, first", tenfold, "/items/77", `"id":77,`, 1),
		route("collection, filter and sort", tenfold, "/items?tags=t3&sort=-rank", `"t3"`, 50),
		row("glob a live source", tenfold, "glob", edited, "live/**/*"+rareExt, fields{"pattern": "live/**/*" + rareExt}, rareExt, len(source)/20, nil).
			with(func(*sessionFeature) {
				check(os.WriteFile(t.inHome("wsfsd.toml"), []byte(featureConfig+liveConfig), 0o644))
				t.server.restart()
			}, nil),
		row("search a live source", tenfold, "search", edited, rare+" live", fields{"pattern": rare, "paths": []string{"live"}}, rare, len(source)/50, nil),
	}
}

func (f sessionFeature) with(before func(*sessionFeature), after func()) sessionFeature {
	f.before, f.after = before, after
	return f
}

func (f sessionFeature) typed(command string) sessionFeature {
	f.command = command
	return f
}

// is counts a condition that holds.
func is(ok bool) int { return map[bool]int{true: 1}[ok] }

func (t *trial) begin(session string) {
	if t.library != nil {
		t.library.begin(session, false)
	} else {
		t.post("new", fields{"name": session})
	}
}

func (t *trial) checkpoint(session, label string) {
	if t.library != nil {
		t.library.checkpoint(session, label)
	} else {
		t.post("checkpoint", fields{"name": session, "label": label})
	}
}

// cursor returns the present place in a feed, which is what a cursor that is too old is answered with.
func (t *trial) cursor(session string) string {
	if l := t.library; l != nil {
		l.cursor = must(l.session(session).Cursor())
		return string(l.cursor)
	}
	var first struct{ Item control.Event }
	stream := t.open("watch", fields{"name": session, "after": "1"})
	defer stream.Close()
	check(json.NewDecoder(stream).Decode(&first))
	return first.Item.Cursor
}
