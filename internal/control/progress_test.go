package control

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/wsfsd/wsfsd/workspace/progress"
)

func TestReportsComeBeforeTheAnswer(t *testing.T) {
	want := progress.Report{Task: "to s3://caf\u00e9\n", Unit: progress.Bytes, Done: 1, Total: 2}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, stop := sendProgress(w, r)
		for range 20 {
			progress.From(ctx)(want)
		}
		stop()
		progress.From(ctx)(progress.Report{})
		w.WriteHeader(http.StatusConflict)
	}))
	defer server.Close()
	reports := 0
	req, _ := http.NewRequestWithContext(progress.With(t.Context(), func(got progress.Report) {
		if reports++; got != want {
			t.Errorf("got %+v", got)
		}
	}), http.MethodPost, server.URL, nil)
	resp, err := server.Client().Do(askProgress(req))
	if err != nil {
		t.Fatal(err)
	}
	if resp.Body.Close(); reports != 20 || resp.StatusCode != http.StatusConflict {
		t.Errorf("got %d reports, and %s", reports, resp.Status)
	}
}
