package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/wsfsd/wsfsd/internal/control"
)

const (
	documentPath = prefix + "openapi.json"
	jsonType     = "application/json"
)

type document struct {
	OpenAPI    string                             `json:"openapi"`
	Info       map[string]string                  `json:"info"`
	Paths      map[string]map[string]operationDoc `json:"paths"`
	Components components                         `json:"components"`
}

type components struct {
	Schemas         map[string]*jsonschema.Schema `json:"schemas"`
	SecuritySchemes map[string]map[string]string  `json:"securitySchemes"`
}

type operationDoc struct {
	ID          string                `json:"operationId"`
	Summary     string                `json:"summary"`
	Security    []map[string][]string `json:"security"`
	Parameters  []parameter           `json:"parameters,omitempty"`
	RequestBody *body                 `json:"requestBody,omitempty"`
	Responses   map[string]body       `json:"responses"`
}

type parameter struct {
	Name     string             `json:"name"`
	In       string             `json:"in"`
	Required bool               `json:"required"`
	Schema   *jsonschema.Schema `json:"schema"`
}

type body struct {
	Description string           `json:"description"`
	Content     map[string]media `json:"content,omitempty"`
}

type media struct {
	Schema *jsonschema.Schema `json:"schema,omitempty"`
}

func bodyOf(description, mediaType string, schema *jsonschema.Schema) body {
	return body{description, map[string]media{mediaType: {schema}}}
}

func schemaOf(t reflect.Type) (*jsonschema.Schema, error) {
	return jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[[]byte](): {Types: []string{"null", "string"}, ContentEncoding: "base64"},
	}})
}

func errorSchema() *jsonschema.Schema { return &jsonschema.Schema{Ref: "#/components/schemas/Error"} }

func describeOperation(d control.Description) (operationDoc, error) {
	request, requestErr := schemaOf(d.Request)
	response, responseErr := schemaOf(d.Response)
	result := bodyOf("The result.", jsonType, response)
	if d.Stream {
		line := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{"item": response, "error": errorSchema(), "done": {Type: "boolean"}}}
		result = bodyOf(`One such object a line. Only a last line of {"done":true} means success.`, "application/jsonl", line)
	}
	if d.Stream && d.Response == reflect.TypeFor[control.Chunk]() {
		result.Content[control.PlainText] = media{}
	}
	return operationDoc{
		Summary: d.Summary, RequestBody: new(bodyOf("The request.", jsonType, request)), Responses: map[string]body{"200": result},
	}, errors.Join(requestErr, responseErr)
}

func fileParameters(headers ...string) (all []parameter) {
	for _, name := range []string{"name", "path"} {
		all = append(all, parameter{name, "path", true, &jsonschema.Schema{Type: "string"}})
	}
	for _, name := range headers {
		all = append(all, parameter{name, "header", false, &jsonschema.Schema{Type: "string"}})
	}
	return all
}

func describeRead() (operationDoc, error) {
	return operationDoc{
		Summary: "Read a file.", Parameters: fileParameters("Range", "If-Match", "If-None-Match"),
		Responses: map[string]body{
			"200": bodyOf("The file, with its ETag.", binaryType, nil),
			"206": bodyOf("The range.", binaryType, nil),
			"304": {Description: "The file has that ETag still."},
		},
	}, nil
}

func describeWrite() (operationDoc, error) {
	return operationDoc{
		Summary: "Make or replace a file, and make the directories above it.", Parameters: fileParameters("If-Match", "If-None-Match"),
		RequestBody: new(bodyOf("The whole file.", binaryType, nil)),
		Responses:   map[string]body{"204": {Description: "The file is on disk, and has the ETag of this response."}},
	}, nil
}

func describeDocument() (operationDoc, error) {
	return operationDoc{Summary: "Get this description.", Responses: map[string]body{"200": bodyOf("OpenAPI 3.1.", jsonType, nil)}}, nil
}

func (b Backend) document() (document, error) {
	failure, err := schemaOf(reflect.TypeFor[control.Error]())
	if err != nil {
		return document{}, err
	}
	bearer := func(description string) map[string]string {
		return map[string]string{"type": "http", "scheme": "bearer", "description": description}
	}
	doc := document{
		OpenAPI: "3.1.0", Info: map[string]string{"title": "wsfsd", "version": b.Version}, Paths: map[string]map[string]operationDoc{},
		Components: components{
			Schemas:         map[string]*jsonschema.Schema{"Error": failure},
			SecuritySchemes: map[string]map[string]string{"admin": bearer("From `wsfsd access --all`."), "session": bearer("From `wsfsd access NAME`.")},
		},
	}
	security := map[audience][]map[string][]string{admin: {{"admin": {}}}, keyHolder: {{"admin": {}}, {"session": {}}}, anyone: {}}
	for _, e := range b.endpoints() {
		op, err := e.describe()
		if err != nil {
			return document{}, fmt.Errorf("describe %s: %w", e.path, err)
		}
		op.ID, op.Security = e.id, security[e.audience]
		op.Responses["default"] = bodyOf("A failure.", jsonType, errorSchema())
		path := strings.ReplaceAll(e.path, "...}", "}")
		if doc.Paths[path] == nil {
			doc.Paths[path] = map[string]operationDoc{}
		}
		doc.Paths[path][strings.ToLower(e.method)] = op
	}
	return doc, nil
}

func (b Backend) serveDocument(w http.ResponseWriter, _ *http.Request) {
	doc, err := b.document()
	if err != nil {
		control.WriteError(w, err)
		return
	}
	w.Header().Set("Content-Type", jsonType)
	_ = json.NewEncoder(w).Encode(doc) // a client that has gone cannot be told
}
