package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wsfsd/wsfsd/internal/control"
)

// strayFlagHint is the annotation of a command whose arguments often hold flags of their own.
const strayFlagHint = "stray flag"

// checkUsage is the last step before a command runs.
func (a *app) checkUsage(cmd *cobra.Command, _ []string) (err error) {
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
			return control.Errorf(control.Invalid, "%.200q is not UTF-8", s).WithHint("Convert it with iconv, or use a UTF-8 locale.")
		}
	}
	return nil
}

// explainFlag adds to an unknown flag what was most likely meant.
func explainFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	e := control.Errorf(control.Invalid, "%v", err)
	flags := &cobra.Command{SuggestionsMinimumDistance: 2} // cobra suggests only commands
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		flags.AddCommand(&cobra.Command{Use: f.Name, Run: func(*cobra.Command, []string) {}})
	})
	if near := flags.SuggestionsFor(unknown.GetSpecifiedName()); len(near) > 0 && unknown.GetSpecifiedShortnames() == "" {
		return e.WithHint("Did you mean --%s? See `%s --help`.", strings.Join(near, " or --"), cmd.CommandPath())
	}
	return e.WithHint("%s", cmd.Annotations[strayFlagHint])
}

// notBoth refuses two flags that exclude each other.
func notBoth(cmd *cobra.Command, one, other string) error {
	if cmd.Flags().Changed(one) && cmd.Flags().Changed(other) {
		return control.Errorf(control.Invalid, "--%s cannot be combined with --%s", one, other)
	}
	return nil
}
