package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// mcpSource connects when it is first used, and again after a failure.
type mcpSource struct {
	transport func() mcp.Transport
	endpoint  *endpoint // nil for a command
	closing   sync.WaitGroup

	mu      sync.Mutex
	session *mcp.ClientSession
}

// MCP returns a server's resources. A resource's name is its path, and its URI is its ID.
// transport is called for each connection.
func MCP(transport func() mcp.Transport) Source { return &mcpSource{transport: transport} }

func (s Spec) openMCP() (*mcpSource, error) {
	if len(s.Command) > 0 {
		return &mcpSource{transport: s.startCommand}, nil
	}
	e, err := newEndpoint(strings.TrimPrefix(s.From, mcpScheme), s.Access.TokenEnv)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: boundedAnswers{e, s.maxMessage()}, CheckRedirect: checkRedirect}
	return &mcpSource{endpoint: e, transport: func() mcp.Transport {
		return &mcp.StreamableClientTransport{
			Endpoint: e.url.String(), HTTPClient: client, MaxRetries: -1, DisableStandaloneSSE: true, MaxEventSize: int(s.maxMessage()),
		}
	}}, nil
}

// startCommand keeps the server's other secrets from the command.
func (s Spec) startCommand() mcp.Transport {
	cmd := exec.Command(s.Command[0], s.Command[1:]...)
	cmd.Dir, cmd.Env = s.Dir, []string{}
	for _, name := range append([]string{"PATH", "HOME", "LANG", "TMPDIR"}, s.Env...) {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	return &mcp.CommandTransport{Command: cmd, TerminateDuration: time.Second}
}

type boundedAnswers struct {
	next  http.RoundTripper
	limit int64
}

func (b boundedAnswers) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := b.next.RoundTrip(r)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, b.limit)
	}
	return resp, err
}

func (m *mcpSource) connect(ctx context.Context) (session *mcp.ClientSession, isNew bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if isNew = m.session == nil; isNew {
		m.session, err = mcp.NewClient(&mcp.Implementation{Name: "wsfsd", Version: "1"}, nil).Connect(ctx, m.transport(), nil)
	}
	return m.session, isNew, err
}

// call repeats a request once if an old connection has died.
func (m *mcpSource) call(ctx context.Context, request func(*mcp.ClientSession) error) error {
	for again := true; ; again = false {
		session, isNew, err := m.connect(ctx)
		if err == nil {
			err = request(session)
		}
		// Codes from -32000 to -32099 are also the SDK's own, for a connection that has ended.
		answer, answered := errors.AsType[*jsonrpc.Error](err)
		if err == nil || answered && (answer.Code > -32000 || answer.Code < -32099) {
			return m.redact(err)
		}
		if m.drop(session); isNew || !again || ctx.Err() != nil {
			return m.redact(err)
		}
	}
}

// redact takes the URL's query out of an error.
func (m *mcpSource) redact(err error) error {
	if err == nil || m.endpoint == nil {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), m.endpoint.url.String(), shown(m.endpoint.url)))
}

func (m *mcpSource) drop(session *mcp.ClientSession) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if session != nil && m.session == session {
		m.session = nil
		m.closing.Go(func() { session.Close() })
	}
}

// List takes in all the server's pages, since names that collide may be on different ones.
func (m *mcpSource) List(ctx context.Context, _ string) (page Page, err error) {
	err = m.call(ctx, func(session *mcp.ClientSession) error {
		page.Items = nil
		for r, err := range session.Resources(ctx, nil) {
			if err != nil || len(page.Items) > MaxFiles {
				return err
			}
			item := Item{Path: cmp.Or(r.Name, r.Title), Size: UnknownSize, ID: r.URI, Meta: map[string]string{}}
			for name, value := range map[string]string{"title": r.Title, "description": r.Description, "mime_type": r.MIMEType} {
				if value != "" {
					item.Meta[name] = value
				}
			}
			page.Items = append(page.Items, item)
		}
		return nil
	})
	numberNamesakes(page.Items)
	return page, err
}

func (m *mcpSource) Open(ctx context.Context, item Item) (io.ReadCloser, error) {
	var content bytes.Buffer
	err := m.call(ctx, func(session *mcp.ClientSession) error {
		result, err := session.ReadResource(ctx, &mcp.ReadResourceParams{URI: item.ID})
		if err != nil {
			return err
		}
		for _, part := range result.Contents {
			if part != nil {
				content.WriteString(part.Text)
				content.Write(part.Blob)
			}
		}
		return nil
	})
	return io.NopCloser(&content), err
}

// search calls a tool with {"query": query}. Each text or resource in its result is a hit.
func (m *mcpSource) search(ctx context.Context, tool, query string) (hits []Hit, err error) {
	var result *mcp.CallToolResult
	err = m.call(ctx, func(session *mcp.ClientSession) (err error) {
		result, err = session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: map[string]string{"query": query}})
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, content := range result.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			if result.IsError {
				return nil, fmt.Errorf("the tool %s failed: %.200s", tool, c.Text)
			}
			hits = append(hits, Hit{Content: c.Text})
		case *mcp.EmbeddedResource:
			if r := c.Resource; r != nil {
				hits = append(hits, Hit{ID: r.URI, Content: r.Text + string(r.Blob)})
			}
		}
	}
	if result.IsError {
		return nil, fmt.Errorf("the tool %s failed", tool)
	}
	return hits, nil
}

func (m *mcpSource) Close() error {
	m.drop(m.session)
	m.closing.Wait()
	if m.endpoint == nil {
		return nil
	}
	return m.endpoint.Close()
}
