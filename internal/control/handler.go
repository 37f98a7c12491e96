package control

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"unicode/utf8"
)

// maxRequest bounds a request's body. The largest real ones are a commit message and a text file.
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

func readRequest[Req any](w http.ResponseWriter, r *http.Request) (req Req, ok bool) {
	// Reading to the end also lets net/http notice a client that hangs up.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		WriteError(w, Errorf(Invalid, "a request can be at most %d MiB", maxRequest>>20).WithHint("Write a large file through a mount, S3 or PUT /v1/files."))
		return req, false
	}
	if refusal, ok := errors.AsType[*Error](err); ok {
		WriteError(w, refusal)
		return req, false
	}
	if err == nil {
		req, err = decodeRequest[Req](bytes.TrimPrefix(body, []byte("\uFEFF")))
	}
	if err != nil {
		WriteError(w, Errorf(Invalid, "bad request: %v", err).WithHint("GET /v1/openapi.json describes each request. %s", hintRestart))
	}
	return req, err == nil
}

// decodeRequest refuses unknown fields, so that an older server never drops a
// condition that a newer client relies on. An empty body sets no field.
func decodeRequest[Req any](body []byte) (req Req, err error) {
	if !utf8.Valid(body) { // which the decoder would alter without a word
		return req, errors.New("it is not UTF-8")
	}
	dec := json.NewDecoder(bytes.NewReader(body))
	dec.DisallowUnknownFields()
	if err = dec.Decode(&req); err == nil {
		if _, err = dec.Token(); err == nil {
			err = errors.New("more follows the JSON value")
		}
	}
	if errors.Is(err, io.EOF) {
		return req, nil
	}
	return req, err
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
