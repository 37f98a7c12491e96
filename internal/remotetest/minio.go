package remotetest

import (
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/wsfsd/wsfsd/internal/testenv"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
)

// The variables that MinIO sets.
const (
	AccessKeyEnv = "WSFSD_TEST_ACCESS_KEY"
	SecretKeyEnv = "WSFSD_TEST_SECRET_KEY"
)

// S3Server is MinIO with one empty bucket.
type S3Server struct {
	Front
	URL string // s3://BUCKET
	// Access leads through Front, and Direct past it.
	Access, Direct remote.Access

	t                     testing.TB
	program, dir, address string
	process               *exec.Cmd
}

// MinIO starts a server, which takes about a second: let subtests share it, each with a prefix.
func MinIO(t testing.TB) *S3Server {
	t.Helper()
	s := &S3Server{URL: "s3://bucket", t: t, program: testenv.Need(t, "minio", "conda-forge's minio-server"), dir: t.TempDir()}
	t.Setenv(AccessKeyEnv, "test-access")
	t.Setenv(SecretKeyEnv, "test-secret")
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s.address = l.Addr().String()
	l.Close()
	s.next = proxyTo(s.address)
	front := httptest.NewServer(&s.Front)
	s.Direct = remote.Access{Endpoint: "http://" + s.address, Region: "us-east-1", AccessKeyEnv: AccessKeyEnv, SecretKeyEnv: SecretKeyEnv}
	s.Access = s.Direct
	s.Access.Endpoint = front.URL
	t.Cleanup(func() {
		s.Kill()
		front.Close()
	})
	s.Start()
	return s
}

// Start starts the server again after Kill, and waits for it.
func (s *S3Server) Start() {
	s.t.Helper()
	s.process = exec.Command(s.program, "server", "--quiet", "--certs-dir", filepath.Join(s.dir, ".certs"), "--address", s.address, s.dir)
	s.process.Env = []string{
		"HOME=" + s.dir, "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off", "AWS_EC2_METADATA_DISABLED=true",
		"MINIO_ROOT_USER=" + os.Getenv(AccessKeyEnv), "MINIO_ROOT_PASSWORD=" + os.Getenv(SecretKeyEnv),
	}
	if err := s.process.Start(); err != nil {
		s.t.Fatal(err)
	}
	r, err := s3remote.Open(s.URL, s.Direct)
	if err != nil {
		s.t.Fatal(err)
	}
	defer r.Close()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		err := r.Client.MakeBucket(s.t.Context(), r.Bucket, minio.MakeBucketOptions{})
		if err == nil || minio.ToErrorResponse(err).Code == minio.BucketAlreadyOwnedByYou {
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("MinIO did not start: %v", err)
		}
	}
}

// Kill ends the server as kill -9 does.
func (s *S3Server) Kill() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
	}
	s.process = nil
}
