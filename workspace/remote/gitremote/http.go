package gitremote

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/wsfsd/wsfsd/workspace/remote"
)

// httpTransport is git's smart HTTP (gitprotocol-http(5)).
type httpTransport struct {
	base            string
	client          *http.Client
	tokenEnv, token string
	basic           string // the user and the token, encoded
}

func newHTTP(u URL, tokenEnv string) (_ *httpTransport, err error) {
	t := &httpTransport{base: u.String(), client: remote.NewClient(), tokenEnv: cmp.Or(tokenEnv, u.defaultTokenEnv())}
	if tokenEnv == "" && os.Getenv(t.tokenEnv) == "" {
		return t, nil
	}
	if u.Scheme == "http" && !u.isLoopback() {
		return nil, errors.New("a token is never sent in the clear: use https")
	}
	t.token, err = remote.Secret(t.tokenEnv)
	t.basic = base64.StdEncoding.EncodeToString([]byte(cmp.Or(u.user, "x-access-token") + ":" + t.token))
	return t, err
}

func (t *httpTransport) close() { t.client.CloseIdleConnections() }

func (t *httpTransport) redact(text string) string {
	if t.token == "" {
		return text
	}
	return strings.NewReplacer(t.basic, "(token)", t.token, "(token)").Replace(text)
}

type httpConversation struct {
	*httpTransport
	io.ReadCloser
	ctx     context.Context
	service string
}

func (t *httpTransport) start(ctx context.Context, service string) (conversation, error) {
	c := &httpConversation{httpTransport: t, ctx: ctx, service: service}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, t.base+"/info/refs?service="+service, nil)
	if err != nil {
		return nil, err
	}
	return c, c.do(req, "advertisement")
}

func (c *httpConversation) send(request io.Reader, size int64) error {
	req, err := http.NewRequestWithContext(c.ctx, http.MethodPost, c.base+"/"+c.service, io.NopCloser(request))
	if err != nil {
		return err
	}
	req.ContentLength = size
	req.Header.Set("Content-Type", "application/x-"+c.service+"-request")
	req.Header.Set("Accept", "application/x-"+c.service+"-result")
	return c.do(req, "result")
}

func (c *httpConversation) do(req *http.Request, kind string) error {
	req.Header.Set("User-Agent", "git/wsfsd") // Some hosts speak git only to an agent that begins so.
	if c.token != "" {
		req.Header.Set("Authorization", "Basic "+c.basic)
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return remote.Unavailable(c.ctx, errors.Unwrap(err))
	}
	if err := c.check(resp, kind); err != nil {
		resp.Body.Close()
		return err
	}
	_ = c.end(nil)
	c.ReadCloser = resp.Body
	return nil
}

func (c *httpConversation) check(resp *http.Response, kind string) error {
	advice := ""
	switch status := resp.StatusCode; {
	case status == http.StatusOK && strings.HasPrefix(resp.Header.Get("Content-Type"), "application/x-"+c.service+"-"+kind):
		return nil
	case status == http.StatusOK:
		return errors.New("it does not answer as a git server does: check the URL")
	case remote.IsTransient(status):
		return remote.Unavailable(c.ctx, errors.New(resp.Status))
	case status/100 == 3:
		if to, err := resp.Location(); err == nil {
			advice = ": it has moved to " + to.Scheme + "://" + to.Host + strings.TrimSuffix(to.EscapedPath(), "/info/refs")
		}
		advice += ", and redirects are not followed"
	case status != http.StatusUnauthorized && status != http.StatusForbidden && status != http.StatusNotFound:
	case c.token != "":
		advice = ": check the URL, and what the token in " + c.tokenEnv + " may do"
	case c.tokenEnv != "":
		advice = ": check the URL, or put a token in " + c.tokenEnv
	default:
		advice = ": check the URL, or name a token's variable with token_env or --token-env"
	}
	return fmt.Errorf("%w with %s%s", remote.ErrRefused, resp.Status, advice)
}

func (c *httpConversation) end(err error) error {
	if c.ReadCloser != nil {
		if err == nil {
			_, _ = io.CopyN(io.Discard, c, 64) // Seeing the end keeps the connection for the next request.
		}
		c.Close()
	}
	return err
}
