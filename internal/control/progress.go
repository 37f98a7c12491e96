package control

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"sync"

	"github.com/wsfsd/wsfsd/workspace/progress"
)

// progressHeader, in a request, asks for reports. Each then comes in that header
// of a 102 response, so the final response is the same with or without them.
const progressHeader = "Wsfsd-Progress"

// sendProgress returns the context for an operation. The caller stops the reports before it answers.
func sendProgress(w http.ResponseWriter, r *http.Request) (ctx context.Context, stop func()) {
	if r.Header.Get(progressHeader) == "" {
		return r.Context(), func() {}
	}
	var mu sync.Mutex
	stopped := false
	ctx = progress.With(r.Context(), func(report progress.Report) {
		mu.Lock()
		defer mu.Unlock()
		if text, err := json.Marshal(report); err == nil && !stopped {
			w.Header().Set(progressHeader, string(text))
			w.WriteHeader(http.StatusProcessing)
			w.Header().Del(progressHeader)
		}
	})
	return ctx, func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
	}
}

// askProgress passes the server's reports to whoever listens in the request's context.
func askProgress(r *http.Request) *http.Request {
	show := progress.From(r.Context())
	if show == nil {
		return r
	}
	r.Header.Set(progressHeader, "1")
	return r.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{
		Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
			var report progress.Report
			if json.Unmarshal([]byte(header.Get(progressHeader)), &report) == nil {
				show(report)
			}
			return nil
		},
	}))
}
