package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is the module's version, which the go command takes from git.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (a *app) versionCommand() *cobra.Command {
	type build struct {
		Version  string `json:"version"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  positional,
		RunE: func(*cobra.Command, []string) error {
			return show(a, build{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}, func(p *page, b build) {
				p.line("wsfsd %s (%s, %s)", b.Version, b.Go, b.Platform)
			})
		},
	}
}
