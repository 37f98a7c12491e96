package collection

import (
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const people = `[
 {"id": 1, "name": "Zoë Adams", "age": 30, "team": {"name": "core"}, "tags": ["go", "nfs", "go"], "pay": 9},
 {"id": 2, "name": "bob", "age": 4.0, "team": null, "tags": [], "jobs": [{"at": "x", "pay": 1}, {"at": ["y"]}]},
 {"id": "c/3", "name": "Carl", "age": null, "team": {"name": "web"}, "tags": ["go", null], "on": true},
 {"id": 9007199254740993, "name": "", "team": {}, "tags": "", "on": false},
 {"id": 9007199254740992, "age": 30, "name": "old", "name": "Ada", "team.name": "core"}
]
`

func peopleSpec() Spec {
	return Spec{
		Key: "id", Filters: []string{"age", "team", "team.name", "tags", "jobs.at", "on", "name"}, Search: []string{"name", "tags"},
		Facets: []string{"tags", "age"}, Sort: []string{"age", "name", "id"}, MaxLimit: 4,
	}
}

func parse(t *testing.T, spec Spec, file string) *Collection {
	t.Helper()
	c, err := Parse(spec, []byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func values(query string) url.Values {
	v, _ := url.ParseQuery(query)
	return v
}

func encode[T any](v T, err error) string {
	if err != nil {
		return err.Error()
	}
	out, _ := json.Marshal(v)
	return string(out)
}

func TestQueriesOverFilesAsTheyAreSaved(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(people)
	short := strings.NewReplacer(`{"id":9007199254740993}`, "4", `{"id":9007199254740992}`, "5", `{"id":"c/3"}`, "3", `{"id":`, "", "}", "")
	for form, file := range map[string]string{
		"clean": people, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(people, "\n", "\r\n"), "UTF-16": utf16,
		"quoted numbers": strings.NewReplacer(": 30", `: "30"`, "4.0", `"4"`).Replace(people),
		"decomposed":     strings.ReplaceAll(people, "ë", "e\u0308"), "escaped": strings.ReplaceAll(people, "ë", `\u00eb`),
	} {
		c := parse(t, peopleSpec(), file)
		for query, want := range map[string]string{
			"limit=99": "[1,2,3,4]", "offset=3": "[4,5]", "offset=9": "[]", "limit=0": "[]",
			"team.name=core": "[1,5]", "team.name=core&team.name=web": "[1,3,5]", "team.name=core&tags=go": "[1]", "team.name=no": "[]",
			"jobs.at=y": "[2]", "age=4": "[2]", "age=30": "[1,5]", "age=null": "[]", "on=false": "[4]", "name=old": "[]", "name=Zoë Adams": "[1]",
			"empty.age=true": "[3,4]", "empty.tags": "[2,4,5]", "empty.team=false": "[1,3]", "empty.on=false": "[3,4]",
			"search=ZOË": "[1]", "search=go carl": "[3]", "search=core": "[]",
			"sort=age": "[2,1,5,3]", "sort=-age,name": "[5,1,2,3]", "sort=name": "[5,2,3,1]", "sort=-name": "[1,3,2,5]", "sort=id": "[1,2,5,4]",
		} {
			page, err := c.List(values(query + "&select=id"))
			if got := short.Replace(encode(page.Items, err)); got != want {
				t.Errorf("%s: %s gives %s, want %s", form, query, got, want)
			}
		}
	}
}

func TestFacetsCountEveryMatchingItemOnce(t *testing.T) {
	got := encode(parse(t, peopleSpec(), people).List(values("facets=tags,age&limit=0&empty.name=false")))
	const want = `{"items":[],"total":4,"offset":0,"limit":0,"facets":{"age":[{"value":30,"count":2},{"value":4,"count":1}],` +
		`"tags":[{"value":"go","count":2},{"value":"nfs","count":1}]}}`
	if got != want {
		t.Errorf("got %s", got)
	}
}

func TestLookupShowsOnlyWhatMayBeSelected(t *testing.T) {
	spec := peopleSpec()
	spec.Select = []string{"name", "team", "jobs.at"}
	c := parse(t, spec, people)
	for target, want := range map[string]string{
		"2":                    `{"name":"bob","team":null,"jobs":[{"at":"x"},{"at":["y"]}]}`,
		"c/3?select=team.name": `{"team":{"name":"web"}}`,
		"9007199254740993":     `{"name":"","team":{}}`,
		"1?select=pay":         `"pay" is not allowed: the fields for select are name, team, jobs.at`,
		"2?select=jobs":        `"jobs" is not allowed: the fields for select are name, team, jobs.at`,
		"7":                    ErrNoItem.Error(),
	} {
		key, query, _ := strings.Cut(target, "?")
		if got := encode(c.Get(key, values(query))); got != want {
			t.Errorf("%s gives %s", target, got)
		}
	}
	if _, err := parse(t, spec, `[{"id":1},{},{"id":1}]`).Get("1", nil); !errors.Is(err, ErrRepeatedKey) {
		t.Errorf("a repeated key gives %v", err)
	}
}

func TestQueryThatIsNotAllowed(t *testing.T) {
	c := parse(t, peopleSpec(), people)
	for _, query := range []string{"pay=9", "id=1", "empty.pay", "facets=name", "sort=pay", "sort=-tags", "limit=-1", "offset=x", "empty.age=maybe"} {
		if _, err := c.List(values(query)); err == nil {
			t.Errorf("%s was answered", query)
		}
	}
}

func TestMalformedFileGivesItsPosition(t *testing.T) {
	for file, want := range map[string]string{
		"\ufeff[\r\n {\"é\": 1,}\r\n]": "line 2, column 10: invalid character '}'",
		"[\n{\"a\": 1}":                "line 2, column 8: unexpected end",
		"":                             "line 1, column 1: unexpected end",
		"\n {}":                        "line 2, column 2: the file must hold an array",
		"\n [{},\n  null]":             "line 3, column 3: item 2 is not an object",
		"[{\"a\": \"caf\xe9\"}]":       "line 1, column 12: this is not UTF-8",
		"[{“a”: 1}]":                   "line 1, column 3: invalid character U+201C",
		"[]\n[]":                       "line 2, column 1: invalid character '['",
	} {
		if _, err := Parse(peopleSpec(), []byte(file)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", file, err, want)
		}
	}
}

func FuzzCollection(f *testing.F) {
	f.Add(people, "tags=go&sort=-age&facets=tags,age&select=team.name,jobs.at")
	f.Add(`[{"age":1e999,"tags":[[{}]],"id":-0.0}]`, "facets=age&select=tags.x")
	f.Fuzz(func(t *testing.T, file, query string) {
		c, err := Parse(peopleSpec(), []byte(file))
		if err != nil {
			return
		}
		page, _ := c.List(values(query))
		if _, err := json.Marshal(page); err != nil {
			t.Error(err)
		}
	})
}
