package cli

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/server"
	"github.com/wsfsd/wsfsd/workspace"
)

type serveFlags struct {
	server.Config
	served
	listen    map[control.Protocol]*string
	logLevel  string
	logFormat string
}

func (a *app) serveCommand() *cobra.Command {
	f := serveFlags{listen: map[control.Protocol]*string{}}
	cmd := &cobra.Command{
		Use:        "serve [REPO]",
		Short:      "Serve a repository",
		SuggestFor: []string{"start", "init"},
		Long: `Serve a git repository or a plain directory, until SIGINT or SIGTERM.

REPO may also be a git URL, github:OWNER/REPO, s3://BUCKET/PREFIX or memory:.
Without REPO it serves the enclosing repository, or else an empty workspace.
A checkout is left untouched: commits go to the branch wsfsd/<its branch>.

An ADDR is HOST:PORT (port 0 picks a free one), unix:PATH or off.`,
		Example: `  wsfsd serve
  wsfsd serve ~/src/app.git --branch agents --s3 off
  wsfsd serve https://git.example.com/app.git --token-env GIT_TOKEN
  wsfsd serve --config wsfsd.toml`,
		Args: positional,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				f.repo = args[0]
			}
			return a.serve(cmd.Context(), f)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.configFile, "config", "", "read workspaces and rules from the TOML `FILE`")
	flags.StringVar(&f.branch, "branch", "", "commit to the branch `B`")
	addAccessFlags(cmd, &f.access)
	flags.BoolVar(&f.ReadOnly, "read-only", false, "refuse every write, and write nothing to the repository")
	for _, l := range server.Listeners() {
		usual, usage := string(l.Default), "serve "+l.Title+" at `ADDR`"
		if l.Optional {
			usual, usage = "", usage+" (default off, or "+usual+" if there are routes)"
		}
		f.listen[l.Protocol] = flags.String(string(l.Protocol), usual, usage)
	}
	flags.StringArrayVar(&f.HTTPHosts, "http-host", nil, "let HTTP answer to the host `NAME`, besides localhost and IP addresses")
	flags.BoolVar(&f.AllowRemote, "allow-remote", false, "allow addresses that are not loopback")
	flags.StringVar(&f.TLSCert, "tls-cert", "", "serve S3 and HTTP over TLS, with the PEM certificate chain in `FILE`")
	flags.StringVar(&f.TLSKey, "tls-key", "", "the `FILE` with that certificate's key")
	addChoice(cmd, &f.logLevel, "log-level", "the least severe level to log", "info", "debug", "warn", "error")
	addChoice(cmd, &f.logFormat, "log-format", "the format of the log, on stderr", "text", "json")
	return cmd
}

func (a *app) serve(ctx context.Context, f serveFlags) error {
	if (f.TLSCert == "") != (f.TLSKey == "") {
		return control.Errorf(control.Invalid, "TLS needs both --tls-cert and --tls-key")
	}
	config := f.Config
	config.Version, config.Listen = version(), map[control.Protocol]control.Address{}
	for proto, addr := range f.listen {
		config.Listen[proto] = control.Address(*addr)
	}
	origin, err := f.configure(&config)
	if err != nil {
		return err
	}
	if config.State, err = a.namedState(); err != nil {
		return err
	}
	switch home, err := stateHome(); {
	case err == nil:
		config.State = cmp.Or(config.State, home.For(origin))
		config.Private = []string{string(home)}
	case config.State == "":
		return err
	}
	if config.Logger, err = a.newLogger(f.logLevel, f.logFormat); err != nil {
		return err
	}
	config.Ready = func(g server.Greeting) {
		_ = show(a, g.Status, func(p *page, _ control.Status) { a.greet(p, g) }) // serving does not need a stdout
	}

	// Spare processors let the kernel share the cores, so that a commit does not
	// hold up small requests, and let a busy connection keep one (internal/wire).
	if usual := runtime.GOMAXPROCS(0); os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(2 * usual)
		defer runtime.SetDefaultGOMAXPROCS()
	}

	// A reader of the log that goes away must not kill the server.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stops := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		stops = append(stops, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, stops...)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	return server.Run(ctx, config)
}

func (a *app) newLogger(levelName, format string) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(levelName)); err != nil {
		return nil, err
	}
	options := &slog.HandlerOptions{Level: level}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(terminalSafeJSON{a.stderr}, options)), nil
	}
	return slog.New(slog.NewTextHandler(a.stderr, options)), nil
}

// greet says what is served and, after the first start, what to type next.
func (a *app) greet(p *page, g server.Greeting) {
	p.table(serverRows(g.Status))
	if g.Status.Workspaces[0].Kind == string(workspace.KindEmpty) {
		p.line("\nThis folder is in no git repository, so none of its files are served. To serve them: wsfsd serve .")
	}
	if g.Session == "" {
		return
	}
	p.line("\nThe session %s is ready. Next:", g.Session)
	var rows [][]string
	add := func(applies bool, command, comment string) {
		if applies {
			rows = append(rows, []string{"  " + command, "# " + comment})
		}
	}
	_, nfs := g.Status.Listen[control.NFS].TCP()
	_, s3 := g.Status.Listen[control.S3].TCP()
	mount := "wsfsd mount-cmd " + g.Session + " /mnt/ws"
	if !nfs {
		mount += " --proto 9p"
	}
	if a.state != "" {
		p.line("  export %s=%s", stateVariable, quote(string(g.Status.State)))
	}
	add(nfs || g.Status.Listen[control.NineP] != control.Off, mount, "the line that mounts it in a guest")
	add(s3, `eval "$(wsfsd s3-env `+g.Session+`)"`, "point an S3 client at it")
	add(!g.Status.ReadOnly, "wsfsd diff "+g.Session, "see what changed")
	add(!g.Status.ReadOnly, "wsfsd commit "+g.Session+" -m MESSAGE", "land it as a git commit")
	add(true, "wsfsd new NAME", "start another session")
	p.table(rows)
}
