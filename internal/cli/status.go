package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/server"
	"github.com/wsfsd/wsfsd/workspace"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Describe the running server",
		Long: `Describe the running server. It fails until the server is ready.

With --json it also counts the requests, by protocol and operation.`,
		Args: positional,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := a.connect(cmd.Context(), 0)
			if err != nil {
				return err
			}
			status, err := control.OpStatus.Call(cmd.Context(), client, control.None{})
			if err != nil {
				return err
			}
			return show(a, status, func(p *page, s control.Status) {
				rows := [][]string{{"pid", strconv.Itoa(s.PID)}, {"version", s.Version}, {"started", timestamp(s.Started)}}
				p.table(append(rows, serverRows(s)...))
			})
		},
	}
}

// serverRows describes a server for status and for serve.
func serverRows(s control.Status) [][]string {
	var rows [][]string
	for _, w := range s.Workspaces {
		rows = append(rows, []string{"workspace", describeWorkspace(w)})
		if w.Warning != "" {
			rows = append(rows, []string{"warning", w.Warning})
		}
	}
	rows = append(rows, []string{"state", s.State.String()})
	for _, l := range server.Listeners() {
		rows = append(rows, []string{string(l.Protocol), string(s.Listen[l.Protocol])})
	}
	rows = append(rows, []string{"sessions", strconv.Itoa(s.Sessions)})
	if s.Problem != "" {
		rows = append(rows, []string{"problem", s.Problem})
	}
	return rows
}

func describeWorkspace(w control.Workspace) string {
	commits := "commits go to " + w.Branch
	if w.ReadOnly {
		commits = "read-only"
	}
	if w.Root != "" {
		commits = "only " + w.Root.String() + ", " + commits
	}
	if w.Location == "" || w.Location == workspace.Memory {
		return fmt.Sprintf("%s: %s, %s", w.Name, w.Kind, commits)
	}
	return fmt.Sprintf("%s: %s (%s), %s", w.Name, w.Location, w.Kind, commits)
}

func (a *app) logCommand() *cobra.Command {
	var req control.LogRequest
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List the workspace's commits, newest first",
		Args:  positional,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if req.Limit == 0 { // which the API takes for its default
				return control.Errorf(control.Invalid, "--limit must be above zero")
			}
			return ask(cmd.Context(), a, control.OpLog, req, func(p *page, log []control.LogEntry) {
				var rows [][]string
				for _, e := range log {
					author, _, _ := strings.Cut(e.Author, " <")
					subject, _, _ := strings.Cut(e.Message, "\n")
					rows = append(rows, []string{shortHash(e.Commit), timestamp(e.Time), author, strings.TrimSpace(subject)})
				}
				p.table(rows)
			})
		},
	}
	onWorkspace(cmd, &req.Workspace)
	cmd.Flags().IntVarP(&req.Limit, "limit", "n", control.DefaultLog, "list at most `N` commits")
	return cmd
}
