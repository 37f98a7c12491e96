package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/control"
)

func addPublishFlags(cmd *cobra.Command, dryRun, adopt, paths *bool) {
	cmd.Flags().BoolVar(dryRun, "dry-run", false, "show the plan, and change nothing")
	cmd.Flags().BoolVar(adopt, "adopt", false, "take over a directory or prefix that holds other files")
	cmd.Flags().BoolVar(paths, "paths", false, "list the files")
}

func (a *app) publishCommand() *cobra.Command {
	var req control.PublishRequest
	cmd := onWorkspace(&cobra.Command{
		Use:   "publish",
		Short: "Send the workspace's tree to its targets",
		Long: `Send the workspace's committed tree to each target in the config file.

It adds nothing to the workspace's history, and can be repeated after a failure.`,
		Args: positional,
		RunE: func(cmd *cobra.Command, _ []string) error {
			req.Paths = req.Paths || req.DryRun
			return ask(cmd.Context(), a, control.OpPublish, req, func(p *page, r control.Published) { describePublished(p, r, req.DryRun) })
		},
	}, &req.Workspace)
	addPublishFlags(cmd, &req.DryRun, &req.Adopt, &req.Paths)
	cmd.Flags().StringVar(&req.At, "at", "", "publish the commit or snapshot `REV` (default the head)")
	return cmd
}

func (a *app) snapshotCommand() *cobra.Command {
	var req control.SnapshotRequest
	cmd := onWorkspace(&cobra.Command{
		Use:     "snapshot NAME",
		Short:   "Name the workspace's head in its store, and publish it",
		Example: "  wsfsd snapshot v1.2\n  wsfsd new review --at v1.2",
		Args:    positional,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkText(args[0]); err != nil {
				return err
			}
			req.Name, req.Paths = args[0], req.Paths || req.DryRun
			return ask(cmd.Context(), a, control.OpSnapshot, req, func(p *page, r control.Published) { describePublished(p, r, req.DryRun) })
		},
	}, &req.Workspace)
	addPublishFlags(cmd, &req.DryRun, &req.Adopt, &req.Paths)
	return cmd
}

func describePublished(p *page, r control.Published, dryRun bool) {
	if r.Snapshot != "" && !dryRun {
		p.line("Recorded %s as the snapshot %s.", shortHash(r.Commit), r.Snapshot)
	}
	for _, t := range r.Targets {
		if t.Commit != "" {
			t.To += fmt.Sprintf(" (%s)", shortHash(t.Commit))
		}
		describeTally(p, t.To, t.Tally)
		for _, path := range t.Skipped {
			p.line("  skipped %s, which it cannot hold", path)
		}
	}
	if dryRun {
		p.line(dryRunNote)
	}
}
