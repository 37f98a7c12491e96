package config

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/wsfsd/wsfsd/internal/collection"
	"github.com/wsfsd/wsfsd/internal/routes"
	"github.com/wsfsd/wsfsd/vfs"
)

// readRoutes reads the file routes and the collections of every workspace.
func readRoutes(workspaces value) (all []routes.Route) {
	for _, w := range workspaces.fields() {
		add := func(key string, read func(value) routes.Route) {
			for _, v := range w.field(key).items("must be a list of tables: start each with [[workspace.NAME." + key + "]]") {
				r := read(v)
				r.Workspace, r.Path, r.CacheControl = w.name, readRoutePath(v.required("path")), v.field("cache_control").text()
				if strings.ContainsFunc(r.CacheControl, func(c rune) bool { return c > unicode.MaxASCII }) {
					v.field("cache_control").fail("holds a character that is not ASCII, such as a no-break space")
				}
				r.Origins = v.field("origins").texts(checkOrigin)
				if slices.ContainsFunc(all, func(other routes.Route) bool { return other.Path == r.Path }) {
					v.field("path").fail("another route has this path")
				}
				all = append(all, r)
			}
		}
		add("route", readFileRoute)
		add("collection", readCollection)
	}
	return all
}

func readRoutePath(v value) string {
	path := strings.TrimSuffix(v.text(), "/")
	switch names := strings.Split(path, "/"); {
	case names[0] != "" || slices.Contains(names[1:], "") || slices.ContainsFunc(names, vfs.IsDots) || strings.ContainsAny(path, "?#%*{ "):
		v.fail(`must be the plain path of a URL, such as "/docs"`)
	case len(names) > 1 && names[1] == "v1":
		v.fail("/v1 belongs to the API")
	}
	return path
}

func readFileRoute(v value) routes.Route {
	v.allow("path", "folder", "allow", "cache_control", "origins")
	r := routes.Route{Source: readRoot(v.required("folder"))}
	r.Allow = v.field("allow").texts(func(glob value, text string) {
		if glob.check(vfs.CheckGlob(text)); strings.HasPrefix(text, "!") {
			glob.fail("a glob can only allow: to keep paths out, hide them with a rule")
		}
	})
	for i, glob := range r.Allow {
		if r.Allow[i] = strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/"); strings.HasSuffix(glob, "/") {
			r.Allow[i] += "**"
		}
	}
	if v.field("allow").present() && len(r.Allow) == 0 {
		v.field("allow").fail("allows nothing: list some globs, or leave it out to serve every file")
	}
	return r
}

func readCollection(v value) routes.Route {
	v.allow("path", "file", "key", "filters", "search", "facets", "sort", "select", "max_limit", "cache_control", "origins")
	spec := &collection.Spec{
		Key: v.field("key").text(), Search: v.field("search").texts(checkField), Facets: v.field("facets").texts(checkField),
		Sort: v.field("sort").texts(checkField), Select: v.field("select").texts(checkField),
	}
	spec.Filters = v.field("filters").texts(func(field value, text string) {
		if checkField(field, text); collection.IsReserved(text) {
			field.fail("a query uses the name " + text + " for something else")
		}
	})
	if v.field("select").present() && len(spec.Select) == 0 {
		v.field("select").fail("shows nothing: list some fields, or leave it out to show whole items")
	}
	if limit := v.field("max_limit"); limit.present() {
		n, _ := limit.data.(int64)
		if spec.MaxLimit = int(n); n < 1 || n > math.MaxInt32 {
			limit.fail("must be a whole number from 1 up, without quotes")
		}
	}
	return routes.Route{Source: readRoot(v.required("file")), Collection: spec}
}

func checkField(v value, text string) {
	if slices.Contains(strings.Split(text, "."), "") || strings.Contains(text, ",") || strings.TrimSpace(text) != text {
		v.fail(`must be one field, such as "name" or "team.name"`)
	}
}

func checkOrigin(v value, text string) {
	if !origin().MatchString(text) {
		v.fail(`must be "*", or an origin such as "https://app.example.com", in lower case and with no final slash`)
	}
}

func readHosts(v value) []string {
	v.allow("hosts")
	return v.field("hosts").texts(func(host value, text string) {
		if strings.ContainsAny(text, ":/* ") {
			host.fail("must be a host's name alone, with no scheme, port or wildcard")
		}
	})
}
