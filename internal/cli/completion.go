package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/control"
)

// completionCommand replaces cobra's own, which exits 0 for a shell that it does not know.
func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "completion SHELL",
		Short:     "Print the completion script for bash, zsh or fish",
		Example:   `  source <(wsfsd completion bash)`,
		Args:      cobra.MatchAll(positional, cobra.OnlyValidArgs),
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(cmd.OutOrStdout(), true)
			case "zsh":
				return cmd.Root().GenZshCompletion(cmd.OutOrStdout())
			}
			return cmd.Root().GenFishCompletion(cmd.OutOrStdout(), true)
		},
	}
}

// onSession finishes a command whose first argument is a session.
func (a *app) onSession(cmd *cobra.Command) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = positional, a.completeSession
	return cmd
}

func (a *app) completeSession(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 1 && strings.HasSuffix(cmd.Use, " DIR") {
		return nil, cobra.ShellCompDirectiveFilterDirs
	} else if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), time.Second)
	defer cancel()
	var names []string
	if client, err := a.connect(ctx, 0); err == nil {
		names, _ = control.OpNames.Call(ctx, client, control.None{}) // a failure completes nothing
	}
	return slices.DeleteFunc(names, func(n string) bool { return !strings.HasPrefix(n, prefix) }), cobra.ShellCompDirectiveNoFileComp
}
