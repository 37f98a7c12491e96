// Package remote is what all access to other hosts shares: where secrets come
// from, timeouts, and bounded retries.
package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/cenkalti/backoff/v5"
)

const (
	connectTimeout = 10 * time.Second
	// stallTimeout ends a connection on which nothing moves. A transfer may take any time.
	stallTimeout = 30 * time.Second
	maxTries     = 4
	// retryWindow is how long after its first try a call may begin another.
	retryWindow = 15 * time.Second
)

var (
	// ErrUnavailable means that a host did not answer, or not to the end. A write may have happened.
	ErrUnavailable = errors.New("cannot be reached")
	// ErrRefused means that a host answered no. Nothing was written.
	ErrRefused = errors.New("refused")
)

// Access says how to reach a remote. It names the variables that hold secrets, and holds none.
type Access struct {
	// TokenEnv is for git over HTTP. For github.com the default is GITHUB_TOKEN.
	TokenEnv string
	// Endpoint and Region are for S3. The defaults are $AWS_ENDPOINT_URL and $AWS_REGION.
	Endpoint, Region string
	// These are for S3. If none is set, they are AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN.
	AccessKeyEnv, SecretKeyEnv, SessionTokenEnv string
}

// IsURL reports whether a location is not a path. As for git, a colon before the first slash decides.
func IsURL(location string) bool {
	head, _, found := strings.Cut(location, ":")
	return found && head != "" && !strings.Contains(head, "/")
}

// Secret returns a variable's value, without the BOM or line end of a file that it came from.
func Secret(variable string) (string, error) {
	secret := strings.TrimSpace(strings.TrimPrefix(os.Getenv(variable), "\ufeff"))
	switch {
	case secret == "":
		return "", fmt.Errorf("the variable %s is not set", variable)
	case strings.ContainsFunc(secret, unicode.IsControl):
		return "", fmt.Errorf("the variable %s holds a line break or another control character", variable)
	}
	return secret, nil
}

// Unavailable marks a failure of the network, unless ctx caused it or a certificate is at fault.
func Unavailable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, ErrUnavailable) {
		return err
	}
	// The cause is not wrapped: io.EOF and errnos mean something else to a file's reader.
	return fmt.Errorf("%w: %s", ErrUnavailable, err.Error())
}

// IsTransient reports whether an HTTP status is worth another try.
func IsTransient(status int) bool {
	return status >= 500 && status != http.StatusNotImplemented || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// Retry calls try again, a few times, while it fails with ErrUnavailable.
func Retry(ctx context.Context, try func() error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = 100*time.Millisecond, 2.5
	var last error
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		if last = try(); errors.Is(last, ErrUnavailable) {
			return struct{}{}, last
		}
		return struct{}{}, nil
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(maxTries), backoff.WithMaxElapsedTime(retryWindow))
	if err != nil {
		return err
	}
	return last
}

// Dial returns a connection that fails once nothing has moved either way for a while.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout)) // If it is closed, Read says so.
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}

// NewClient returns an HTTP client that uses Dial and follows no redirect.
func NewClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: Dial, TLSHandshakeTimeout: connectTimeout,
			MaxIdleConnsPerHost: 32, IdleConnTimeout: stallTimeout / 2, DisableCompression: true,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
