package routes

import (
	"bytes"
	"cmp"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/wsfsd/wsfsd/workspace"
)

const indexName = "index.html"

// allows reports whether a path below the folder may be served. A name that
// starts with a dot, such as .env, takes a glob that spells out such a dot.
func (rt *route) allows(name string) bool {
	dotted := func(path string) bool { return strings.Contains("/"+path, "/.") }
	if len(rt.Allow) == 0 {
		return !dotted(name)
	}
	return slices.ContainsFunc(rt.Allow, func(glob string) bool {
		return (!dotted(name) || dotted(glob)) && doublestar.MatchUnvalidated(glob, name)
	})
}

func (rt *route) findFile(r *http.Request, name string) (workspace.Hash, error) {
	if !rt.allows(name) {
		return workspace.Hash{}, notFound()
	}
	if rt.Source != "" {
		name = rt.Source + "/" + name // not path.Join, which would resolve ".."
	}
	return rt.find(r.Context(), name)
}

func (rt *route) serveFile(w http.ResponseWriter, r *http.Request, name string) error {
	if strings.HasSuffix(r.URL.Path, "/") {
		name += indexName
	}
	hash, err := rt.findFile(r, name)
	if err != nil {
		index := indexName
		if name != "" {
			index = name + "/" + indexName
		}
		if _, indexErr := rt.findFile(r, index); indexErr != nil {
			return err
		}
		// The page's relative links need the slash.
		http.Redirect(w, r, (&url.URL{Path: r.URL.Path + "/", RawQuery: r.URL.RawQuery}).String(), http.StatusFound)
		return nil
	}
	blob, err := rt.ws.Blob(hash)
	if err != nil {
		return err
	}
	var content io.ReadSeeker = bytes.NewReader(blob.Bytes)
	if blob.File != nil {
		defer blob.File.Release()
		content = io.NewSectionReader(blob.File, 0, blob.Size)
	}
	kind := cmp.Or(mime.TypeByExtension(path.Ext(name)), unknownType(blob))
	if strings.Contains(kind, "javascript") {
		// Any page could otherwise run it with a script tag, and learn what it holds.
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	}
	rt.describe(w, kind, hash.String())
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil
}

// unknownType never guesses a type that a browser would act on.
func unknownType(blob workspace.Blob) string {
	if blob.File == nil && strings.HasPrefix(http.DetectContentType(blob.Bytes), "text/") {
		return "text/plain; charset=utf-8"
	}
	return "application/octet-stream"
}
