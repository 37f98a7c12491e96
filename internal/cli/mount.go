package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/control"
)

// absolute is for a path that the server will use, from another working directory.
func absolute(path string) (control.Path, error) {
	abs, err := filepath.Abs(path)
	return control.Path(abs), err
}

func (a *app) mountCommand() *cobra.Command {
	var req control.MountRequest
	cmd := a.onSession(&cobra.Command{
		Use:   "mount NAME DIR",
		Short: "Mount a session on this machine, through FUSE",
		Long: `Mount a session on a new or empty directory of this machine, through FUSE.

The mount ends with wsfsd unmount, with the session, or with the server.`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			req.Name = args[0]
			if req.Dir, err = absolute(args[1]); err != nil {
				return err
			}
			return ask(cmd.Context(), a, control.OpMount, req, func(p *page, m control.Mount) { p.line("Mounted %s on %s.", m.Name, m.Dir) })
		},
	})
	cmd.Flags().BoolVar(&req.AllowOther, "allow-other", false, "let other users in, as far as the files' modes do")
	return cmd
}

func (a *app) unmountCommand() *cobra.Command {
	var req control.UnmountRequest
	cmd := &cobra.Command{
		Use:   "unmount DIR",
		Short: "End a mount that wsfsd mount made",
		Args:  positional,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if req.Dir, err = absolute(args[0]); err != nil {
				return err
			}
			return ask(cmd.Context(), a, control.OpUnmount, req, func(p *page, m control.Mount) { p.line("Unmounted %s from %s.", m.Name, m.Dir) })
		},
	}
	cmd.Flags().BoolVar(&req.Force, "force", false, "unmount even if it is in use")
	return cmd
}
