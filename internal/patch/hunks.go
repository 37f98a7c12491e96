package patch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wsfsd/wsfsd/internal/linediff"
)

const (
	contextLines = 3
	maxHeading   = 80
)

func (p *printer) hunks(c comparison) {
	heading, searched := "", 0
	for edits := c.edits; len(edits) > 0; {
		n := 1
		for n < len(edits) && edits[n].Old.Start-edits[n-1].Old.End <= 2*contextLines {
			n++
		}
		first, last := edits[0], edits[n-1]
		above, below := min(contextLines, first.Old.Start), min(contextLines, len(c.before)-last.Old.End)
		from := linediff.Range{Start: first.Old.Start - above, End: last.Old.End + below}
		to := linediff.Range{Start: first.New.Start - above, End: last.New.End + below}

		if found := lastHeading(c.before[searched:from.Start]); found != "" {
			heading = " " + found
		}
		searched = from.Start
		fmt.Fprintf(p, "@@ -%s +%s @@%s\n", position(from), position(to), heading)

		line := from.Start
		for _, e := range edits[:n] {
			p.lines(' ', c.before[line:e.Old.Start])
			p.lines('-', e.Old.Of(c.before))
			p.lines('+', e.New.Of(c.after))
			line = e.Old.End
		}
		p.lines(' ', c.before[line:from.End])
		edits = edits[n:]
	}
}

func (p *printer) lines(sign byte, lines []string) {
	for _, line := range lines {
		_ = p.WriteByte(sign)
		_, _ = p.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			fmt.Fprint(p, "\n\\ No newline at end of file\n")
		}
	}
}

func position(r linediff.Range) string {
	switch r.Len() {
	case 0:
		return fmt.Sprintf("%d,0", r.Start)
	case 1:
		return strconv.Itoa(r.End)
	}
	return fmt.Sprintf("%d,%d", r.Start+1, r.Len())
}

// lastHeading returns the last line that git would take for the start of a function.
func lastHeading(lines []string) string {
	for _, line := range slices.Backward(lines) {
		if b := line[0]; 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || b == '_' || b == '$' {
			return strings.TrimRight(strings.ToValidUTF8(line[:min(len(line), maxHeading)], ""), " \t\r\n")
		}
	}
	return ""
}
