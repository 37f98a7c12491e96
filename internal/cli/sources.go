package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/control"
)

func (a *app) sourcesCommand() *cobra.Command {
	var req control.WorkspaceRequest
	return onWorkspace(&cobra.Command{
		Use:   "sources",
		Short: "List the workspace's sources, with their instructions",
		Args:  positional,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return ask(cmd.Context(), a, control.OpSources, req, describeSources)
		},
	}, &req.Workspace)
}

func describeSources(p *page, sources []control.Source) {
	if len(sources) == 0 {
		p.line("There are no sources. A config file adds them.")
		return
	}
	rows := [][]string{{"NAME", "AT", "MODE", "KIND", "FROM"}}
	for _, s := range sources {
		if s.Writable {
			s.Mode += ", writable"
		}
		if s.CacheTime != "" {
			s.Mode += ", cached for " + s.CacheTime
		}
		rows = append(rows, []string{s.Name, s.At, s.Mode, s.Kind, s.From})
	}
	p.table(rows)
	for _, s := range sources {
		if s.Instructions != "" {
			p.line("\n%s:\n  %s", s.Name, strings.ReplaceAll(s.Instructions, "\n", "\n  "))
		}
	}
}

func (a *app) syncCommand() *cobra.Command {
	var req control.SyncRequest
	cmd := onWorkspace(&cobra.Command{
		Use:   "sync [SOURCE...]",
		Short: "Copy sources into the workspace, as one commit",
		Long: `Copy sources into the workspace, as one commit. If one fails, nothing is applied.

A file that was edited in the workspace is kept. If its source has changed it too,
sync exits 3. Sessions that are open see the commit after wsfsd rebase.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Sources, req.Paths = args, req.Paths || req.DryRun
			return ask(cmd.Context(), a, control.OpSync, req, func(p *page, s control.Synced) { describeSync(p, s, req.DryRun) })
		},
	}, &req.Workspace)
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "show the plan, and change nothing")
	cmd.Flags().BoolVar(&req.Paths, "paths", false, "list the files")
	cmd.Flags().BoolVar(&req.Force, "force", false, "make each path exactly its source, overwriting edits")
	return cmd
}

func describeSync(p *page, s control.Synced, dryRun bool) {
	for _, source := range s.Sources {
		describeTally(p, source.Name, source.Tally)
		for _, path := range source.Kept {
			p.line("  kept the edit to %s", path)
		}
	}
	switch {
	case len(s.Sources) == 0:
		p.line("There are no sources to sync.")
	case dryRun:
		p.line(dryRunNote)
	case s.Commit == "":
		p.line("Nothing to commit.")
	default:
		p.line("Committed to %s as %s. `wsfsd rebase NAME` brings it into an open session.", s.Branch, shortHash(s.Commit))
	}
}

const dryRunNote = "This was a dry run: nothing was changed."

func describeTally(p *page, name string, t control.Tally) {
	p.line("%s: %d added, %d updated, %d removed, %d unchanged", name, t.Added, t.Updated, t.Removed, t.Unchanged)
	if t.Paths == nil {
		return
	}
	for i, paths := range [][]control.Path{t.Paths.Added, t.Paths.Updated, t.Paths.Removed} {
		for _, path := range paths {
			p.line("  %c %s", "AMD"[i], path)
		}
	}
}
