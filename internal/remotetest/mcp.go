package remotetest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// MCPServer is the official SDK's server, with two resources a page and a tool called search.
type MCPServer struct {
	*mcp.Server
	URL string // set by MCP

	mu   sync.Mutex
	uris []string
}

// NewMCP returns a server that has a resource for each file, and no transport yet.
func NewMCP(files map[string]string) *MCPServer {
	s := &MCPServer{Server: mcp.NewServer(&mcp.Implementation{Name: "docs"}, &mcp.ServerOptions{PageSize: 2})}
	s.AddTool(&mcp.Tool{Name: "search", InputSchema: json.RawMessage(`{"type": "object"}`)}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "about " + string(r.Params.Arguments)}}}, nil
	})
	s.Replace(files)
	return s
}

// MCP serves NewMCP over HTTP.
func MCP(t testing.TB, files map[string]string) *MCPServer {
	s := NewMCP(files)
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.Server }, nil))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Replace sets the resources.
func (s *MCPServer) Replace(files map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.RemoveResources(s.uris...)
	for i, name := range slices.Sorted(maps.Keys(files)) {
		content := &mcp.ResourceContents{URI: fmt.Sprintf("docs://id/%d", i), Text: files[name]}
		if !utf8.ValidString(content.Text) {
			content.Text, content.Blob = "", []byte(content.Text)
		}
		s.uris = append(s.uris, content.URI)
		s.AddResource(&mcp.Resource{Name: name, URI: content.URI}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{content}}, nil
		})
	}
}
