package cli

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/vfs"
)

func (a *app) newCommand() *cobra.Command {
	req := control.NewRequest{Owner: &vfs.Owner{UID: uint32(os.Getuid()), GID: uint32(os.Getgid())}}
	cmd := &cobra.Command{
		Use:        "new NAME",
		Short:      "Start a session",
		SuggestFor: []string{"create"},
		Long: `Start a session: a private, durable view of one commit.

NAME is also its S3 bucket, so it is 3 to 63 lower-case letters, digits and hyphens.`,
		Example: `  wsfsd new fix-login
  wsfsd new review --at v1.2 --read-only
  wsfsd new docs-only --only 'docs/**' --quota 100MiB`,
		Args:              positional,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Name = args[0]
			if err := checkText(append([]string{req.At}, req.Only...)...); err != nil {
				return err
			}
			started, err := call(cmd.Context(), a, control.OpNew, req)
			if err != nil {
				return err
			}
			if started.Warning != "" {
				a.note("%s", started.Warning)
			}
			return show(a, started, func(p *page, s control.Started) {
				p.line("Started %s at %s of %s.", s.Name, shortHash(s.Base), s.Workspace)
			})
		},
	}
	f := cmd.Flags()
	f.StringVar(&req.At, "at", "", "start at the commit, branch or tag `REV` (default the workspace's head)")
	f.BoolVar(&req.ReadOnly, "read-only", false, "refuse every write")
	f.Var((*ownerFlag)(req.Owner), "owner", "who owns the commit's files")
	f.Lookup("owner").DefValue = "yours" // the manual page is made on another machine
	f.BoolVar(&req.Scratch, "scratch", false, "never wait for the disk: writes survive a crash of the server, but not a power cut")
	f.BoolVar(&req.Git, "git", false, "give the session a private .git, so that git works inside it")
	f.Var((*sizeFlag)(&req.Quota), "quota", "the most that the session may store (default half of the free disk)")
	f.StringArrayVar(&req.Only, "only", nil, "hide all that does not match `GLOB` (repeatable)")
	return onWorkspace(cmd, &req.Workspace)
}

func (a *app) lsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "ls",
		Short: "List the sessions",
		Long:  "List the sessions, with their changed files, size and clients, and the others that changed the same files.",
		Args:  positional,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return ask(cmd.Context(), a, control.OpList, control.None{}, listSessions)
		},
	}
}

func listSessions(p *page, sessions []control.ListedSession) {
	rows := [][]string{{"NAME", "WORKSPACE", "BASE", "CHANGED", "SIZE", "CLIENTS", "OVERLAPS", "NOTES"}}
	for _, s := range sessions {
		changed := strconv.Itoa(s.Changed)
		if s.Problem != "" {
			changed = "?"
		}
		rows = append(rows, []string{
			s.Name, s.Workspace, shortHash(s.Base), changed, humanize.IBytes(uint64(s.Bytes)),
			strconv.Itoa(s.Clients), describeOverlaps(s), sessionNotes(s),
		})
	}
	p.table(rows)
}

func describeOverlaps(s control.ListedSession) string {
	const shown = 3
	var parts []string
	for i, o := range s.Overlaps {
		switch {
		case i == shown:
			return fmt.Sprintf("%s and %d more", strings.Join(parts, ", "), s.Overlapping-shown)
		case o.Files == 1:
			parts = append(parts, fmt.Sprintf("%s (%s)", o.Session, o.Paths[0]))
		default:
			parts = append(parts, fmt.Sprintf("%s (%d files)", o.Session, o.Files))
		}
	}
	if parts == nil {
		return "-"
	}
	return strings.Join(parts, ", ")
}

func sessionNotes(s control.ListedSession) string {
	var notes []string
	add := func(applies bool, note string) {
		if applies {
			notes = append(notes, note)
		}
	}
	add(s.ReadOnly, "read-only")
	add(s.Scratch, "scratch")
	add(s.Git, "git")
	add(len(s.Only) > 0, "only "+strings.Join(s.Only, " "))
	add(len(s.Conflicts) > 0, count(len(s.Conflicts), "conflict"))
	add(s.Problem != "", s.Problem)
	return strings.Join(notes, ", ")
}

func (a *app) forkCommand() *cobra.Command {
	return a.onSession(&cobra.Command{
		Use:     "fork NAME NEW...",
		Short:   "Copy a session, with its ignored files and mtimes",
		Example: `  wsfsd fork built agent-1 agent-2 agent-3`,
		RunE: func(cmd *cobra.Command, args []string) error {
			req := control.ForkRequest{Name: args[0], New: args[1:]}
			return ask(cmd.Context(), a, control.OpFork, req, func(p *page, forks []control.Session) {
				for _, s := range forks {
					p.line("Forked %s as %s.", req.Name, s.Name)
				}
			})
		},
	})
}

func (a *app) closeCommand() *cobra.Command {
	var req control.CloseRequest
	cmd := a.onSession(&cobra.Command{
		Use:        "close NAME",
		Short:      "End a session",
		SuggestFor: []string{"rm", "remove", "delete", "discard"},
		Long: `End a session, and free its space.

A session that holds anything that is in no commit, ignored files included, needs --discard.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Name = args[0]
			return ask(cmd.Context(), a, control.OpClose, req, func(p *page, c control.Closed) { p.line("Closed %s.", c.Name) })
		},
	})
	cmd.Flags().BoolVar(&req.Discard, "discard", false, "throw away what is in no commit")
	return cmd
}
