// Package cli is the wsfsd command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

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
	group("Stores:", a.importCommand(), a.exportCommand())
	group("Sessions:", a.newCommand(), a.lsCommand(), a.forkCommand(), a.closeCommand())
	group("Reaching a session:", a.mountCmdCommand(), a.s3EnvCommand(), a.accessCommand(), a.searchCommand(), a.globCommand())
	group("For agents:", a.shCommand(), a.mcpCommand())
	group("On this machine:", a.runCommand(), a.mountCommand(), a.unmountCommand(), a.attachCommand(), a.collectCommand(), a.detachCommand())
	group("A session's changes:", a.diffCommand(), a.commitCommand(), a.rebaseCommand(), a.watchCommand(),
		a.checkpointCommand(), a.historyCommand(), a.rollbackCommand())
	group("Sources and publishing:", a.sourcesCommand(), a.syncCommand(), a.publishCommand(), a.snapshotCommand())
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

// checkUsage is the last step before a command runs.
func (a *app) checkUsage(cmd *cobra.Command, _ []string) error {
	err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
	// An empty value is most often an unset variable. Taking the default for it
	// would turn --if-head "$head" into an unconditional commit.
	cmd.Flags().Visit(func(f *pflag.Flag) {
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if slices.Contains(values, "") {
			err = fmt.Errorf("--%s is empty", f.Name)
		}
	})
	a.parsed = err == nil
	return err
}

// positional checks a command's arguments against its usage line, where NAME is
// required, [NAME] is optional, and NAME... repeats.
func positional(cmd *cobra.Command, args []string) error {
	words := strings.Fields(cmd.Use)[1:]
	for i, word := range words {
		switch {
		case i >= len(args) && !strings.HasPrefix(word, "["):
			return fmt.Errorf("%s is missing: the usage is `wsfsd %s`", strings.TrimSuffix(word, "..."), cmd.Use)
		case i < len(args) && args[i] == "":
			return fmt.Errorf("%s is empty", strings.Trim(word, "[]."))
		}
	}
	if len(args) > len(words) && !strings.HasSuffix(strings.TrimSuffix(cmd.Use, "]"), "...") {
		return fmt.Errorf("unexpected argument %q: the usage is `wsfsd %s`", args[len(words)], cmd.Use)
	}
	return nil
}

// checkText refuses text that JSON would alter on its way to the server.
func checkText(texts ...string) error {
	for _, s := range texts {
		if !utf8.ValidString(s) {
			return control.Errorf(control.Invalid, "%q is not UTF-8", s).WithHint("Convert it with iconv, or use a UTF-8 locale.")
		}
	}
	return nil
}
