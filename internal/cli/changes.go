package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/control"
)

func (a *app) diffCommand() *cobra.Command {
	var nameStatus, stat bool
	cmd := a.onSession(&cobra.Command{
		Use:   "diff NAME",
		Short: "Show what a commit would hold",
		Long: `Show what a commit would hold, as a patch that git apply accepts.

With --json it lists the files, and what a commit would leave out.`,
		Example: `  wsfsd diff fix-login --stat
  wsfsd diff fix-login | git apply`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := notBoth(cmd, "name-status", "stat"); err != nil {
				return err
			}
			req := control.DiffRequest{Name: args[0]}
			switch {
			case a.json:
				return ask(cmd.Context(), a, control.OpChanges, control.SessionRequest{Name: req.Name}, nil)
			case nameStatus:
				req.Format = control.NameStatus
			case stat:
				req.Format = control.Stat
			}
			return follow(cmd.Context(), a, control.OpDiff, req, func(c control.Chunk) error {
				_, err := a.stdout.Write(c.Data)
				return err
			})
		},
	})
	cmd.Flags().BoolVar(&nameStatus, "name-status", false, "print only each file's status and path")
	cmd.Flags().BoolVar(&stat, "stat", false, "print only how many lines changed in each file")
	return cmd
}

func (a *app) commitCommand() *cobra.Command {
	var (
		req        control.CommitRequest
		paragraphs []string
		check      string
		checkFlags confinementFlags
	)
	cmd := a.onSession(&cobra.Command{
		Use:   "commit NAME",
		Short: "Land a session's changes as a git commit",
		Long: `Land a session's changes as a git commit, merged with what others have landed.

The session stays mounted and usable, and its files do not change. A conflict
exits 3 and a refusal exits 4, and neither changes anything.`,
		Example: `  wsfsd commit fix-login -m 'Fix login'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if paragraphs == nil {
				return control.Errorf(control.Invalid, "a commit needs a message").WithHint("Add one, as in: wsfsd commit %s -m 'Fix login'", quote(args[0]))
			}
			req.Name, req.Message = args[0], strings.Join(paragraphs, "\n\n")
			if err := checkText(req.Message, req.Author, req.IfHead); err != nil {
				return err
			}
			var err error
			if req.Check, err = checkFlags.check(check); err != nil {
				return err
			}
			committed, err := call(cmd.Context(), a, control.OpCommit, req)
			if err != nil {
				return err
			}
			for _, warning := range committed.Warnings {
				a.note("%s", warning)
			}
			return show(a, committed, describeCommit)
		},
	})
	f := cmd.Flags()
	f.StringArrayVarP(&paragraphs, "message", "m", nil, "the commit message `MSG` (required; each further one is a paragraph)")
	f.StringVar(&req.Author, "author", "", "the author, as `'Name <email>'` (default git's configured identity)")
	f.StringVar(&req.IfHead, "if-head", "", "commit only if the branch is still at the commit `ID`")
	f.StringVar(&check, "check", "", "commit only if the shell line `CMD` passes on the merged tree, in the sandbox")
	checkFlags.add(cmd, "the check", "10m")
	return cmd
}

func describeCommit(p *page, c control.Committed) {
	if c.Commit == "" {
		p.line("Nothing to commit.")
	} else {
		p.line("Committed %s to %s as %s.", count(c.Files, "file"), c.Branch, shortHash(c.Commit))
	}
	if c.LeftOut.Paths == 0 {
		return
	}
	var examples []string
	for _, path := range c.LeftOut.Examples {
		examples = append(examples, path.String())
	}
	if more := c.LeftOut.Paths - len(examples); more > 0 {
		examples = append(examples, fmt.Sprintf("%d more", more))
	}
	p.line("Left out %s, still in the session: %s", count(c.LeftOut.Paths, "path"), strings.Join(examples, ", "))
}

func (a *app) rebaseCommand() *cobra.Command {
	return a.onSession(&cobra.Command{
		Use:   "rebase NAME",
		Short: "Bring the workspace's newer commits into a session",
		Long: `Bring the workspace's newer commits into a session.

Where they conflict with the session's changes, it leaves markers as git does, and exits 3.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := call(cmd.Context(), a, control.OpRebase, control.SessionRequest{Name: args[0]})
			if err != nil {
				return err
			}
			err = show(a, r, func(p *page, r control.Rebased) {
				p.line("Rebased %s onto %s, and updated %s.", args[0], shortHash(r.Head), count(r.Updated, "file"))
			})
			if err != nil || len(r.Conflicts) == 0 {
				return err
			}
			e := control.Errorf(control.Conflict, "the rebase left conflicts in %s:", count(len(r.Conflicts), "file"))
			e.Paths = r.Conflicts
			return e.WithHint("Resolve them in the session, then run `wsfsd commit %s`.", args[0])
		},
	})
}

func (a *app) watchCommand() *cobra.Command {
	var req control.WatchRequest
	cmd := a.onSession(&cobra.Command{
		Use:   "watch NAME",
		Short: "Stream a session's changes",
		Long: `Print each change to a session as it happens, until the session is closed.

The kinds are create, write, attrib, remove, rename, and reset, after which any
file may have changed. With --json each line has a cursor, for --after.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Name = args[0]
			return follow(cmd.Context(), a, control.OpWatch, req, func(e control.Event) error { return show(a, e, describeEvent) })
		},
	})
	cmd.Flags().StringVar(&req.After, "after", "", "resume after the change with this `CURSOR` (default now)")
	return cmd
}

func describeEvent(p *page, e control.Event) {
	switch {
	case e.From != "":
		p.line("%s %s -> %s", e.Op, e.From, e.Path)
	case e.Path != "":
		p.line("%s %s", e.Op, e.Path)
	default:
		p.line("%s", e.Op)
	}
}
