package remotetest

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	"github.com/wsfsd/wsfsd/workspace/remote"
)

// Front stands before a server, to count what it sends and to make it fail.
type Front struct {
	// Sent counts the bytes of response bodies.
	Sent atomic.Int64

	next  http.Handler
	fault atomic.Pointer[Fault]
}

// NewProxy returns a Front for the HTTP server at an address.
func NewProxy(address string) *Front { return &Front{next: proxyTo(address)} }

func proxyTo(address string) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.ErrorLog, proxy.Transport = log.New(io.Discard, "", 0), remote.NewClient().Transport
	return proxy
}

// Fault answers a request in place of the server.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Down drops every connection.
func Down(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// LoseReply lets the server carry out a request, calls then, and drops the connection.
func LoseReply(r *http.Request, server http.Handler, then func()) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	then()
	panic(http.ErrAbortHandler)
}

// Fail sends all requests to fault, or with nil to the server again.
func (f *Front) Fail(fault Fault) { f.fault.Store(&fault) }

func (f *Front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w = countingWriter{w, &f.Sent}
	if fault := f.fault.Load(); fault != nil && *fault != nil {
		(*fault)(w, r, f.next)
		return
	}
	f.next.ServeHTTP(w, r)
}

type countingWriter struct {
	http.ResponseWriter
	n *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.n.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}
