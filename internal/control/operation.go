package control

import (
	"context"
	"net/http"
	"reflect"
)

// Operation is one row of the API.
type Operation interface {
	Describe() Description
	serve(Service, http.ResponseWriter, *http.Request)
}

// Description is all that a schema needs to know of an operation.
type Description struct {
	Path, Summary     string
	Request, Response reflect.Type
	Stream            bool // Response is the type of each item
}

// Unary is an operation with one response.
type Unary[Req, Resp any] struct {
	name, summary string
	method        func(Service, context.Context, Req) (Resp, error)
}

func unary[Req, Resp any](name, summary string, method func(Service, context.Context, Req) (Resp, error)) Unary[Req, Resp] {
	return Unary[Req, Resp]{name, summary, method}
}

// Describe implements Operation.
func (op Unary[Req, Resp]) Describe() Description {
	return Description{pathOf(op.name), op.summary, reflect.TypeFor[Req](), reflect.TypeFor[Resp](), false}
}

// Stream is an operation that answers with any number of items, and can fail after some.
type Stream[Req, Item any] struct {
	name, summary string
	method        func(Service, context.Context, Req, func(Item) error) error
}

func stream[Req, Item any](name, summary string, method func(Service, context.Context, Req, func(Item) error) error) Stream[Req, Item] {
	return Stream[Req, Item]{name, summary, method}
}

// Describe implements Operation.
func (op Stream[Req, Item]) Describe() Description {
	return Description{pathOf(op.name), op.summary, reflect.TypeFor[Req](), reflect.TypeFor[Item](), true}
}

// frame is one line of a stream.
type frame[Item any] struct {
	Item  *Item  `json:"item,omitempty"`
	Error *Error `json:"error,omitempty"`
	Done  bool   `json:"done,omitempty"`
}

func pathOf(name string) string { return "/v1/" + name }
