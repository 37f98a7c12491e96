package cli

import (
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/server"
	"github.com/wsfsd/wsfsd/internal/statedir"
)

func (a *app) fsckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "fsck",
		Short: "Check the state of a stopped server",
		Long:  "Check all that a state directory stores of its sessions. It changes nothing, and exits 1 if it finds damage.",
		Args:  positional,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, _, err := a.findState(statedir.Home.FindStored)
			if err != nil {
				return err
			}
			if dir == "" {
				return control.Errorf(control.NotFound, "there is no state to check").WithHint("Pass the --state that the server was started with.")
			}
			report, err := server.Check(cmd.Context(), dir)
			if err != nil {
				return err
			}
			err = show(a, report, func(p *page, r server.Report) {
				for _, problem := range r.Problems {
					p.line("%s", problem)
				}
				p.line("%s: %s, %s, %s.", r.State, count(r.Sessions, "session"), humanize.IBytes(uint64(r.Bytes)), count(len(r.Problems), "problem"))
			})
			if err != nil || len(report.Problems) == 0 {
				return err
			}
			return control.Errorf(control.Failed, "the state is damaged").
				WithHint("Copy the directory before you start a server on it. Commits that were landed are in the repository.")
		},
	}
}
