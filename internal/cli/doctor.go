package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/server"
	"github.com/wsfsd/wsfsd/internal/statedir"
	"github.com/wsfsd/wsfsd/workspace"
)

type verdict string

const (
	passed verdict = "ok"
	warned verdict = "warning" // some uses will not work
	failed verdict = "failed"  // serving will not work
)

// finding is the result of one of doctor's checks.
type finding struct {
	Check  string  `json:"check"`
	Status verdict `json:"status"`
	Detail string  `json:"detail"`
	Hint   string  `json:"hint,omitempty"`
}

func fine(check, format string, args ...any) finding {
	return finding{Check: check, Status: passed, Detail: control.Escape(fmt.Sprintf(format, args...))}
}

func problem(check string, status verdict, err error, hint string) finding {
	e := control.AsError(err)
	if e.Hint != "" {
		hint = e.Hint
	}
	return finding{check, status, e.Message, hint}
}

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check this machine, the repository and the server",
		Long:  "Check this machine, the enclosing repository and the server, and try the sandbox.\nIt exits 1 if serving would not work.",
		Args:  positional,
		RunE: func(cmd *cobra.Command, _ []string) error {
			findings := a.examine(cmd.Context())
			if err := show(a, findings, listFindings); err != nil {
				return err
			}
			if slices.ContainsFunc(findings, func(f finding) bool { return f.Status == failed }) {
				return control.Errorf(control.Failed, "a check failed").WithHint("Follow the advice below it, and run `wsfsd doctor` again.")
			}
			return nil
		},
	}
}

func listFindings(p *page, findings []finding) {
	var rows [][]string
	for _, f := range findings {
		rows = append(rows, []string{string(f.Status), f.Check, f.Detail})
		for line := range strings.Lines(f.Hint) {
			rows = append(rows, []string{"", "", strings.TrimSpace(line)})
		}
	}
	p.table(rows)
}

func (a *app) examine(ctx context.Context) []finding {
	var status control.Status
	dir, borrowed, err := a.findServer(ctx, 0)
	if borrowed {
		err = fmt.Errorf("this repository has none, and the only one running is in %s", dir)
	} else if err == nil {
		status, err = control.OpStatus.Call(ctx, control.NewClient(dir.Socket()), control.None{})
	}
	var findings []finding
	if err == nil {
		findings = append(findings, examineServer(status), examineDisk(string(status.State)))
	} else {
		findings = append(findings, problem("server", warned, err, "Start one with `wsfsd serve`."))
		findings = append(findings, a.examineBeforeStart(ctx)...)
	}
	findings = append(findings, examineFileLimit())
	if runtime.GOOS == "linux" {
		findings = append(findings, examineFUSE(), examineSandbox(ctx), examineClient("nfs"), examineClient("9p"))
	}
	return findings
}

func examineServer(s control.Status) finding {
	switch {
	case s.Problem != "":
		return problem("server", failed, errors.New(s.Problem), "Put the disk right, then restart the server.")
	case s.Version != version():
		return problem("server", warned, fmt.Errorf("it runs %s, and this command is %s", s.Version, version()), "Restart the server.")
	}
	return fine("server", "pid %d, healthy, %s", s.PID, count(s.Sessions, "session"))
}

// examineBeforeStart checks what a plain "wsfsd serve" would need here.
func (a *app) examineBeforeStart(ctx context.Context) []finding {
	place, err := here()
	if err != nil {
		return []finding{problem("repository", failed, err, "")}
	}
	findings := []finding{examineRepository(ctx, place.Repo)}
	dir, _, err := a.findState(func(h statedir.Home, p statedir.Place) (statedir.Dir, error) { return h.For(p.Repo), nil })
	if err == nil {
		err = dir.Vet()
	}
	if err != nil {
		findings = append(findings, problem("state", failed, err, "Pass --state with a new or empty directory of your own."))
	} else {
		findings = append(findings, examineDisk(string(dir)))
	}
	for _, l := range server.Listeners() {
		if l.Optional {
			continue
		}
		check := string(l.Protocol) + " port"
		if err := server.CheckListen(ctx, l.Protocol, l.Default); err != nil {
			findings = append(findings, problem(check, warned, err, ""))
		} else {
			findings = append(findings, fine(check, "%s is free", l.Default))
		}
	}
	return findings
}

func examineRepository(ctx context.Context, repo string) finding {
	const check = "repository"
	if repo == "" {
		return fine(check, "there is none here, so serve needs a REPO or starts empty")
	}
	scratch, err := os.MkdirTemp("", "wsfsd-doctor")
	if err != nil {
		return problem(check, warned, err, "Set TMPDIR to a directory that you can write.")
	}
	defer os.RemoveAll(scratch)
	w, err := workspace.Open(ctx, workspace.Options{Store: repo, StateDir: scratch, ReadOnly: true})
	if err != nil {
		return problem(check, failed, err, "Serve a fresh clone of it.")
	}
	defer w.Close()
	head, err := w.Head(ctx)
	if err == nil {
		_, err = w.Tree(head.Tree)
	}
	if err != nil {
		return problem(check, failed, err, "Run `git fsck` in it.")
	}
	d := w.Describe()
	if err := unix.Access(d.GitDir, unix.W_OK); err != nil {
		return problem(check, warned, fmt.Errorf("cannot write to %s: %w", d.GitDir, err), "Serve it with --read-only, or serve a clone.")
	}
	return fine(check, "%s (%s), commits go to %s", d.Location, d.Kind, d.Branch)
}
