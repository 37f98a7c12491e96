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

The export is both the 9P aname and the NFS path. Whoever holds any of these can
open the session. With --all it is the admin key: its token can do everything over
HTTP, including running commands, and its S3 key opens every session.`,
		Example: `  wsfsd access fix-login --read-only
  wsfsd access --all --rotate`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkNameOrAll(cmd, args, all); err != nil {
				return err
			}
			if all {
				return ask(cmd.Context(), a, control.OpAdminAccess, control.AdminRequest{Rotate: req.Rotate}, func(p *page, k control.AdminAccess) {
					p.table(keyRows(k.Token, k.URL, k.S3))
				})
			}
			req.Name = args[0]
			return ask(cmd.Context(), a, control.OpAccess, req, func(p *page, k control.Access) {
				p.table(append([][]string{{"export", k.Export}, {"s3 bucket", k.S3.Bucket}}, keyRows(k.Token, k.URL, k.S3)...))
			})
		},
	})
	cmd.Flags().BoolVar(&req.ReadOnly, "read-only", false, "print the key that cannot write")
	cmd.Flags().BoolVar(&req.Rotate, "rotate", false, "first cut off the old keys, with every mount that uses them")
	cmd.Flags().BoolVar(&all, "all", false, "print the admin key")
	return cmd
}

func keyRows(token, url string, s3 control.S3Access) [][]string {
	return [][]string{
		{"s3 endpoint", cmp.Or(s3.Endpoint, string(control.Off))}, {"s3 access key", s3.AccessKey}, {"s3 secret key", s3.SecretKey},
		{"http", cmp.Or(url, string(control.Off))}, {"token", token},
	}
}

func checkNameOrAll(cmd *cobra.Command, args []string, all bool) error {
	if all == (len(args) == 1) {
		return control.Errorf(control.Invalid, "give either a session's NAME or --all")
	}
	return notBoth(cmd, "all", "read-only")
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
			if err := checkNameOrAll(cmd, args, all); err != nil {
				return err
			}
			var key control.Access
			if all {
				var admin control.AdminAccess
				admin, err = call(cmd.Context(), a, control.OpAdminAccess, control.AdminRequest{})
				key.S3 = admin.S3
			} else {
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
