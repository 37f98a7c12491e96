package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// Hit is one result of a search.
type Hit struct {
	// Path is the file's. By default it comes from the hit's rank: 001.md.
	Path    string  `json:"path"`
	Content string  `json:"content"`
	ID      string  `json:"id"`
	Score   float64 `json:"score"`
}

// Search returns a query's hits, the best first.
type Search func(ctx context.Context, query string) ([]Hit, error)

type retriever struct {
	query  string
	search Search
	closer io.Closer                         // may be nil
	latest atomic.Pointer[map[string]string] // contents, by version
}

// Retriever returns a source whose files are the hits of a query. Each listing searches again.
func Retriever(query string, search Search) Source { return &retriever{query: query, search: search} }

func (s Spec) openRetriever() (Source, error) {
	if strings.HasPrefix(s.From, mcpScheme) {
		server, err := s.openMCP()
		return &retriever{query: s.Query, closer: server, search: func(ctx context.Context, query string) ([]Hit, error) {
			return server.search(ctx, cmp.Or(s.Tool, "search"), query)
		}}, err
	}
	e, err := newEndpoint(s.From, s.Access.TokenEnv)
	return &retriever{query: s.Query, closer: e, search: func(ctx context.Context, query string) ([]Hit, error) {
		request, _ := json.Marshal(map[string]string{"query": query}) // Strings always encode.
		answer, err := e.send(ctx, http.MethodPost, request)
		if err != nil {
			return nil, err
		}
		defer answer.Close()
		return decodeHits(http.MaxBytesReader(nil, answer, s.maxMessage()))
	}}, err
}

// decodeHits insists on the list, so that an answer of another shape never empties the source.
func decodeHits(r io.Reader) ([]Hit, error) {
	var answer struct {
		Hits []Hit `json:"hits"`
	}
	err := json.NewDecoder(r).Decode(&answer)
	if err == nil && answer.Hits == nil {
		err = errors.New("the list is missing")
	}
	if err != nil {
		return nil, fmt.Errorf(`the answer is not of the form {"hits": [{"path": "…", "content": "…"}]}: %s`, err.Error())
	}
	return answer.Hits, nil
}

func (r *retriever) List(ctx context.Context, _ string) (page Page, err error) {
	hits, err := r.search(ctx, r.query)
	if err != nil {
		return page, err
	}
	contents := make(map[string]string, len(hits))
	for i, hit := range hits {
		item := Item{
			Path: cmp.Or(hit.Path, fmt.Sprintf("%03d.md", i+1)), Size: int64(len(hit.Content)), Version: versionOf(hit.Content), ID: hit.ID,
			Meta: map[string]string{"rank": strconv.Itoa(i + 1), "score": strconv.FormatFloat(hit.Score, 'g', -1, 64)},
		}
		page.Items, contents[item.Version] = append(page.Items, item), hit.Content
	}
	numberNamesakes(page.Items)
	r.latest.Store(&contents)
	return page, nil
}

func (r *retriever) Open(ctx context.Context, item Item) (io.ReadCloser, error) {
	if contents := r.latest.Load(); contents != nil {
		if content, ok := (*contents)[item.Version]; ok {
			return Inline(content).Open(ctx, item)
		}
	}
	return nil, fs.ErrNotExist
}

func (r *retriever) Close() error {
	if r.closer == nil {
		return nil
	}
	return r.closer.Close()
}

// numberNamesakes turns a second "a.md" into "a-2.md". It goes by ID, so that the provider's order does not matter.
func numberNamesakes(items []Item) {
	slices.SortStableFunc(items, func(a, b Item) int { return strings.Compare(a.ID, b.ID) })
	taken := map[string]bool{}
	for _, item := range items {
		taken[item.Path] = true
	}
	last := map[string]int{}
	for i := range items {
		name := items[i].Path
		ext := path.Ext(name)
		for last[name]++; last[name] > 1; last[name]++ {
			if numbered := fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, ext), last[name], ext); !taken[numbered] {
				items[i].Path, taken[numbered] = numbered, true
				break
			}
		}
	}
}
