package control

import (
	"context"
	"net/http"
)

// PlainText is the Accept header that asks for a stream of chunks as its bare bytes.
const PlainText = "text/plain"

// servePlain has no last line to report a failure in, so it breaks the connection.
func servePlain[Req any](s Service, w http.ResponseWriter, r *http.Request, req Req, method func(Service, context.Context, Req, func(Chunk) error) error) {
	w.Header().Set("Content-Type", PlainText)
	started := false
	err := method(s, r.Context(), req, func(c Chunk) error {
		started = true
		_, err := w.Write(c.Data)
		return err
	})
	if err != nil && started {
		panic(http.ErrAbortHandler)
	} else if err != nil {
		WriteError(w, err)
	}
}
