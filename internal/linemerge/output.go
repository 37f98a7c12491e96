package linemerge

import (
	"bytes"

	"github.com/wsfsd/wsfsd/internal/linediff"
)

const (
	openMarker   = "<<<<<<<"
	middleMarker = "======="
	closeMarker  = ">>>>>>>"

	// joinGap is the most lines between two conflicts that git shows as one.
	joinGap = 3
)

// Markers counts the lines that open or close a conflict. The middle marker does not count, since it also underlines headings.
type Markers struct {
	All    int
	Opened int // with the label that Merge gave to ours
}

// CountMarkers finds the markers in a text.
func CountMarkers(content []byte, oursLabel string) (found Markers) {
	for line := range bytes.Lines(content) {
		if len(line) < len(openMarker) || line[0] != '<' && line[0] != '>' {
			continue
		}
		word, label, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(" "))
		if string(word) == openMarker || string(word) == closeMarker {
			found.All++
		}
		if string(word) == openMarker && string(label) == oursLabel {
			found.Opened++
		}
	}
	return found
}

// output builds the result as ours, with some regions replaced. In each region
// Old is a range of ours, and New the range of theirs that answers to it.
type output struct {
	oursLabel, theirsLabel, eol string
	ours, theirs                []string

	text       []byte
	done       int            // the lines of ours that text accounts for
	open       *linediff.Edit // a conflict that is not written yet, since the next may join it
	conflicted bool
}

func (o *output) takeTheirs(region linediff.Edit) {
	o.flush()
	o.replace(region.Old)
	o.write(region.New.Of(o.theirs))
}

// conflict marks only the lines of the region in which the sides differ.
func (o *output) conflict(region linediff.Edit) {
	for _, e := range linediff.Diff(region.Old.Of(o.ours), region.New.Of(o.theirs)) {
		e.Old = linediff.Range{Start: region.Old.Start + e.Old.Start, End: region.Old.Start + e.Old.End}
		e.New = linediff.Range{Start: region.New.Start + e.New.Start, End: region.New.Start + e.New.End}
		if o.open != nil && e.Old.Start-o.open.Old.End <= joinGap {
			o.open.Old.End, o.open.New.End = e.Old.End, e.New.End
			continue
		}
		o.flush()
		o.open = &e
	}
}

func (o *output) flush() {
	if o.open != nil {
		o.replace(o.open.Old)
		o.markers(o.open.Old.Of(o.ours), o.open.New.Of(o.theirs))
		o.open, o.conflicted = nil, true
	}
}

func (o *output) finish() (merged []byte, clean bool) {
	o.flush()
	o.write(o.ours[o.done:])
	return o.text, !o.conflicted
}

// replace writes ours up to r, and skips r.
func (o *output) replace(r linediff.Range) {
	o.write(o.ours[o.done:r.Start])
	o.done = r.End
}

func (o *output) write(lines []string) {
	for _, line := range lines {
		o.text = append(o.text, line...)
	}
}

func (o *output) markers(ours, theirs []string) {
	o.marker(openMarker, o.oursLabel)
	o.write(ours)
	o.marker(middleMarker, "")
	o.write(theirs)
	o.marker(closeMarker, o.theirsLabel)
}

func (o *output) marker(marker, label string) {
	if len(o.text) > 0 && o.text[len(o.text)-1] != '\n' {
		o.text = append(o.text, o.eol...)
	}
	if label != "" {
		marker += " " + label
	}
	o.text = append(append(o.text, marker...), o.eol...)
}

// lineEnding returns CRLF if every text that ends a line ends its first so.
func lineEnding(texts ...[]byte) string {
	eol := "\n"
	for _, text := range texts {
		if first, _, ok := bytes.Cut(text, []byte("\n")); ok {
			if !bytes.HasSuffix(first, []byte("\r")) {
				return "\n"
			}
			eol = "\r\n"
		}
	}
	return eol
}
