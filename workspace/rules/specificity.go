package rules

// contains reports whether g covers every path that inner covers. It errs only
// towards false, for unusual uses of ? and brackets, and then the stricter rule holds.
//
// It runs g over inner as if that were a path, in which a ** is any number of
// names that nothing but a lone star matches.
func (g glob) contains(inner glob) bool {
	search := containment{outer: g, inner: inner}
	return search.from(0, g.enter(0))
}

type containment struct {
	outer, inner glob
	seen         map[attempt]bool
}

// attempt is a position in the inner glob, and a bit for each place in the outer one.
type attempt struct {
	next   int
	places uint64
}

// maxAttempts ends the search on globs that are made to be hard.
const maxAttempts = 4096

func (c *containment) from(next int, places uint64) bool {
	switch {
	case places>>len(c.outer) != 0:
		return true
	case places == 0, next == len(c.inner), len(c.seen) > maxAttempts:
		return false
	case c.inner[next].kind != anyDepth:
		return c.from(next+1, c.outer.step(places, &c.inner[next]))
	case c.seen[attempt{next, places}]:
		return true // a failure there ends the whole search
	case c.seen == nil:
		c.seen = map[attempt]bool{}
	}
	c.seen[attempt{next, places}] = true
	anyName := component{kind: suffix, outline: "\x00"}
	return c.from(next+1, places) && c.from(next, c.outer.step(places, &anyName))
}

func (g glob) enter(i int) uint64 {
	if i < len(g) && g[i].kind == anyDepth {
		return 3 << i
	}
	return 1 << i
}

func (g glob) step(places uint64, name *component) (next uint64) {
	for i := range g {
		switch {
		case places>>i&1 == 0:
		case g[i].kind == anyDepth:
			next |= g.enter(i)
		case g[i].contains(name):
			next |= g.enter(i + 1)
		}
	}
	return next
}

// contains reports whether c matches every name that inner does. In an outline
// only a star can match a wildcard, unless c has others of its own.
func (c *component) contains(inner *component) bool {
	if c.kind == general && inner.kind != literal {
		return *c == *inner
	}
	return c.matches(inner.outline)
}
