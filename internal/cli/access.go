package cli

import (
	"cmp"
	"net"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/wsfsd/wsfsd/internal/control"
)

func (a *app) accessCommand() *cobra.Command {
	var (
		req control.AccessRequest
		all bool
	)
	cmd := a.onSession(&cobra.Command{
		Use:   "access [NAME]",
		Short: "Print or replace a session's key",
		Long: `Print a session's key, in the form that each protocol takes.

The export is both the 9P aname and the NFS path. Whoever holds any of these can open the session.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if all == (len(args) == 1) {
				return control.Errorf(control.Invalid, "give either a session's NAME or --all")
			}
			if all {
				return ask(cmd.Context(), a, control.OpAdminToken, control.None{}, func(p *page, k control.AdminToken) {
					p.table([][]string{{"token", k.Token}, {"http", cmp.Or(k.URL, string(control.Off))}})
				})
			}
			req.Name = args[0]
			return ask(cmd.Context(), a, control.OpAccess, req, func(p *page, k control.Access) {
				p.table([][]string{
					{"export", k.Export},
					{"token", k.Token},
					{"http", cmp.Or(k.URL, string(control.Off))},
					{"s3 endpoint", cmp.Or(k.S3.Endpoint, string(control.Off))},
					{"s3 bucket", k.S3.Bucket},
					{"s3 access key", k.S3.AccessKey},
					{"s3 secret key", k.S3.SecretKey},
				})
			})
		},
	})
	cmd.Flags().BoolVar(&req.ReadOnly, "read-only", false, "print the key that cannot write")
	cmd.Flags().BoolVar(&req.Rotate, "rotate", false, "first cut off both old keys, with every mount that uses them")
	cmd.Flags().BoolVar(&all, "all", false, "print the HTTP token that can do everything, including running commands")
	cmd.MarkFlagsMutuallyExclusive("all", "read-only")
	cmd.MarkFlagsMutuallyExclusive("all", "rotate")
	return cmd
}

// s3Environment is what S3 clients read from the environment.
type s3Environment struct {
	AccessKey string `json:"AWS_ACCESS_KEY_ID"`
	SecretKey string `json:"AWS_SECRET_ACCESS_KEY"`
	Region    string `json:"AWS_REGION"`
	Endpoint  string `json:"AWS_ENDPOINT_URL"`
	CABundle  string `json:"AWS_CA_BUNDLE,omitempty"`
}

func (a *app) s3EnvCommand() *cobra.Command {
	var (
		req  control.AccessRequest
		all  bool
		host hostFlag
	)
	cmd := a.onSession(&cobra.Command{
		Use:   "s3-env [NAME]",
		Short: "Print the variables that point an S3 client at a session",
		Example: `  eval "$(wsfsd s3-env fix-login)"; aws s3 cp notes.md s3://fix-login/
  eval "$(wsfsd s3-env --all)"; aws s3 ls`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var key control.Access
			switch {
			case all == (len(args) == 1):
				return control.Errorf(control.Invalid, "give either a session's NAME or --all")
			case all:
				key.S3, err = call(cmd.Context(), a, control.OpAdminAccess, control.None{})
			default:
				req.Name = args[0]
				key, err = call(cmd.Context(), a, control.OpAccess, req)
			}
			if err != nil {
				return err
			}
			env, err := newS3Environment(key.S3, string(host))
			if err != nil {
				return err
			}
			return show(a, env, exportLines)
		},
	})
	cmd.Flags().BoolVar(&req.ReadOnly, "read-only", false, "use the key that cannot write")
	cmd.Flags().BoolVar(&all, "all", false, "use the key that opens every session, and makes and removes them as buckets")
	cmd.Flags().Var(&host, "host", hostUsage)
	cmd.MarkFlagsMutuallyExclusive("all", "read-only")
	return cmd
}

func newS3Environment(key control.S3Access, host string) (s3Environment, error) {
	if key.Endpoint == "" {
		return s3Environment{}, listenerOff(control.S3)
	}
	endpoint, err := url.Parse(key.Endpoint)
	if err != nil || endpoint.Host == "" {
		return s3Environment{}, control.Errorf(control.Failed, "S3 listens on %s, which AWS_ENDPOINT_URL cannot name", key.Endpoint).
			WithHint("Restart the server with --s3 HOST:PORT, or take the key from `wsfsd access`.")
	}
	if host != "" {
		endpoint.Host = net.JoinHostPort(host, endpoint.Port())
	}
	env := s3Environment{key.AccessKey, key.SecretKey, key.Region, endpoint.String(), string(key.CABundle)}
	return env, checkPrintable(env.CABundle)
}

func exportLines(p *page, env s3Environment) {
	p.line("export AWS_ACCESS_KEY_ID=%s", quote(env.AccessKey))
	p.line("export AWS_SECRET_ACCESS_KEY=%s", quote(env.SecretKey))
	p.line("export AWS_REGION=%s", quote(env.Region))
	p.line("export AWS_ENDPOINT_URL=%s", quote(env.Endpoint))
	p.line("export S3_ENDPOINT_URL=%s", quote(env.Endpoint)) // or s5cmd would send the files to Amazon
	if env.CABundle != "" {
		p.line("export AWS_CA_BUNDLE=%s", quote(env.CABundle))
	}
}

func listenerOff(proto control.Protocol) *control.Error {
	return control.Errorf(control.Failed, "the server's %s listener is off", proto).
		WithHint("Restart the server without `--%s off`.", proto)
}
