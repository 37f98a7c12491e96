// Package routes serves files and collections from the head of a workspace, to
// anyone who can reach the server.
package routes

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/wsfsd/wsfsd/internal/collection"
	"github.com/wsfsd/wsfsd/internal/control"
	"github.com/wsfsd/wsfsd/workspace"
)

// Route is a path of the server, and what it shows.
type Route struct {
	Workspace string
	Path      string // "" for the root, or of the form "/a/b"
	// Source is the folder, or a collection's file: "" or of the form "a/b".
	Source       string
	Allow        []string         // globs below the folder
	Collection   *collection.Spec // nil for a folder
	CacheControl string
	Origins      []string // of the web pages that may read it, or "*"
}

type route struct {
	Route
	ws     *workspace.Workspace
	parsed parsedFile
}

type router struct {
	routes []*route // the longest path first
	log    *slog.Logger
}

// New returns the handler of routes, whose workspaces it finds by name.
func New(routes []Route, workspaces map[string]*workspace.Workspace, log *slog.Logger) http.Handler {
	h := &router{log: log}
	for _, r := range routes {
		h.routes = append(h.routes, &route{Route: r, ws: workspaces[r.Workspace]})
	}
	slices.SortFunc(h.routes, func(a, b *route) int { return len(b.Path) - len(a.Path) })
	return h
}

// notFound is the same for what is absent, hidden and not allowed.
func notFound() error {
	return control.Errorf(control.NotFound, "nothing is served at this path").WithHint("A route shows only what is committed, allowed and not hidden.")
}

func (h *router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := notFound()
	for _, rt := range h.routes {
		if rest, ok := strings.CutPrefix(r.URL.Path, rt.Path); ok && (rest == "" || rest[0] == '/') {
			err = rt.serve(w, r, strings.TrimPrefix(rest, "/"))
			break
		}
	}
	if err == nil || r.Context().Err() != nil {
		return
	}
	if _, expected := errors.AsType[*control.Error](err); !expected {
		h.log.Error("a route failed", "path", r.URL.Path, "error", err)
		err = control.Errorf(control.Failed, "the workspace cannot be read").WithHint("The server's log says why.")
	}
	control.WriteError(w, err)
}

func (rt *route) serve(w http.ResponseWriter, r *http.Request, rest string) error {
	if len(rt.Origins) > 0 {
		w.Header().Set("Vary", "Origin")
		if origin := r.Header.Get("Origin"); origin != "" && (slices.Contains(rt.Origins, origin) || slices.Contains(rt.Origins, "*")) {
			w.Header().Set("Access-Control-Allow-Origin", origin)
			w.Header().Set("Access-Control-Expose-Headers", "ETag")
		}
	}
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "a route is read-only", http.StatusMethodNotAllowed)
		return nil
	case rt.Collection != nil:
		return rt.serveCollection(w, r, rest)
	}
	return rt.serveFile(w, r, rest)
}

// describe sets the headers of a response that succeeds.
func (rt *route) describe(w http.ResponseWriter, contentType, version string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("ETag", `"`+version+`"`)
	w.Header().Set("Cache-Control", cmp.Or(rt.CacheControl, "no-cache"))
}

// find returns the blob of a regular file at the workspace's head. It follows no symlink.
func (rt *route) find(ctx context.Context, path string) (workspace.Hash, error) {
	head, err := rt.ws.RecentHead(ctx)
	if err != nil {
		return workspace.Hash{}, err
	}
	entry, rules := workspace.Entry{Mode: filemode.Dir, Hash: head.Tree}, rt.ws.Rules().Root()
	for name := range strings.SplitSeq(path, "/") {
		if entry.Mode != filemode.Dir {
			return workspace.Hash{}, notFound()
		}
		dir, err := rt.ws.Tree(entry.Hash)
		if err != nil {
			return workspace.Hash{}, err
		}
		i, ok := dir.Find(name)
		if !ok {
			return workspace.Hash{}, notFound()
		}
		if entry, rules = dir.Entries[i].Entry, rules.Child(name); rules.Verdict(entry.Mode == filemode.Dir).Hidden {
			return workspace.Hash{}, notFound()
		}
	}
	if entry.Mode != filemode.Regular && entry.Mode != filemode.Executable {
		return workspace.Hash{}, notFound()
	}
	return entry.Hash, nil
}
