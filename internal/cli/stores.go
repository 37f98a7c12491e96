package cli

import (
	"context"
	"errors"
	"os/signal"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
)

const aboutKeys = `The bucket's keys come from $AWS_ACCESS_KEY_ID, $AWS_SECRET_ACCESS_KEY and $AWS_SESSION_TOKEN.
No server needs to be running.`

func addAccessFlags(cmd *cobra.Command, access *remote.Access) {
	flags := cmd.Flags()
	flags.StringVar(&access.TokenEnv, "token-env", "", "the `VARIABLE` that holds a git URL's token (for github.com, default GITHUB_TOKEN)")
	flags.StringVar(&access.Endpoint, "endpoint", "", "the `URL` of the service that has an s3:// store (default $AWS_ENDPOINT_URL)")
	flags.StringVar(&access.Region, "region", "", "that store's `REGION` (default $AWS_REGION)")
}

func (a *app) importCommand() *cobra.Command {
	var access remote.Access
	cmd := &cobra.Command{
		Use:   "import REPO STORE",
		Short: "Fill an S3 store from a git repository",
		Long: `Copy the branches and tags of a git repository, or a git URL, into s3://BUCKET/PREFIX.

Run it again to send what is new. If a branch there would lose commits, it exits 3 and changes nothing.

` + aboutKeys,
		Example: "  wsfsd import ~/src/app s3://team/app --endpoint https://s3.eu-west-1.amazonaws.com",
		Args:    positional,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.copyStore(cmd.Context(), workspace.Import, args[0], args[1], args[1], access)
		},
	}
	addAccessFlags(cmd, &access)
	return cmd
}

func (a *app) exportCommand() *cobra.Command {
	var access remote.Access
	cmd := &cobra.Command{
		Use:     "export STORE DIR",
		Short:   "Get an S3 store's history out as a git repository",
		Long:    "Copy the branches and tags of s3://BUCKET/PREFIX into a new bare git repository.\n\n" + aboutKeys,
		Example: "  wsfsd export s3://team/app app.git && git clone app.git",
		Args:    positional,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.copyStore(cmd.Context(), workspace.Export, args[0], args[1], args[0], access)
		},
	}
	addAccessFlags(cmd, &access)
	return cmd
}

type copyFunc func(ctx context.Context, from, to string, access remote.Access) (workspace.Copied, error)

// copyStore runs an import or an export. bucket is whichever of from and to is the STORE.
func (a *app) copyStore(ctx context.Context, run copyFunc, from, to, bucket string, access remote.Access) error {
	if _, err := s3remote.Parse(bucket); err != nil {
		return control.Errorf(control.Invalid, "STORE: %v", err)
	}
	if remote.IsURL(from) && isDir(from) {
		from = "./" + from
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM) // so that temporary files are removed
	defer stop()
	context.AfterFunc(ctx, stop)
	copied, err := run(ctx, from, to, access)
	if conflict, ok := errors.AsType[*workspace.ConflictError](err); ok {
		e := control.Errorf(control.Conflict, "%s", conflict.Reason)
		e.Paths = control.Paths(conflict.Paths)
		return e.WithHint("Nothing was changed. Get those commits with `wsfsd export`, merge them with git, and import again.")
	} else if err != nil {
		return control.Errorf(control.Failed, "%v", err).WithHint("Put that right, and run the command again: repeating it is safe.")
	}
	return show(a, copied, func(p *page, c workspace.Copied) {
		p.line("Copied %s and %s (%s) to %s. HEAD is %s.", count(c.Refs, "ref"), count(c.Objects, "object"), humanize.IBytes(uint64(c.Bytes)), to, c.Head)
	})
}
