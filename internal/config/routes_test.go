package config

import (
	"strings"
	"testing"
)

func TestFaultsInRoutesGiveTheirLine(t *testing.T) {
	const route, collection = "[[workspace.a.route]]\nfolder = '.'\n", "[[workspace.a.collection]]\nfile = 'a.json'\npath = '/a'\n"
	for text, want := range map[string]string{
		route + "path = 'docs'":                     ":5: workspace.a.route.path: must be",
		route + "path = '/v1/x'":                    ":5: workspace.a.route.path: /v1 belongs",
		route + "path = '/a/'\n" + collection:       ":8: workspace.a.collection.path: another route",
		route + "path = '/'\nallow = []":            ":6: workspace.a.route.allow: allows nothing",
		route + "path = '/'\nallow = ['[']":         ":6: workspace.a.route.allow: bad pattern",
		route + "path = '/'\norigins = ['a.b']":     ":6: workspace.a.route.origins: must be",
		"[[workspace.a.route]]\npath = '/'":         ":3: workspace.a.route.folder: is missing",
		collection + "filters = ['sort']":           ":6: workspace.a.collection.filters: a query uses",
		collection + "facets = ['a, b']":            ":6: workspace.a.collection.facets: must be one field",
		collection + "search = 'name'":              ":6: workspace.a.collection.search: must be a list",
		collection + "cache_control = 'a,\u00a0b'":  ":6: workspace.a.collection.cache_control: holds",
		collection + "max_limit = 0":                ":6: workspace.a.collection.max_limit: must be",
		"[http]\nhosts = ['https://files.example']": ":4: http.hosts: must be",
	} {
		_, err := parse("wsfsd.toml", "/", []byte("[workspace.a]\nstore = 'a'\n"+text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v, want %s", text, err, want)
		}
	}
}
