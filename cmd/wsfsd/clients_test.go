package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/internal/statedir"
	"github.com/wsfsd/wsfsd/internal/unixsock"
)

func socket(ts *testscript.TestScript) string { return statedir.Dir(ts.Getenv("WSFSD_STATE")).Socket() }

// expect fails the script unless err is nil, or is an error if the command was negated.
func expect(ts *testscript.TestScript, negated bool, err error) {
	switch {
	case !negated:
		ts.Check(err)
	case err == nil:
		ts.Fatalf("unexpected success")
	default:
		fmt.Fprintln(ts.Stderr(), err)
	}
}

// inSession works over 9P in the session args[0]. The other arguments may hold Go's escapes.
func inSession(ts *testscript.TestScript, negated bool, args []string, work func(*rig.P9Client, []string) error) {
	key, err := control.OpAccess.Call(context.Background(), control.NewClient(socket(ts)), control.AccessRequest{Name: args[0]})
	ts.Check(err)
	client, err := rig.DialP9(string(key.Listen[control.NineP]), key.Export)
	ts.Check(err)
	defer client.Close()
	rest := make([]string, len(args)-1)
	for i, arg := range args[1:] {
		rest[i], err = strconv.Unquote(`"` + arg + `"`)
		ts.Check(err)
	}
	expect(ts, negated, work(client, rest))
}

// put SESSION PATH CONTENT writes a file, and makes the folder that holds it.
func put(ts *testscript.TestScript, negated bool, args []string) {
	inSession(ts, negated, args, func(c *rig.P9Client, args []string) error {
		if dir := path.Dir(args[0]); dir != "." {
			if err := c.Mkdir(dir); err != nil && !os.IsExist(err) {
				return err
			}
		}
		return c.WriteFile(args[0], []byte(args[1]))
	})
}

// edit-all gives each session a new file with the session's name.
func editAll(ts *testscript.TestScript, _ bool, _ []string) {
	names, err := control.OpNames.Call(context.Background(), control.NewClient(socket(ts)), control.None{})
	ts.Check(err)
	for _, name := range names {
		put(ts, false, []string{name, name, name})
	}
}

// has SESSION PATH [CONTENT] prints a file, and compares it.
func has(ts *testscript.TestScript, negated bool, args []string) {
	inSession(ts, negated, args, func(c *rig.P9Client, args []string) error {
		data, err := c.ReadFile(args[0])
		fmt.Fprintf(ts.Stdout(), "%s", data)
		if err == nil && len(args) > 1 && string(data) != args[1] {
			return fmt.Errorf("the file holds %q", data)
		}
		return err
	})
}

// remove SESSION PATH
func remove(ts *testscript.TestScript, negated bool, args []string) {
	inSession(ts, negated, args, func(c *rig.P9Client, args []string) error { return c.Remove(args[0]) })
}

// rename SESSION FROM TO
func rename(ts *testscript.TestScript, negated bool, args []string) {
	inSession(ts, negated, args, func(c *rig.P9Client, args []string) error { return c.Rename(args[0], args[1]) })
}

// s3 FILE ls|mb|rb|put [BUCKET [KEY]] uses the variables that "s3-env --json" wrote to FILE.
func s3(ts *testscript.TestScript, negated bool, args []string) {
	var env map[string]string
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &env))
	endpoint, err := url.Parse(env["AWS_ENDPOINT_URL"])
	ts.Check(err)
	roots := x509.NewCertPool()
	if bundle := env["AWS_CA_BUNDLE"]; bundle != "" {
		roots.AppendCertsFromPEM([]byte(ts.ReadFile(bundle)))
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"], ""),
		Region: env["AWS_REGION"], Secure: endpoint.Scheme == "https", MaxRetries: 1,
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
	})
	ts.Check(err)
	switch ctx := context.Background(); args[1] {
	case "ls":
		var buckets []minio.BucketInfo
		buckets, err = client.ListBuckets(ctx)
		for _, b := range buckets {
			fmt.Fprintln(ts.Stdout(), b.Name)
		}
	case "mb":
		err = client.MakeBucket(ctx, args[2], minio.MakeBucketOptions{})
	case "rb":
		err = client.RemoveBucket(ctx, args[2])
	case "put":
		_, err = client.PutObject(ctx, args[2], args[3], strings.NewReader("s3\n"), 3, minio.PutObjectOptions{})
	default:
		ts.Fatalf("unknown operation")
	}
	if code := minio.ToErrorResponse(err).Code; code != "" {
		err = fmt.Errorf("%s: %w", code, err)
	}
	expect(ts, negated, err)
}

// fetch PATH prints the answer to a GET on the control socket.
func fetch(ts *testscript.TestScript, _ bool, args []string) {
	client := http.Client{Transport: &http.Transport{
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return unixsock.Dial(ctx, socket(ts)) },
		DisableKeepAlives: true,
	}}
	resp, err := client.Get("http://wsfsd" + args[0])
	ts.Check(err)
	defer resp.Body.Close()
	_, err = io.Copy(ts.Stdout(), resp.Body)
	ts.Check(err)
	if resp.StatusCode != http.StatusOK {
		ts.Fatalf("%s", resp.Status)
	}
}

// cert NAME writes cert.pem and key.pem for a host name, as an editor on Windows might save them.
func makeCertificate(ts *testscript.TestScript, _ bool, args []string) {
	public, private, err := ed25519.GenerateKey(nil)
	ts.Check(err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: args[0]}, DNSNames: args, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	ts.Check(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	ts.Check(err)
	for name, block := range map[string]*pem.Block{"cert.pem": {Type: "CERTIFICATE", Bytes: cert}, "key.pem": {Type: "PRIVATE KEY", Bytes: key}} {
		text := strings.ReplaceAll(string(pem.EncodeToMemory(block)), "\n", "\r\n")
		if name == "key.pem" {
			text = "\uFEFF" + text
		}
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(text), 0o600))
	}
}
