// Package cli is the wsfsd command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/control"
)

// app is one run of the command line.
type app struct {
	stdout, stderr io.Writer
	state          string // --state
	json           bool   // --json
	parsed         bool   // the command line was understood, so a later error is not one of usage
}

// Run runs one command and returns its exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr}
	root := a.root()
	root.SetArgs(args)
	ctx, clearBar := a.withProgressBar(ctx)
	cmd, err := root.ExecuteContextC(ctx)
	clearBar()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	e := control.AsError(err)
	if !a.parsed {
		e.Kind = control.Invalid
		e.Message = strings.TrimSpace(strings.ReplaceAll(e.Message, `\t`, "  ")) // cobra indents its suggestions
	}
	if e.Kind == control.Invalid && e.Hint == "" {
		e.Hint = fmt.Sprintf("See `%s --help`.", cmd.CommandPath())
	}
	a.printError(e)
	return e.Kind.ExitStatus()
}

// Commands returns every command, for making the manual page.
func Commands() *cobra.Command { return new(app).root() }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "wsfsd",
		Short: "Copy-on-write sessions of a git repository, served over 9P, NFS and S3",
		Long: `wsfsd gives every coding agent, VM or tool its own instant, durable, copy-on-write
view of a git repository: a session. Reach it over NFS, 9P, S3, FUSE or HTTP, and
then diff it, commit it or throw it away.

wsfsd serve runs the server, and the other commands talk to it. To stop it, press
Ctrl-C or kill the pid that wsfsd status shows. Sessions outlast it.`,
		Example: `  cd ~/src/app && wsfsd serve &
  wsfsd new fix-login
  wsfsd mount-cmd fix-login /mnt/ws
  wsfsd diff fix-login
  wsfsd commit fix-login -m 'Fix login'`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.checkUsage,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(explainFlag)
	root.PersistentFlags().StringVar(&a.state, "state", "", "the server's state `DIR` (default $"+stateVariable+", else one for each repository)")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, c := range commands {
			c.GroupID = title
			root.AddCommand(c)
		}
	}
	group("The server:", a.serveCommand(), a.statusCommand(), a.logCommand(), a.doctorCommand(), a.fsckCommand())
	group("Sessions:", a.newCommand(), a.lsCommand(), a.forkCommand(), a.closeCommand())
	group("Reaching a session:", a.mountCmdCommand(), a.s3EnvCommand(), a.accessCommand())
	group("On this machine:", a.runCommand(), a.mountCommand(), a.unmountCommand(), a.attachCommand(), a.collectCommand(), a.detachCommand())
	group("A session's changes:", a.diffCommand(), a.commitCommand(), a.rebaseCommand(), a.watchCommand(),
		a.checkpointCommand(), a.historyCommand(), a.rollbackCommand())
	group("Without a mount:", a.shCommand(), a.mcpCommand(), a.searchCommand(), a.globCommand())
	group("Sources and publishing:", a.sourcesCommand(), a.syncCommand(), a.publishCommand(), a.snapshotCommand())
	group("Stores:", a.importCommand(), a.exportCommand())
	root.AddCommand(a.versionCommand(), completionCommand())
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = func(_ *cobra.Command, topic []string) error { // or an unknown topic would exit 0
			_, _, err := root.Find(topic)
			return err
		}
	}
	return root
}
