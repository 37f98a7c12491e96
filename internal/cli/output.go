package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf16"

	"github.com/wsfsd/wsfsd/internal/control"
)

// page collects text for a terminal. All that is added to it is escaped.
type page struct{ buf bytes.Buffer }

func (p *page) line(format string, args ...any) {
	p.buf.WriteString(control.Escape(fmt.Sprintf(format, args...)))
	p.buf.WriteByte('\n')
}

// table adds rows with their columns aligned.
func (p *page) table(rows [][]string) {
	var aligned bytes.Buffer
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.ReplaceAll(control.Escape(cell), "\n", `\n`)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	w.Flush()
	for line := range strings.Lines(aligned.String()) {
		p.buf.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
}

// show prints a result, as JSON or else as text describes it.
func show[T any](a *app, result T, text func(*page, T)) error {
	if a.json {
		enc := json.NewEncoder(terminalSafeJSON{a.stdout})
		enc.SetEscapeHTML(false)
		return enc.Encode(result)
	}
	var p page
	text(&p, result)
	_, err := p.buf.WriteTo(a.stdout)
	return err
}

// terminalSafeJSON takes whole lines of JSON, and escapes the control characters
// that encoders leave raw, such as DEL and U+009B.
type terminalSafeJSON struct{ w io.Writer }

func (t terminalSafeJSON) Write(line []byte) (int, error) {
	var safe bytes.Buffer
	for _, r := range string(line) {
		if r == '\n' || strconv.IsGraphic(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	if _, err := safe.WriteTo(t.w); err != nil {
		return 0, err
	}
	return len(line), nil
}

// note tells the user something beside the result.
func (a *app) note(format string, args ...any) {
	fmt.Fprintln(a.stderr, "wsfsd: "+control.Escape(fmt.Sprintf(format, args...)))
}

func (a *app) printError(e *control.Error) {
	var p page
	p.line("wsfsd: %s", e.Message)
	for _, path := range e.Paths {
		p.line("  %s", path)
	}
	if e.Hint != "" {
		p.line("%s", e.Hint)
	}
	_, _ = p.buf.WriteTo(a.stderr) // there is nowhere else to report to
}

// count returns "1 file" or "2 files".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func shortHash(hash string) string {
	if hash == "" {
		return "(no commit)"
	}
	return fmt.Sprintf("%.12s", hash)
}

func timestamp(t time.Time) string { return t.Local().Format(time.DateTime) }
