package server

import (
	"context"
	"net"
	"net/url"
	"strconv"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/vfs"
)

// region is the one that S3 clients assume, and so need not name when they make a bucket.
const region = "us-east-1"

func (s *server) Access(_ context.Context, req control.AccessRequest) (control.Access, error) {
	sn, err := s.session(req.Name)
	if err != nil {
		return control.Access{}, err
	}
	if req.Rotate {
		if err := sn.RotateKey(); err != nil {
			return control.Access{}, s.explain(err, req.Name)
		}
		s.Logger.Info("replaced a session's keys", "session", req.Name)
	}
	if err := sn.ExpectMount(string(req.MountAt)); err != nil {
		s.Logger.Warn("the first git status will list every directory", "session", req.Name, "error", err)
	}
	export := sn.Export(req.ReadOnly)
	return control.Access{
		Export: export.Credentials.Path, Token: export.Credentials.Token, URL: s.endpoint(control.HTTP), S3: s.s3Access(export.Credentials, export.Name),
		ReadOnly: vfs.IsReadOnly(export.FS), Listen: s.addresses,
	}, nil
}

func (s *server) s3Access(c vfs.Credentials, bucket string) control.S3Access {
	access := control.S3Access{Endpoint: s.endpoint(control.S3), Bucket: bucket, AccessKey: c.AccessKey, SecretKey: c.SecretKey, Region: region}
	if s.cert != nil {
		access.CABundle = control.Path(s.cert.bundle)
	}
	return access
}

// endpoint returns the URL of S3 or of the HTTP API.
func (s *server) endpoint(proto control.Protocol) string {
	addr := s.addresses[proto]
	if addr == control.Off {
		return ""
	}
	if _, ok := addr.Unix(); ok {
		return string(addr)
	}
	local := addr.Local()
	scheme, host := "http", local.Addr().String()
	if s.cert != nil {
		scheme, host = "https", s.cert.host(host)
	}
	return (&url.URL{Scheme: scheme, Host: net.JoinHostPort(host, strconv.Itoa(int(local.Port())))}).String()
}
