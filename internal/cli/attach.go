package cli

import (
	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/control"
)

const forceUsage = "where the session has changed a file too, take the directory's"

func (a *app) attachCommand() *cobra.Command {
	return a.onSession(&cobra.Command{
		Use:   "attach NAME DIR",
		Short: "Work on a session through a plain directory",
		Long: `Work on a session through a plain directory, where nothing can be mounted.

A new or empty DIR is filled from the session. One that holds files is adopted as
it is. From then on, wsfsd collect reads what changes there into the session.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := absolute(args[1])
			if err != nil {
				return err
			}
			return ask(cmd.Context(), a, control.OpAttach, control.AttachRequest{Name: args[0], Dir: dir}, func(p *page, r control.Attached) {
				if !r.Adopted {
					p.line("Filled %s with %s.", r.Dir, count(r.Files, "file"))
					return
				}
				p.line("Adopted %s, with %s.", r.Dir, count(r.Files, "file"))
				if r.Differ > 0 {
					p.line("It differs from the session in %s. Only what changes from now on is collected.", count(r.Differ, "file"))
				}
			})
		},
	})
}

func (a *app) collectCommand() *cobra.Command {
	var req control.CollectRequest
	cmd := a.onSession(&cobra.Command{
		Use:   "collect NAME",
		Short: "Read the attached directory's changes into the session",
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Name = args[0]
			return ask(cmd.Context(), a, control.OpCollect, req, func(p *page, r control.Collected) {
				p.line("Collected %s from %s.", count(len(r.Paths), "change"), r.Dir)
				if r.Undo != "" {
					p.line("What they replaced is in the checkpoint %s.", r.Undo)
				}
			})
		},
	})
	cmd.Flags().BoolVar(&req.Force, "force", false, forceUsage)
	return cmd
}

func (a *app) detachCommand() *cobra.Command {
	var req control.CollectRequest
	cmd := a.onSession(&cobra.Command{
		Use:   "detach NAME",
		Short: "Undo the attached directory's uncommitted changes, and let go of it",
		Long: `Undo the uncommitted changes made in the directory since attach, both there and
in the session, and let go of it. A checkpoint keeps what is undone.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Name = args[0]
			return ask(cmd.Context(), a, control.OpDetach, req, func(p *page, r control.Detached) {
				p.line("Detached %s, and undid %s.", r.Dir, count(len(r.Undone), "change"))
				if r.Undo != "" {
					p.line("To have them in the session again: wsfsd rollback %s --to %s", req.Name, r.Undo)
				}
			})
		},
	})
	cmd.Flags().BoolVar(&req.Force, "force", false, forceUsage)
	return cmd
}
