package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/wsfsd/wsfsd/workspace/remote"
)

const maxRedirects = 10

// parseURL never repeats the text, which may hold a secret.
func parseURL(location, tokenEnv string) (*url.URL, error) {
	u, err := url.Parse(location)
	switch {
	case err != nil || !isHTTP(location) || u.Hostname() == "":
		return nil, errors.New("a URL has the form https://host/path")
	case u.User != nil:
		return nil, errors.New("the URL holds a user or a password: put the token in a variable, and name it with token_env")
	case tokenEnv != "" && u.Scheme != "https" && !isLoopback(u):
		return nil, errors.New("a token is sent only over https, or to this machine")
	}
	return u, nil
}

func isLoopback(u *url.URL) bool {
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}

// shown leaves out the query, where signed URLs keep their secret.
func shown(u *url.URL) string { return u.Scheme + "://" + u.Host + u.EscapedPath() }

// endpoint is a URL with its token.
type endpoint struct {
	url    *url.URL
	token  string
	next   *http.Client
	client *http.Client
}

func newEndpoint(location, tokenEnv string) (e *endpoint, err error) {
	e = &endpoint{next: remote.NewClient()}
	e.client = &http.Client{Transport: e, CheckRedirect: checkRedirect}
	if e.url, err = parseURL(location, tokenEnv); err == nil && tokenEnv != "" {
		e.token, err = remote.Secret(tokenEnv)
	}
	return e, err
}

// RoundTrip adds the token for the configured scheme, host and port alone. net/http
// would carry a header on to another port or a subdomain.
func (e *endpoint) RoundTrip(r *http.Request) (*http.Response, error) {
	if e.token != "" && r.URL.Scheme == e.url.Scheme && r.URL.Host == e.url.Host {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+e.token)
	}
	return e.next.Transport.RoundTrip(r)
}

var errRedirect = errors.New("a redirect was refused")

func checkRedirect(r *http.Request, via []*http.Request) error {
	r.Header.Del("Referer") // It would hold the query.
	switch from := via[len(via)-1].URL; {
	case len(via) > maxRedirects:
		return fmt.Errorf("%w: there are more than %d", errRedirect, maxRedirects)
	case from.Scheme == "https" && r.URL.Scheme != "https":
		return fmt.Errorf("%w: it leaves https", errRedirect)
	case r.URL.Hostname() != from.Hostname() && isInternal(r.URL) && !isInternal(from):
		return fmt.Errorf("%w: it leads to a private address", errRedirect)
	}
	return nil
}

func isInternal(u *url.URL) bool {
	ip := net.ParseIP(u.Hostname())
	return isLoopback(u) || ip.IsPrivate() || ip.IsLinkLocalUnicast() || ip.IsUnspecified()
}

// send returns the body of a 200 answer. A request that has a body is JSON.
func (e *endpoint) send(ctx context.Context, method string, body []byte) (answer io.ReadCloser, err error) {
	err = remote.Retry(ctx, func() error {
		req, err := http.NewRequestWithContext(ctx, method, e.url.String(), bytes.NewReader(body))
		if err != nil {
			return err
		}
		if body != nil {
			req.Header.Set("Content-Type", "application/json")
		}
		resp, err := e.client.Do(req)
		switch {
		case errors.Is(err, errRedirect):
			return errors.Unwrap(err) // without the URL
		case err != nil:
			return remote.Unavailable(ctx, errors.Unwrap(err))
		case resp.StatusCode == http.StatusOK:
			answer = resp.Body
			return nil
		}
		resp.Body.Close()
		if remote.IsTransient(resp.StatusCode) {
			return fmt.Errorf("%w: HTTP %d", remote.ErrUnavailable, resp.StatusCode)
		}
		return fmt.Errorf("%w: HTTP %d %s", remote.ErrRefused, resp.StatusCode, http.StatusText(resp.StatusCode))
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", shown(e.url), err)
	}
	return answer, nil
}

func (e *endpoint) Close() error {
	e.next.CloseIdleConnections()
	return nil
}

type urlSource struct{ *endpoint }

// URL returns a source that is the single file at an http or https URL. Unless
// tokenEnv is "", that variable holds a bearer token.
func URL(location, tokenEnv string) (Source, error) {
	e, err := newEndpoint(location, tokenEnv)
	return urlSource{e}, err
}

// List asks nothing: many servers answer HEAD with another size than GET, or not at all.
func (u urlSource) List(context.Context, string) (Page, error) {
	return Page{Items: []Item{{Size: UnknownSize, ID: shown(u.url)}}}, nil
}

func (u urlSource) Open(ctx context.Context, _ Item) (io.ReadCloser, error) {
	return u.send(ctx, http.MethodGet, nil)
}
