package source

import (
	"context"
	"strings"
	"testing"
)

func FuzzDecodeHits(f *testing.F) {
	for _, seed := range []string{`{"hits": []}`, `{"hits": [{"path": "a"}, {"path": "a"}, {"path": "a-2"}, {}]}`, `{"results": []}`, `[]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, answer string) {
		hits, err := decodeHits(strings.NewReader(answer))
		if (hits == nil) != (err != nil) {
			t.Fatalf("got %v, %v", hits, err)
		}
		page, _ := Retriever("", func(context.Context, string) ([]Hit, error) { return hits, nil }).List(t.Context(), "")
		paths := map[string]bool{}
		for _, item := range page.Items {
			paths[item.Path] = true
		}
		if len(paths) != len(hits) {
			t.Fatalf("%d hits became %d files", len(hits), len(paths))
		}
	})
}
