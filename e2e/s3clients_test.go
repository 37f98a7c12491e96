package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

// s3Site is a server with a session called "work", and a folder to run clients in.
type s3Site struct {
	*server
	dir  string
	cert *x509.Certificate // nil for http
}

func newS3Site(t *testing.T, scheme string, tree files) *s3Site {
	site := &s3Site{dir: tempDir(t)}
	args := []string{newRepo(t, tree)}
	if scheme == "https" {
		certFile, keyFile := filepath.Join(site.dir, "cert.pem"), filepath.Join(site.dir, "key.pem")
		site.cert = s3Certificate(t, certFile, keyFile)
		args = append(args, "--tls-cert", certFile, "--tls-key", keyFile)
	}
	site.server = serve(t, args...)
	site.run("new", "work")
	return site
}

func s3Certificate(t *testing.T, certFile, keyFile string) *x509.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	check(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	check(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	cert, err := x509.ParseCertificate(der)
	check(t, err)
	return cert
}

// s3Setup points each client at what s3-env names, as docs/s3.md does.
const s3Setup = `
export RCLONE_CONFIG=/dev/null RCLONE_CONFIG_WS_TYPE=s3 RCLONE_CONFIG_WS_PROVIDER=Other RCLONE_CONFIG_WS_ENDPOINT=$AWS_ENDPOINT_URL
export RCLONE_CONFIG_WS_ACCESS_KEY_ID=$AWS_ACCESS_KEY_ID RCLONE_CONFIG_WS_SECRET_ACCESS_KEY=$AWS_SECRET_ACCESS_KEY RCLONE_CONFIG_WS_REGION=$AWS_REGION
export S3_ENDPOINT_URL=$AWS_ENDPOINT_URL
rclone() { command rclone ${AWS_CA_BUNDLE:+--ca-cert "$AWS_CA_BUNDLE"} --retries 1 --low-level-retries 1 --s3-upload-cutoff 8M "$@"; }
s3cmd() {
	host=${AWS_ENDPOINT_URL#*://}
	command s3cmd -c /dev/null --host "$host" --host-bucket "$host" --region "$AWS_REGION" --no-ssl ${AWS_CA_BUNDLE:+--ssl --ca-certs "$AWS_CA_BUNDLE"} "$@"
}
`

// sh runs a script with the key of `wsfsd s3-env KEY`, and nothing of the machine's own S3 settings.
func (s *s3Site) sh(key, script string) string {
	s.t.Helper()
	cmd := exec.Command("sh", "-ec", s.run("s3-env", key)+s3Setup+script)
	cmd.Dir = s.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "LC_ALL=C.UTF-8", "AWS_EC2_METADATA_DISABLED=true", "AWS_MAX_ATTEMPTS=1"}
	out, err := rig.Output(cmd)
	check(s.t, err)
	return out
}

// s3Step is one thing that a client does between the folders up and down and the prefixes a/ and b/.
type s3Step int

const (
	s3CopyUp   s3Step = iota // up to a/
	s3SyncUp                 // up to a/, deleting what is not in up
	s3SyncDown               // a/ to down, by content if the client can
	s3Move                   // a/ to b/
	s3Remove                 // b/
	s3Steps
)

// s3Tool is an S3 client.
type s3Tool struct {
	name string
	need func(*testing.T)
	run  func(*s3Site, s3Step)
}

func s3Program(name, pkg string, scripts [s3Steps]string) s3Tool {
	return s3Tool{
		name: name,
		need: func(t *testing.T) { testenv.Need(t, name, pkg) },
		run:  func(s *s3Site, step s3Step) { s.sh("work", scripts[step]) },
	}
}

func s3Tools() []s3Tool {
	return append([]s3Tool{
		s3Program("aws", "awscli", [...]string{
			"aws s3 cp --recursive up s3://work/a/",
			"aws s3 sync --delete up s3://work/a/",
			"aws s3 sync --exact-timestamps s3://work/a/ down",
			"aws s3 mv --recursive s3://work/a/ s3://work/b/",
			"aws s3 rm --recursive s3://work/b/",
		}),
		s3Program("rclone", "rclone", [...]string{
			"rclone copy up ws:work/a",
			"rclone sync up ws:work/a",
			"rclone copy --checksum ws:work/a down",
			"rclone move ws:work/a ws:work/b",
			"rclone delete ws:work/b",
		}),
		{name: "minio-go", need: func(*testing.T) {}, run: s3MinioStep},
	}, s3SoakTools()...)
}

func (s *s3Site) minio() *minio.Client {
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: x509.NewCertPool()}}
	if s.cert != nil {
		transport.TLSClientConfig.RootCAs.AddCert(s.cert)
	}
	s.t.Cleanup(transport.CloseIdleConnections)
	key := s.access("work").S3
	client, err := minio.New(s.Listen.S3, &minio.Options{
		Creds:  credentials.NewStaticV4(key.AccessKey, key.SecretKey, ""),
		Region: rig.Region, Secure: s.cert != nil, Transport: transport, MaxRetries: 1, TrailingHeaders: true,
	})
	check(s.t, err)
	return client
}

// objects returns the objects below a prefix, by the rest of their keys.
func (s *s3Site) objects(prefix string) map[string]minio.ObjectInfo {
	all := map[string]minio.ObjectInfo{}
	for o := range s.minio().ListObjectsIter(s.t.Context(), "work", minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		check(s.t, o.Err)
		all[strings.TrimPrefix(o.Key, prefix)] = o
	}
	return all
}

// s3MinioStep syncs as programs on the library do, by the sizes and times of a listing.
func s3MinioStep(s *s3Site, step s3Step) {
	c, ctx, remote := s.minio(), s.t.Context(), s.objects("a/")
	remove := func(key string) { check(s.t, c.RemoveObject(ctx, "work", key, minio.RemoveObjectOptions{})) }
	switch step {
	case s3CopyUp, s3SyncUp:
		for name, local := range s.localFiles("up") {
			if o, ok := remote[name]; !ok || o.Size != local.Size() || o.LastModified.Before(local.ModTime()) {
				_, err := c.FPutObject(ctx, "work", "a/"+name, filepath.Join(s.dir, "up", name), minio.PutObjectOptions{})
				check(s.t, err)
			}
			delete(remote, name)
		}
		for _, o := range remote {
			remove(o.Key)
		}
	case s3SyncDown:
		have := s.localFiles("down")
		for name, o := range remote {
			if local, ok := have[name]; !ok || o.Size != local.Size() || !o.LastModified.Equal(local.ModTime()) {
				path := filepath.Join(s.dir, "down", name)
				check(s.t, c.FGetObject(ctx, "work", o.Key, path, minio.GetObjectOptions{}))
				check(s.t, os.Chtimes(path, o.LastModified, o.LastModified))
			}
		}
	case s3Move:
		for name, o := range remote {
			_, err := c.CopyObject(ctx, minio.CopyDestOptions{Bucket: "work", Object: "b/" + name}, minio.CopySrcOptions{Bucket: "work", Object: o.Key})
			check(s.t, err)
			remove(o.Key)
		}
	default:
		for _, o := range s.objects("b/") {
			remove(o.Key)
		}
	}
}
