package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/control"
)

func (a *app) searchCommand() *cobra.Command {
	var req control.SearchRequest
	cmd := a.onSession(&cobra.Command{
		Use:         "search NAME PATTERN [PATH...]",
		Short:       "Find text in a session's files",
		SuggestFor:  []string{"grep"},
		Annotations: map[string]string{strayFlagHint: "Put -- before a PATTERN that starts with a hyphen. `wsfsd search --help` lists the flags."},
		Long:        "Find the lines that hold PATTERN, in every file that is not binary.",
		Example: `  wsfsd search fix-login 'login(' src
  wsfsd search fix-login -E 'func \w+Handler' -g '*.go'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Name, req.Pattern, req.Paths = args[0], args[1], control.Paths(args[2:])
			if err := checkText(append(req.Globs, req.Pattern)...); err != nil {
				return err
			}
			return ask(cmd.Context(), a, control.OpSearch, req, func(p *page, found control.Found) {
				for _, m := range found.Matches {
					mark := ':'
					if m.Context {
						mark = '-'
					}
					p.line("%s%c%d%c%s", m.Path, mark, m.Line, mark, strings.ReplaceAll(m.Text, "\t", "    "))
				}
				for _, path := range found.Skipped {
					a.note("skipped %s, which has too long a line", path)
				}
				if found.Truncated {
					a.note("more lines match: narrow the search, or raise --limit")
				}
			})
		},
	})
	flags := cmd.Flags()
	flags.BoolVarP(&req.Regexp, "regexp", "E", false, "take PATTERN as a regular expression")
	flags.BoolVarP(&req.IgnoreCase, "ignore-case", "i", false, "match in any case")
	flags.BoolVarP(&req.Word, "word", "w", false, "match only whole words")
	flags.StringArrayVarP(&req.Globs, "glob", "g", nil, "search only the files that match `GLOB`, or with a leading ! leave them out")
	flags.IntVarP(&req.Context, "context", "C", 0, "show `N` lines on each side")
	flags.IntVar(&req.Limit, "limit", control.DefaultMatches, "find at most `N` lines")
	return cmd
}

func (a *app) globCommand() *cobra.Command {
	return a.onSession(&cobra.Command{
		Use:     "glob NAME PATTERN",
		Short:   "List a session's paths that match a pattern",
		Example: `  wsfsd glob fix-login 'src/**/*.{ts,tsx}'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkText(args[1]); err != nil {
				return err
			}
			return ask(cmd.Context(), a, control.OpGlob, control.GlobRequest{Name: args[0], Pattern: args[1]}, func(p *page, paths []control.Path) {
				for _, path := range paths {
					p.line("%s", path)
				}
			})
		},
	})
}
