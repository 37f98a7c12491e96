package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/control"
)

func (a *app) checkpointCommand() *cobra.Command {
	return a.onSession(&cobra.Command{
		Use:     "checkpoint NAME [LABEL]",
		Short:   "Mark a point to return to",
		Example: `  wsfsd checkpoint fix-login before-upgrade`,
		RunE: func(cmd *cobra.Command, args []string) error {
			req := control.CheckpointRequest{Name: args[0]}
			if len(args) > 1 {
				req.Label = args[1]
			}
			if err := checkText(req.Label); err != nil {
				return err
			}
			return ask(cmd.Context(), a, control.OpCheckpoint, req, func(p *page, c control.Checkpoint) {
				p.line("Made a checkpoint. To return to it: wsfsd rollback %s --to %s", req.Name, quote(c.Label))
			})
		},
	})
}

func (a *app) historyCommand() *cobra.Command {
	return a.onSession(&cobra.Command{
		Use:   "history NAME",
		Short: "List a session's checkpoints, oldest first",
		RunE: func(cmd *cobra.Command, args []string) error {
			return ask(cmd.Context(), a, control.OpHistory, control.SessionRequest{Name: args[0]}, listCheckpoints)
		},
	})
}

func listCheckpoints(p *page, history []control.Checkpoint) {
	rows := [][]string{{"LABEL", "TIME", "KIND"}}
	for _, c := range history {
		kind := "manual"
		if c.Auto {
			kind = "automatic"
		}
		rows = append(rows, []string{c.Label, timestamp(c.Time), kind})
	}
	p.table(rows)
}

func (a *app) rollbackCommand() *cobra.Command {
	var req control.RollbackRequest
	cmd := a.onSession(&cobra.Command{
		Use:   "rollback NAME",
		Short: "Return a session to its base or to a checkpoint",
		Long: `Return a session to its base, leaving ignored files alone, or wholly to a checkpoint.

It works under live mounts. It makes a checkpoint first, so it can be undone.`,
		Example: `  wsfsd rollback fix-login
  wsfsd rollback fix-login --to before-upgrade
  wsfsd rollback fix-login --to 5m`,
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Name = args[0]
			if err := checkText(req.To); err != nil {
				return err
			}
			return ask(cmd.Context(), a, control.OpRollback, req, func(p *page, r control.RolledBack) {
				p.line("Rolled %[1]s back to %[2]s. To undo that: wsfsd rollback %[1]s --to %[3]s",
					req.Name, cmp.Or(req.To, "its base"), quote(r.Undo))
			})
		},
	})
	cmd.Flags().StringVar(&req.To, "to", "", "a checkpoint's `LABEL`, or an age such as 5m (default the base)")
	return cmd
}
