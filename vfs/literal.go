package vfs

import (
	"bytes"
	"math"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// needle is a string that is found by way of its rarest byte, since
// bytes.IndexByte runs at the speed of memory between stops.
type needle struct {
	text   []byte
	fold   bool // text is ASCII, and its case does not matter
	anchor byte // what text[at] must be in the haystack
	at     int
}

// byFrequency lists the bytes that are common in source code and prose, the most common first.
const byFrequency = " e\ttrnaiso0,clud.pf)(m/x\"h_g1=b:vy2ATSECRI{}-LPDNO346Mwk8F5*[]VB97U'G;H\\<>&WzXq+!|YKj%#`$Z"

// frequency estimates the share of a text that is b.
func frequency(b byte) float64 {
	rank := strings.IndexByte(byFrequency, b)
	if rank < 0 {
		rank = len(byFrequency)
	}
	return 0.08 * math.Pow(0.93, float64(rank))
}

func exactNeedle(text string) needle {
	n := needle{text: []byte(text), anchor: text[0]}
	for i, b := range n.text {
		// In UTF-8 a first byte is shared by a whole alphabet.
		if frequency(b) < frequency(n.anchor) || n.anchor >= 0xc0 && b >= utf8.RuneSelf {
			n.anchor, n.at = b, i
		}
	}
	return n
}

// foldedNeedles finds an ASCII string in any case.
func foldedNeedles(text string) []needle {
	lower := exactNeedle(strings.ToLower(text))
	lower.fold = true
	all := []needle{lower}
	if upper := byte(unicode.ToUpper(rune(lower.anchor))); upper != lower.anchor {
		all = append(all, needle{lower.text, true, upper, lower.at})
	}
	// Unicode gives two ASCII letters a third form.
	if bytes.ContainsRune(lower.text, 'k') {
		all = append(all, exactNeedle("\u212a"))
	}
	if bytes.ContainsRune(lower.text, 's') {
		all = append(all, exactNeedle("\u017f"))
	}
	return all
}

// index returns where the needle first starts at or after from, or else len(buf).
func (n *needle) index(buf []byte, from int) int {
	for last := len(buf) - len(n.text); from <= last; from++ {
		i := bytes.IndexByte(buf[from+n.at:last+n.at+1], n.anchor)
		if i < 0 {
			break
		}
		from += i
		here := buf[from : from+len(n.text)]
		if n.fold && bytes.EqualFold(here, n.text) || here[0] == n.text[0] && bytes.Equal(here, n.text) {
			return from
		}
	}
	return len(buf)
}

// maxNeedles is about where a pass for each needle costs more than it saves.
const maxNeedles = 64

// required returns needles, of which every match of re holds at least one. It
// returns nil if it knows of none.
func required(re *syntax.Regexp) []needle {
	var found []needle
	switch re.Op {
	case syntax.OpLiteral:
		return literalNeedles(re.Rune, re.Flags&syntax.FoldCase != 0)
	case syntax.OpCharClass:
		return classNeedles(re.Rune)
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return required(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			found = rarer(found, required(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			more := required(sub)
			if found = append(found, more...); more == nil || len(found) > maxNeedles {
				return nil
			}
		}
	}
	return found
}

func literalNeedles(runes []rune, fold bool) (best []needle) {
	start := 0
	endRun := func(end int) {
		switch run := string(runes[start:end]); {
		case run == "":
		case fold:
			best = rarer(best, foldedNeedles(run))
		default:
			best = rarer(best, []needle{exactNeedle(run)})
		}
		start = end + 1
	}
	for i, r := range runes {
		switch {
		case r == utf8.RuneError: // stands for any byte that is not UTF-8
			endRun(i)
		case fold && r >= utf8.RuneSelf:
			endRun(i)
			forms := []needle{exactNeedle(string(r))}
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				forms = append(forms, exactNeedle(string(other)))
			}
			best = rarer(best, forms)
		}
	}
	endRun(len(runes))
	return best
}

// classNeedles takes the pairs of bounds of a character class.
func classNeedles(bounds []rune) (all []needle) {
	for i := 0; i < len(bounds); i += 2 {
		for r := bounds[i]; r <= bounds[i+1]; r++ {
			if r == utf8.RuneError || len(all) == 10 {
				return nil
			}
			all = append(all, exactNeedle(string(r)))
		}
	}
	return all
}

// rarer returns the set of needles that is likely to be found less often.
func rarer(a, b []needle) []needle {
	chance := func(set []needle) (sum float64) {
		for _, n := range set {
			p := 1.0
			for _, b := range n.text {
				p *= math.Sqrt(frequency(b)) // the bytes of a word are far from independent
			}
			sum += p
		}
		return sum
	}
	if a == nil || b != nil && chance(b) < chance(a) {
		return b
	}
	return a
}
