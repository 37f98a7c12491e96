package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"

	"github.com/wsfsd/wsfsd/internal/unixsock"
)

const hintRestart = "If wsfsd was updated while the server ran, restart the server."

// Client reaches one server.
type Client struct{ transport *http.Transport }

// NewClient returns a client of the control socket at an absolute path.
func NewClient(socket string) *Client {
	return &Client{&http.Transport{
		DialContext:        func(ctx context.Context, _, _ string) (net.Conn, error) { return unixsock.Dial(ctx, socket) },
		DisableKeepAlives:  true,
		DisableCompression: true,
	}}
}

// Call performs the operation.
func (op Unary[Req, Resp]) Call(ctx context.Context, c *Client, req Req) (resp Resp, err error) {
	body, err := post(ctx, c, op.name, req)
	if err != nil {
		return resp, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&resp); err != nil {
		return resp, broken(ctx, err)
	}
	return resp, nil
}

// Call performs the operation and passes each item to receive. It returns nil
// only if the server said that the stream was complete.
func (op Stream[Req, Item]) Call(ctx context.Context, c *Client, req Req, receive func(Item) error) error {
	body, err := post(ctx, c, op.name, req)
	if err != nil {
		return err
	}
	defer body.Close()
	for dec := json.NewDecoder(body); ; {
		var f frame[Item]
		switch err := dec.Decode(&f); {
		case err != nil:
			return broken(ctx, err)
		case f.Error != nil:
			return f.Error
		case f.Done:
			return nil
		case f.Item == nil:
			return broken(ctx, errors.New("an empty line"))
		}
		if err := receive(*f.Item); err != nil {
			return err
		}
	}
}

func post[Req any](ctx context.Context, c *Client, name string, req Req) (io.ReadCloser, error) {
	body, err := json.Marshal(req)
	if err != nil {
		return nil, err
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://wsfsd"+pathOf(name), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", "application/json")
	resp, err := c.transport.RoundTrip(askProgress(r))
	if err != nil {
		return nil, broken(ctx, err)
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	var e Error
	if json.NewDecoder(resp.Body).Decode(&e) != nil || e.Kind == "" {
		return nil, Errorf(Failed, "the server answered %s to %s", resp.Status, name).WithHint(hintRestart)
	}
	return nil, &e
}

func broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return Errorf(Unavailable, "the server stopped before it had answered in full: %v", err).
		WithHint("Read its log, start it again with `wsfsd serve`, and repeat the command.")
}
