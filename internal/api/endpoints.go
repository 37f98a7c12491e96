// Package api serves the operations of package control over HTTP, with the
// content of files and an OpenAPI description. Backend is all of that for a
// client that is trusted. Server puts it behind tokens, for TCP.
package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/vfs"
)

// Backend is what answers the API.
type Backend struct {
	Service control.Service
	// WithTree lends use a session's files, as the key in ctx opens them, and explains its error.
	WithTree func(ctx context.Context, name string, use func(vfs.Tree) error) error
	Version  string
}

// audience is who may call an endpoint.
type audience uint8

const (
	admin audience = iota
	keyHolder
	anyone
)

// endpoint is a handler with its description. Both the routing and the OpenAPI
// document come from the list of these.
type endpoint struct {
	id, method, path string
	audience         audience
	serve            http.HandlerFunc
	describe         func() (operationDoc, error)
}

func (e *endpoint) pattern() string { return e.method + " " + e.path }

func (b Backend) endpoints() []endpoint {
	all := []endpoint{
		{"read", http.MethodGet, filePath, keyHolder, b.readFile, describeRead},
		{"write", http.MethodPut, filePath, keyHolder, b.writeFile, describeWrite},
		{"openapi", http.MethodGet, documentPath, anyone, b.serveDocument, describeDocument},
	}
	for _, op := range control.Operations() {
		d := op.Describe()
		e := endpoint{
			id: d.Path[len(prefix):], method: http.MethodPost, path: d.Path,
			serve:    control.Handler(op, b.Service),
			describe: func() (operationDoc, error) { return describeOperation(d) },
		}
		if slices.ContainsFunc(control.KeyOperations(), func(o control.Operation) bool { return o.Describe().Path == d.Path }) {
			e.audience = keyHolder
		}
		all = append(all, e)
	}
	return all
}

// Register adds the whole API to mux, with no check of who calls it.
func (b Backend) Register(mux *http.ServeMux) {
	for _, e := range b.endpoints() {
		mux.HandleFunc(e.pattern(), e.serve)
	}
}
