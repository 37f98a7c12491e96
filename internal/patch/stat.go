package patch

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// statWidth is git's width when the output is not a terminal.
const statWidth = 80

// statRow is one file of a diffstat.
type statRow struct {
	name           string
	added, deleted int
	sizes          string // of a binary file
}

// WriteStat prints as git diff --stat does. It does not read a file whose mode
// alone has changed, so it shows 0 for one that git would show as Bin.
func WriteStat(w io.Writer, files []File) error {
	var rows []statRow
	added, deleted := 0, 0
	for i := range files {
		f := &files[i]
		if f.unchanged() {
			continue
		}
		row := statRow{name: quote(f.Path)}
		c, err := compare(f)
		if err != nil {
			return fmt.Errorf("diff %s: %w", row.name, err)
		}
		if c.binary {
			row.sizes = fmt.Sprintf("%d -> %d bytes", f.Old.Size, f.New.Size)
		}
		for _, e := range c.edits {
			row.added, row.deleted = row.added+e.New.Len(), row.deleted+e.Old.Len()
		}
		rows, added, deleted = append(rows, row), added+row.added, deleted+row.deleted
	}
	if len(rows) == 0 {
		return nil
	}

	out, layout := bufio.NewWriter(w), layOut(rows)
	for _, row := range rows {
		fmt.Fprintf(out, " %-*s | %s\n", layout.name, shorten(row.name, layout.name), layout.change(row))
	}
	fmt.Fprintf(out, " %s changed", count(len(rows), "file"))
	if added > 0 || deleted == 0 {
		fmt.Fprintf(out, ", %s(+)", count(added, "insertion"))
	}
	if deleted > 0 || added == 0 {
		fmt.Fprintf(out, ", %s(-)", count(deleted, "deletion"))
	}
	fmt.Fprintln(out)
	return out.Flush()
}

// statLayout is the width of each column, and the change that fills the graph.
type statLayout struct{ name, number, graph, largest int }

func layOut(rows []statRow) statLayout {
	var l statLayout
	for _, row := range rows {
		l.name, l.largest = max(l.name, len(row.name)), max(l.largest, row.added+row.deleted)
		if row.sizes != "" {
			l.number, l.graph = len("Bin"), max(l.graph, len(row.sizes))
		}
	}
	l.number, l.graph = max(l.number, len(strconv.Itoa(l.largest))), max(l.graph, l.largest)

	// When the line is too long, the graph is sure of three eighths of it.
	fixed := l.number + 6
	if l.name+fixed+l.graph > statWidth {
		l.name = min(l.name, statWidth-fixed-min(l.graph, statWidth*3/8-fixed))
		l.graph = statWidth - fixed - l.name
	}
	return l
}

func (l statLayout) change(row statRow) string {
	if row.sizes != "" {
		return fmt.Sprintf("%*s %s", l.number, "Bin", row.sizes)
	}
	plus, minus := row.added, row.deleted
	if l.graph <= l.largest {
		total := l.scale(plus + minus)
		if plus > 0 && minus > 0 {
			total = max(total, 2)
		}
		if plus < minus {
			plus = l.scale(plus)
			minus = total - plus
		} else {
			minus = l.scale(minus)
			plus = total - minus
		}
	}
	graph := strings.Repeat("+", plus) + strings.Repeat("-", minus)
	return strings.TrimRight(fmt.Sprintf("%*d %s", l.number, row.added+row.deleted, graph), " ")
}

// scale keeps at least one column for any change.
func (l statLayout) scale(n int) int {
	if n == 0 {
		return 0
	}
	return 1 + n*(l.graph-1)/l.largest
}

// shorten drops the start of a name, up to a slash if there is one.
func shorten(name string, width int) string {
	if len(name) <= width {
		return name
	}
	name = name[len(name)-width+len("..."):]
	return "..." + name[max(0, strings.IndexByte(name, '/')):]
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
