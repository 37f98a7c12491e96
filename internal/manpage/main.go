// Command manpage prints wsfsd(1), made from the command line's own help.
package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wsfsd/wsfsd/internal/cli"
)

const closing = `.SH EXIT STATUS
0 done, 1 failed, 2 bad usage, 3 a conflict, 4 refused by a rule or a check.
run and sh pass on their command's status.
.SH ENVIRONMENT
.TP
.B WSFSD_STATE
The default of \-\-state.
.TP
.B XDG_STATE_HOME
The default state directories are in its folder wsfsd. Its own default is \(ti/.local/state.
.SH SEE ALSO
The manual, in share/doc/wsfsd beside this page's share/man.
`

func main() { fmt.Print(render(cli.Commands())) }

// page is roff. The libraries that make it from cobra's commands either drop the
// long help and the flags' values, or need a page for each command.
type page struct{ strings.Builder }

func render(root *cobra.Command) string {
	var p page
	p.WriteString(".TH WSFSD 1 \"\" wsfsd\n.nr HY 0\n.nh\n.ds AD l\n.ad l\n")
	fmt.Fprintf(&p, ".SH NAME\nwsfsd \\- %s\n.SH SYNOPSIS\n.B wsfsd\nCOMMAND [ARGUMENT...] [FLAG...]\n.SH DESCRIPTION\n", escape(root.Short))
	p.describe(root)
	for _, group := range append(root.Groups(), &cobra.Group{Title: "Other commands"}) {
		fmt.Fprintf(&p, ".SH %s\n", strings.ToUpper(strings.TrimSuffix(group.Title, ":")))
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID && cmd.IsAvailableCommand() {
				fmt.Fprintf(&p, ".SS wsfsd %s\n", escape(cmd.Use))
				p.describe(cmd)
			}
		}
	}
	return p.String() + closing
}

func (p *page) describe(cmd *cobra.Command) {
	text := cmd.Long
	if text == "" {
		text = cmd.Short + "."
	}
	p.WriteString(strings.ReplaceAll(escape(text), "\n\n", "\n.PP\n") + "\n")
	if cmd.Example != "" {
		fmt.Fprintf(p, ".PP\n.EX\n%s\n.EE\n", escape(cmd.Example))
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		one := pflag.NewFlagSet("", pflag.ContinueOnError)
		one.AddFlag(f)
		name, usage, _ := strings.Cut(strings.TrimSpace(one.FlagUsages()), "   ")
		fmt.Fprintf(p, ".TP\n.B %s\n%s\n", escape(name), escape(usage))
	})
}

// escape keeps the characters that a reader would paste into a shell as they are.
func escape(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`).Replace(text)
	return regexp.MustCompile(`(?m)^\.`).ReplaceAllLiteralString(text, `\&.`)
}
