package s3gw

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wsfsd/wsfsd/vfs"
)

type listedPage struct {
	Contents       []string `xml:"Contents>Key"`
	Versions       []string `xml:"Version>Key"`
	CommonPrefixes []string `xml:"CommonPrefixes>Prefix"`
	IsTruncated    bool

	NextMarker, NextContinuationToken, NextKeyMarker string
}

// listAll pages through a listing in each of its three forms, which must agree.
func (f *fixture) listAll(prefix, delimiter, after string, pageSize int) string {
	f.t.Helper()
	var results []string
	for _, form := range [][3]string{{"", "marker", "marker"}, {"list-type=2&", "start-after", "continuation-token"}, {"versions&", "key-marker", "key-marker"}} {
		q := url.Values{"prefix": {prefix}, "delimiter": {delimiter}, form[1]: {after}, "max-keys": {strconv.Itoa(pageSize)}}
		var all []string
		for more := true; more; {
			p := decode[listedPage](f.get("?" + form[0] + q.Encode()).is(200))
			items := slices.Concat(p.Contents, p.Versions, p.CommonPrefixes)
			more = p.IsTruncated
			if !slices.IsSorted(p.Contents) || !slices.IsSorted(p.CommonPrefixes) || len(items) > pageSize ||
				more && len(items) < pageSize || len(items) == 0 && all != nil || len(all) > 1e4 {
				f.t.Fatalf("page of %s: %+v", q.Encode(), p)
			}
			all = append(all, slices.Sorted(slices.Values(items))...)
			q.Set(form[2], p.NextMarker+p.NextContinuationToken+p.NextKeyMarker)
		}
		results = append(results, strings.Join(all, " "))
	}
	if len(slices.Compact(results)) > 1 {
		f.t.Errorf("the forms disagree: %q", results)
	}
	return results[0]
}

func TestListingIsInByteOrder(t *testing.T) {
	f := newFixture(t)
	for _, key := range []string{"a0", "a/x", "a.b", "a-c/y"} {
		f.put(key, "").is(200)
	}
	equal(t, "flat", f.listAll("", "", "", 1), "a-c/y a.b a/x a0")
	equal(t, "with a delimiter", f.listAll("", "/", "", 1), "a-c/ a.b a/ a0")
}

func TestEveryPageCostsTheSame(t *testing.T) {
	f := newFixture(t)
	for i := range 3000 {
		dir := fmt.Sprintf("d%02d", i/100)
		_, err := f.tree.MkdirAll(dir, 0o755)
		check(t, err)
		check(t, f.tree.WriteFile(fmt.Sprintf("%s/f-%04d", dir, i), nil, 0o644))
	}
	for _, query := range []string{"", "marker=d15/f-1550", "marker=d29/f-2997", "delimiter=/&marker=d20/", "delimiter=-&marker=d07/f-", "prefix=d15/f-159"} {
		f.fs.listed.Store(0)
		if p := decode[listedPage](f.get("?max-keys=1&" + query)); !p.IsTruncated {
			t.Errorf("%s: %+v", query, p)
		}
		if n := f.fs.listed.Load(); n > 20 {
			t.Errorf("%s: one key cost %d entries", query, n)
		}
	}
	equal(t, "bytes read", f.fs.read.Load(), 0)
	equal(t, "largest page", len(decode[listedPage](f.get("?max-keys=5000")).Contents), 1000)
}

func TestListingOfWhatIsNotAnObject(t *testing.T) {
	f := newFixture(t)
	for _, dir := range []string{"empty", "links", "bad\xff", "full"} {
		_, err := f.tree.MkdirAll(dir, 0o755)
		check(t, err)
	}
	check(t, f.tree.Symlink("../full", "links/to"))
	for _, name := range []string{"bad\xff/a", "full/\xfe", "full/bell\a<"} {
		check(t, f.tree.WriteFile(name, nil, 0o644))
	}
	_, err := f.fs.Create(&f.tree.Caller, vfs.Root, "fifo", vfs.NewNode{Mode: vfs.TypeFIFO})
	check(t, err)

	equal(t, "keys", fmt.Sprint(decode[listedPage](f.get("?encoding-type=url")).Contents), "[empty/ full/bell%07%3C links/]")
	if body := f.get("/work").body; !strings.Contains(body, "<Key>full/bell&#x7;&lt;</Key>") {
		t.Error(body)
	}
	for key, status := range map[string]int{"empty/": 200, "links/": 200, "full/": 404, "fifo": 404} {
		f.head(key).is(status)
	}
	f.delete("empty/").is(204)
	f.head("empty/").is(404)
	f.get("?prefix=%FF").fails(400, "InvalidArgument")
}

func TestDeepTreeIsListed(t *testing.T) {
	f := newFixture(t)
	dir := strings.Repeat("d/", 2040)
	_, err := f.tree.MkdirAll(strings.TrimSuffix(dir, "/"), 0o755)
	check(t, err)
	var keys []string
	for i := range 20 {
		keys = append(keys, fmt.Sprintf("%s%016d", dir, i))
		f.put(keys[i], "").is(200)
	}
	equal(t, "keys", f.listAll("", "", "", 15) == strings.Join(keys, " "), true)
}

// modelList is S3's definition of a listing.
func modelList(keys []string, prefix, delimiter, after string) string {
	var out []string
	for _, key := range keys {
		rest, ok := strings.CutPrefix(key, prefix)
		if i := strings.Index(rest, delimiter); ok && delimiter != "" && i >= 0 {
			key = prefix + rest[:i] + delimiter
		}
		if ok && key > after {
			out = append(out, key)
		}
	}
	return strings.Join(slices.Compact(out), " ")
}

func TestListingAgreesWithSortedKeys(t *testing.T) {
	for seed := range uint64(12) {
		f, random := newFixture(t), rand.New(rand.NewPCG(seed, 0))
		word := func(longest int) (s string) {
			for range random.IntN(longest + 1) {
				s += []string{"a", "a", "b", "/", "/", "-", "0", "é", "+"}[random.IntN(9)]
			}
			return s
		}
		model := map[string]bool{"z": true}
		f.put("z", "").is(200)
		someKey := func() string { return slices.Sorted(maps.Keys(model))[random.IntN(len(model))] }
		for range 120 {
			if key := someKey(); random.IntN(6) == 0 && key != "z" {
				f.delete(key).is(204)
				delete(model, key)
			} else if key = "a"[:random.IntN(2)] + word(6); checkKey(key) == nil && f.put(key, "").status != 409 {
				model[key] = true
			}
		}
		piece := func() string {
			key := []rune(someKey())
			return []string{"", word(3), string(key), string(key[:random.IntN(len(key))]), string(key) + word(1)}[random.IntN(5)]
		}
		for range 40 {
			prefix, after, size := piece(), piece(), 1+random.IntN(12)
			delimiter := []string{"", "/", "/", word(2)}[random.IntN(4)]
			equal(t, fmt.Sprintf("seed %d, prefix %q, delimiter %q, after %q, pages of %d", seed, prefix, delimiter, after, size),
				f.listAll(prefix, delimiter, after, size), modelList(slices.Sorted(maps.Keys(model)), prefix, delimiter, after))
		}
	}
}
