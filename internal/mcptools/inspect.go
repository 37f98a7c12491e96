package mcptools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/shell"
)

func (t *tools) addInspecting() {
	commands := slices.DeleteFunc(shell.Commands(false), func(name string) bool {
		return len(t.Shell.Commands) > 0 && !slices.Contains(t.Shell.Commands, name)
	})
	add(t, Inspect, "shell", "Run a bash script that reads the session, starting in "+shell.Root+". Pipes, globs, loops and substitution work. "+
		"It cannot write or start programs, and keeps nothing between calls. Besides echo, printf, test and read it has: "+strings.Join(commands, ", ")+".", t.shell)
	add(t, Inspect, "read", "Read a text file, with line numbers.", t.read)
	add(t, Inspect, "glob", "List the paths that match a pattern.", t.glob)
	add(t, Inspect, "search", "Find lines in the session's text files.", t.search)
	add(t, Inspect, "diff", "Show what has changed in the session since its base commit.", t.diff)
}

type shellInput struct {
	Script string `json:"script"`
}

func (t *tools) shell(ctx context.Context, in shellInput) (string, error) {
	req := t.Shell
	req.Script = in.Script
	r, err := control.OpShell.Call(ctx, t.Client, req)
	if err != nil {
		return "", err
	}
	text := string(r.Stdout)
	if len(r.Stderr) > 0 {
		text = endLine(text) + "[stderr]\n" + string(r.Stderr)
	}
	if r.Status == 0 {
		return text, nil
	}
	// A status with no message, such as grep's 1, is an answer and not a failure.
	if text = fmt.Sprintf("%s[exit status %d]", endLine(text), r.Status); len(r.Stderr) == 0 {
		return text, nil
	}
	return "", errors.New(text)
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

type readInput struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty" jsonschema:"the first line to read, from 1"`
	Limit  int    `json:"limit,omitempty" jsonschema:"the most lines to read"`
}

func (t *tools) read(ctx context.Context, in readInput) (string, error) {
	text, err := control.OpReadText.Call(ctx, t.Client, control.ReadTextRequest{Name: t.session, Path: inSession(in.Path), Line: in.Offset, Lines: in.Limit})
	var b strings.Builder
	next := text.Line
	for _, line := range text.Lines {
		if b.Len() > 0 && b.Len()+len(line)+8 > t.limit() {
			break
		}
		b.WriteString(t.capped(fmt.Sprintf("%6d\t%s\n", next, line)))
		next++
	}
	switch {
	case text.Cut:
		fmt.Fprintf(&b, "\n[line %d of %d is too long to show whole: use cut or grep -o in the shell]", text.Line, text.Total)
	case len(text.Lines) == 0:
		fmt.Fprintf(&b, "[the file has %d lines]", text.Total)
	case next <= text.Total:
		fmt.Fprintf(&b, "[the file has %d lines: continue with offset %d]", text.Total, next)
	}
	return b.String(), err
}

type globInput struct {
	Pattern string `json:"pattern" jsonschema:"such as src/**/*.{go,md}"`
}

func (t *tools) glob(ctx context.Context, in globInput) (string, error) {
	paths, err := control.OpGlob.Call(ctx, t.Client, control.GlobRequest{Name: t.session, Pattern: string(inSession(in.Pattern))})
	var b strings.Builder
	for _, path := range paths {
		fmt.Fprintln(&b, path)
	}
	return t.capped(cmp.Or(b.String(), "[no path matches]")), err
}

type searchInput struct {
	Pattern    string   `json:"pattern" jsonschema:"literal text, unless regexp is set"`
	Regexp     bool     `json:"regexp,omitempty" jsonschema:"the pattern is an RE2 regular expression"`
	IgnoreCase bool     `json:"ignore_case,omitempty"`
	Path       string   `json:"path,omitempty" jsonschema:"a file or directory to search, by default all"`
	Globs      []string `json:"globs,omitempty" jsonschema:"files to choose, such as *.go, or with ! to leave out"`
	Context    int      `json:"context,omitempty" jsonschema:"lines to show on each side"`
	Limit      int      `json:"limit,omitempty" jsonschema:"the most matching lines"`
}

func (t *tools) search(ctx context.Context, in searchInput) (string, error) {
	found, err := control.OpSearch.Call(ctx, t.Client, control.SearchRequest{
		Name: t.session, Pattern: in.Pattern, Regexp: in.Regexp, IgnoreCase: in.IgnoreCase,
		Paths: []control.Path{inSession(in.Path)}, Globs: in.Globs, Context: in.Context, Limit: in.Limit,
	})
	var b strings.Builder
	for _, path := range found.Skipped {
		fmt.Fprintf(&b, "[%v was not searched: a line is too long]\n", path)
	}
	for _, m := range found.Matches {
		mark := ":"
		if m.Context {
			mark = "-"
		}
		if m.Cut {
			m.Text += " [cut]"
		}
		fmt.Fprintf(&b, "%v%s%d%s%s\n", m.Path, mark, m.Line, mark, m.Text)
	}
	if found.Truncated {
		b.WriteString("[more lines match]")
	}
	return t.capped(cmp.Or(b.String(), "[no line matches]")), err
}

type diffInput struct {
	Format control.DiffFormat `json:"format,omitempty" jsonschema:"stat or name-status, in place of the patch"`
}

var errEnough = errors.New("the rest would be cut")

func (t *tools) diff(ctx context.Context, in diffInput) (string, error) {
	var b strings.Builder
	err := control.OpDiff.Call(ctx, t.Client, control.DiffRequest{Name: t.session, Format: in.Format}, func(c control.Chunk) error {
		if b.Write(c.Data); b.Len()/utf8.UTFMax > t.limit() {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return t.capped(cmp.Or(b.String(), "[nothing has changed]")), err
}
