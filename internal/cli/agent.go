package cli

import (
	"cmp"
	"io"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/mcptools"
	"github.com/wsfsd/wsfsd/internal/shell"
)

// shellFlags are those that sh and mcp share.
type shellFlags struct {
	commands  []string
	maxOutput int
	timeout   time.Duration
	maxMemory sizeFlag
}

func (s *shellFlags) add(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringSliceVar(&s.commands, "commands", nil, "allow only the commands in `LIST`, such as ls,cat,rg")
	f.IntVar(&s.maxOutput, "max-output", shell.DefaultOutput, "cut the output after `N` characters")
	f.DurationVar(&s.timeout, "timeout", shell.DefaultTimeout, "stop a script after `D`")
	f.Var(&s.maxMemory, "max-memory", "stop a script that needs more than this (default 128MiB)")
}

func (s *shellFlags) request(name string) (control.ShellRequest, error) {
	req := control.ShellRequest{Name: name, Commands: s.commands, MaxOutput: s.maxOutput, Timeout: s.timeout.Seconds(), MaxMemory: int64(s.maxMemory)}
	switch {
	case s.commands != nil && len(s.commands) == 0: // an unset variable must not allow everything
		return req, control.Errorf(control.Invalid, "--commands is empty")
	case s.maxOutput <= 0 || s.timeout <= 0:
		return req, control.Errorf(control.Invalid, "--max-output and --timeout must be above zero")
	}
	return req, nil
}

func (a *app) shCommand() *cobra.Command {
	var flags shellFlags
	var write, analyze bool
	cmd := a.onSession(&cobra.Command{
		Use:         "sh NAME SCRIPT",
		Short:       "Run a script in the built-in shell",
		Annotations: map[string]string{strayFlagHint: "Put the script in quotes, as in: wsfsd sh fix-login 'ls -l'"},
		Long: `Run a bash script on a session, inside the server. No process starts, and the
script sees nothing of this machine. The session is at /workspace, and is
read-only without --write. A SCRIPT of - is read from standard input.

wsfsd exits with the script's status: 124 after a timeout, 137 at another limit.`,
		Example: `  wsfsd sh fix-login 'rg -n TODO src | head'
  wsfsd sh fix-login --write 'mkdir -p docs && mv *.md docs'
  wsfsd sh fix-login --analyze 'find . -name "*.tmp" | xargs rm'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			req, err := flags.request(args[0])
			if req.Write, req.Script = write, args[1]; err == nil && req.Script == "-" {
				req.Script, err = readScript(cmd.InOrStdin())
			}
			if err = cmp.Or(err, checkText(req.Script)); err != nil {
				return err
			}
			if analyze {
				return a.analyze(req.Script)
			}
			result, err := call(cmd.Context(), a, control.OpShell, req)
			if err != nil {
				return err
			}
			if err := a.printShellResult(result); err != nil || result.Status == 0 {
				return err
			}
			if analysis, _ := shell.Analyze(req.Script); analysis.Writes && !analysis.Dynamic && !write { // bad syntax has been reported
				a.note("the script writes, which needs --write")
			}
			return exitStatus(result.Status)
		},
	})
	flags.add(cmd)
	cmd.Flags().BoolVar(&write, "write", false, "let the script change the session")
	cmd.Flags().BoolVar(&analyze, "analyze", false, "report the script's commands and whether it writes, and do not run it")
	return cmd
}

// readScript reads one byte more than the shell takes, so that it is the shell that refuses.
func readScript(r io.Reader) (string, error) {
	script, err := io.ReadAll(io.LimitReader(r, shell.MaxScript+1))
	return string(script), err
}

func (a *app) printShellResult(r control.ShellResult) error {
	if a.json {
		return show(a, struct {
			control.ShellResult
			Stdout string `json:"stdout"`
			Stderr string `json:"stderr"`
		}{r, string(r.Stdout), string(r.Stderr)}, nil)
	}
	return cmp.Or(relay(a.stdout, r.Stdout), relay(a.stderr, r.Stderr))
}

// relay passes on a session's bytes, but lets none of them act on a terminal.
func relay(w io.Writer, data []byte) error {
	text := string(data)
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		cells := strings.Split(text, "\t")
		for i := range cells {
			cells[i] = control.Escape(cells[i])
		}
		text = strings.Join(cells, "\t")
	}
	_, err := io.WriteString(w, text)
	return err
}

func (a *app) analyze(script string) error {
	analysis, err := shell.Analyze(script)
	if err != nil {
		return control.Errorf(control.Invalid, "the script: %v", err).WithHint("Write it as for bash.")
	}
	analysis.Commands, analysis.Unknown = append([]string{}, analysis.Commands...), append([]string{}, analysis.Unknown...)
	return show(a, analysis, func(p *page, r shell.Analysis) {
		p.line("commands: %s", strings.Join(r.Commands, " "))
		if len(r.Unknown) > 0 {
			p.line("unknown: %s", strings.Join(r.Unknown, " "))
		}
		switch {
		case r.Dynamic:
			p.line("writes: maybe, since part of it is known only when it runs")
		case r.Writes:
			p.line("writes: yes")
		default:
			p.line("writes: no")
		}
	})
}

func (a *app) mcpCommand() *cobra.Command {
	var flags shellFlags
	config := mcptools.Config{Version: version()}
	cmd := a.onSession(&cobra.Command{
		Use:   "mcp NAME",
		Short: "Serve a session's tools to an agent, over stdio",
		Long: `Serve a session to an MCP client, which starts this command itself.

The inspect tools are shell (read-only), read, glob, search and diff.
--tools write adds write, edit, mkdir, copy, move and remove.`,
		Example: `  {"mcpServers": {"fix-login": {"command": "wsfsd", "args": ["mcp", "fix-login", "--tools", "write"]}}}`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if config.Shell, err = flags.request(args[0]); err != nil {
				return err
			}
			if config.Client, err = a.connect(cmd.Context(), startWait); err != nil {
				return err
			}
			server, err := mcptools.New(cmd.Context(), config)
			if err != nil {
				return err
			}
			return server.Run(cmd.Context(), &mcp.StdioTransport{})
		},
	})
	flags.add(cmd)
	addChoice(cmd, &config.Tools, "tools", "the tools to offer", mcptools.Inspect, mcptools.Write, mcptools.None)
	return cmd
}
