package control

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
)

// maxRequest bounds a request's body. The largest real one is a commit message.
const maxRequest = 4 << 20

// Handler returns the handler of one operation of s.
func Handler(op Operation, s Service) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { op.serve(s, w, r) }
}

// WriteError answers a request with an error.
func WriteError(w http.ResponseWriter, err error) {
	e := AsError(err)
	writeJSON(w, e.Kind.httpStatus(), e)
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a client that has gone cannot be told
}

// readRequest refuses unknown fields, so that an older server never drops a
// condition that a newer client relies on.
func readRequest[Req any](w http.ResponseWriter, r *http.Request) (req Req, ok bool) {
	dec := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest))
	dec.DisallowUnknownFields()
	err := dec.Decode(&req)
	if err == nil {
		// Reading to the end also lets net/http notice a client that hangs up.
		if _, err = dec.Token(); err == nil {
			err = errors.New("more follows the JSON value")
		}
	}
	if !errors.Is(err, io.EOF) {
		WriteError(w, Errorf(Invalid, "bad request: %v", err).WithHint("GET /v1/openapi.json describes each request. %s", hintRestart))
		return req, false
	}
	return req, true
}

func (op Unary[Req, Resp]) serve(s Service, w http.ResponseWriter, r *http.Request) {
	req, ok := readRequest[Req](w, r)
	if !ok {
		return
	}
	ctx, stop := sendProgress(w, r)
	resp, err := op.method(s, ctx, req)
	stop()
	if err != nil {
		WriteError(w, err)
		return
	}
	writeJSON(w, http.StatusOK, resp)
}

func (op Stream[Req, Item]) serve(s Service, w http.ResponseWriter, r *http.Request) {
	req, ok := readRequest[Req](w, r)
	if !ok {
		return
	}
	if chunks, ok := any(op).(Stream[Req, Chunk]); ok && r.Header.Get("Accept") == PlainText {
		servePlain(s, w, r, req, chunks.method)
		return
	}
	w.Header().Set("Content-Type", "application/jsonl")
	enc, started := json.NewEncoder(w), false
	err := op.method(s, r.Context(), req, func(item Item) error {
		started = true
		if err := enc.Encode(frame[Item]{Item: &item}); err != nil {
			return err
		}
		return http.NewResponseController(w).Flush()
	})
	switch {
	case err == nil:
		_ = enc.Encode(frame[Item]{Done: true})
	case started:
		_ = enc.Encode(frame[Item]{Error: AsError(err)})
	default:
		WriteError(w, err)
	}
}
