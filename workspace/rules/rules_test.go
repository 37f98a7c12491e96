package rules

import (
	"slices"
	"strings"
	"testing"
)

func mustSet(t testing.TB, rules []Rule, only ...[]string) *Set {
	t.Helper()
	s, err := New(rules)
	for _, globs := range only {
		if err == nil {
			s, err = s.Only(globs)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// verdictAt takes a path that ends in a slash for a directory.
func verdictAt(s *Set, path string) Verdict { return s.At(path).Verdict(strings.HasSuffix(path, "/")) }

func checkHidden(t *testing.T, s *Set, hidden, shown string) {
	t.Helper()
	for want, paths := range map[bool]string{true: hidden, false: shown} {
		for path := range strings.FieldsSeq(paths) {
			if got := verdictAt(s, path); got.Hidden != want {
				t.Errorf("%s: got %+v, want hidden: %v", path, got, want)
			}
		}
	}
}

func TestWithRanksNewRulesAmongTheOld(t *testing.T) {
	first := mustSet(t, []Rule{{Path: "a", Hide: true}, {Path: "a/b/c", Hide: true}}, []string{"a", "x"})
	second, err := first.With(Rule{Path: "a/b", Show: true}, Rule{Path: "x", Hide: true}, Rule{Path: "y", Show: true})
	if err != nil {
		t.Fatal(err)
	}
	checkHidden(t, second, "a/d a/b/c x y", "a/b/d")
	checkHidden(t, first, "a/b/d y", "x")
}

func TestGlobs(t *testing.T) {
	for _, c := range []struct{ globs, covers, misses string }{
		{"a/b /a/b ./a/b a/b/ a/b/** a//b/**/ a/./b", "a/b a/b/ a/b/c/d", "a/ a/bc x/a/b A/b"},
		{"** . / ./ * **/*", "a a/ a/b .x", "/"},
		{"*.pem", "a.pem .pem a.pem/x", "d/a.pem a.pemx"},
		{"**/*.pem **/**/*.pem", "a.pem d/e/a.pem \xff.pem", "d/ d/pem"},
		{"a/*", "a/b a/b/c", "a/"},
		{"a/**/b", "a/b a/x/y/b a/b/c", "a/x b"},
		{"?.[!a-c]", "é.d \xff.é", "x.a xy.d"},
		{"{a,b/{c,d}}/x", "a/x b/c/x b/d/x", "b/x c/x"},
		{".env{,.*}", ".env .env.local", ".envy"},
		{`app/\[id\]`, "app/[id]", "app/i"},
		{"app/[id]/[[...slug]]", "app/[id]/[[...slug]]/page", "app/[id]/x"},
		{`\!a*b\*`, "!ab* !axb*", "!abc"},
		{"[{,]x", "{x ,x", "x"},
	} {
		for glob := range strings.FieldsSeq(c.globs) {
			t.Run(glob, func(t *testing.T) { checkHidden(t, mustSet(t, []Rule{{Path: glob, Hide: true}}), c.covers, c.misses) })
		}
	}
}

func TestBadGlobsSayWhy(t *testing.T) {
	for glob, want := range map[string]string{
		"": "empty", "{a,}": "empty", "[a": "unpaired", "{a": "unpaired", "a}": "unpaired", `a\`: "unpaired", "../a": `".."`, "!a": "negated",
		"**.pem": "stand alone", "a**/b": "stand alone", `docs\secret`: "separate directories", `docs\.env`: "separate directories",
		"a ": "space", " a": "space", "{a, b}": "space", "a\r": "control", "\xff": "UTF-8", "[a/b]": "brackets", `a\/b`: "escaped",
		"{{name}}": "one choice", "a,b": "",
		strings.Repeat("{a,b}", 40): "choices", strings.Repeat("a/", 64): "deep", strings.Repeat("a", 5000): "longer",
	} {
		_, err := New([]Rule{{Path: glob, Hide: true}})
		_, onlyErr := (*Set)(nil).Only([]string{glob})
		for _, err := range []error{err, onlyErr} {
			if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%.40q: got %.200v, want %q", glob, err, want)
			}
		}
	}
	for _, r := range []Rule{{Hide: true, Show: true}, {Deny: Create, Writable: true}, {Deny: 8}, {MaxSize: -2}} {
		if r.Path = "a"; r.Check() == nil {
			t.Errorf("%+v was accepted", r)
		}
	}
}

func TestTheMostSpecificRuleWinsEachProperty(t *testing.T) {
	rules := []Rule{
		{Path: "**", MaxSize: 100},
		{Path: "docs", Deny: AllOps},
		{Path: "docs/drafts", Writable: true},
		{Path: "docs/log/*.md", Deny: Delete},
		{Path: "docs/big", MaxSize: 500},
		{Path: "docs/big/*.iso", MaxSize: Unlimited},
		{Path: "**/*.png", MaxSize: 200},
		{Path: "**/*.lock", Deny: Update},
		{Path: "**/*.txt", Writable: true},
		{Path: "docs/drafts/**/my.lock", Writable: true},
		{Path: "keys", Hide: true},
		{Path: "keys/a", MaxSize: 7, Writable: true},
		{Path: "twice", Deny: Create},
		{Path: "twice/**", Writable: true},
	}
	capped := func(v Verdict) Verdict { v.MaxSize, v.SizeRule = 100, "**"; return v }
	for range 2 {
		s := mustSet(t, rules)
		for path, want := range map[string]Verdict{
			"x":                     capped(Verdict{Rule: "**"}),
			"docs/":                 capped(Verdict{Deny: AllOps, Rule: "docs"}),
			"docs/a.txt":            capped(Verdict{Deny: AllOps, Rule: "docs"}),
			"docs/drafts/a":         capped(Verdict{Rule: "**"}),
			"docs/drafts/a.lock":    capped(Verdict{Deny: Update, Rule: "**/*.lock"}),
			"docs/drafts/x/my.lock": capped(Verdict{Rule: "**"}),
			"docs/log/a.md":         capped(Verdict{Deny: Delete, Rule: "docs/log/*.md"}),
			"twice":                 capped(Verdict{Deny: Create, Rule: "twice"}),
			"docs/big/a":            {Deny: AllOps, Rule: "docs", MaxSize: 500, SizeRule: "docs/big"},
			"docs/big/a.png":        {Deny: AllOps, Rule: "docs", MaxSize: 200, SizeRule: "**/*.png"},
			"docs/big/a.iso":        {Deny: AllOps, Rule: "docs"},
			"keys/a":                {Hidden: true, Rule: "keys", MaxSize: 7, SizeRule: "keys/a"},
		} {
			if got := verdictAt(s, path); got != want {
				t.Errorf("%s: got %+v, want %+v", path, got, want)
			}
		}
		slices.Reverse(rules)
	}
}

func TestDirectoriesThatLeadToAShownPathShow(t *testing.T) {
	s := mustSet(t, []Rule{
		{Path: "keys", Hide: true}, {Path: "keys/public/*.pub", Show: true},
		{Path: "**/*.md", Show: true}, {Path: "**/.env", Hide: true}, {Path: "app", Show: true},
	})
	checkHidden(t, s,
		"keys keys/a keys/a.md keys/private/ keys/public keys/public/a keys/public/d/ app/.env app/.env/",
		"keys/ keys/public/ keys/public/a.pub a.md app/a")
}

func TestOnly(t *testing.T) {
	wide := mustSet(t, []Rule{{Path: "src/keys", Hide: true}, {Path: "src/keys/pub", Show: true}, {Path: "lib", Show: true}})
	s, err := wide.Only([]string{"src", "docs/api/*.md"})
	if err != nil {
		t.Fatal(err)
	}
	checkHidden(t, s, "x lib/ docs docs/a docs/other/ docs/api/a src/keys/a", "/ src/a docs/ docs/api/ docs/api/a.md src/keys/pub")
	checkHidden(t, wide, "src/keys/a", "x lib/")
	checkHidden(t, mustSet(t, []Rule{{Path: "a", Hide: true}}, []string{"a/b"}), "a/ a/b c", "/")
	checkHidden(t, mustSet(t, nil, []string{"a", "b"}, []string{"b/x", "c"}), "a/ c/ b/y", "b/ b/x")
}

func TestFreeAndHides(t *testing.T) {
	var none *Set
	if !none.At("a/b").Free() || none.Hides() || none.Root().Verdict(true) != (Verdict{}) {
		t.Error("a nil set restricts something")
	}
	s := mustSet(t, []Rule{{Path: "a/b", Deny: AllOps}, {Path: "a/b/c", Writable: true}, {Path: "**/x", Show: true}})
	for path, want := range map[string]bool{"": false, "a": false, "a/b": false, "a/b/d": false, "z": true, "a/z": true, "a/b/c": true} {
		if s.At(path).Free() != want {
			t.Errorf("%q: want free: %v", path, want)
		}
	}
	if s.Hides() || !mustSet(t, nil, []string{"a"}).Hides() || !mustSet(t, []Rule{{Path: "a", Hide: true}}).Hides() {
		t.Error("Hides is wrong")
	}
}
