package shell

import (
	"bufio"
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/wsfsd/wsfsd/vfs"
)

// searchFlags are those that grep and rg have in common.
const searchFlags = "e|regexp= f|file= F|fixed-strings i|ignore-case v|invert-match w|word-regexp x|line-regexp c|count " +
	"l|files-with-matches o|only-matching q|quiet n|line-number H|with-filename m|max-count= " +
	"A|after-context= B|before-context= C|context= a|text "

// searcher is grep and rg, once their flags are understood.
//
// Tree.Search finds and counts, on every core. Only the files that it picks are
// read again for their lines, a block at a time, so no file has to fit in memory.
type searcher struct {
	*call
	query   vfs.Query
	matcher *vfs.Matcher
	// filter returns what chooses among the paths below a directory that was typed as name.
	// It is nil if directories are an error.
	filter func(name, path string) func(sub string, isDir bool) bool

	report                        string // "q", "l", "L", "c", or "" for lines
	names, numbers, nulls         bool
	heading, separate, skipBinary bool
	maxColumns                    int

	matched, printed bool
}

// newSearcher takes the patterns from the flags or the first operand.
func newSearcher(c *call, translate func(string) (string, error)) *searcher {
	patterns := c.flags.all("e")
	for _, name := range c.flags.all("f") {
		for _, r := range c.inputs(name) {
			if text := c.readAll(r); len(text) > 0 {
				patterns = append(patterns, string(chomp(text, '\n')))
			}
		}
	}
	switch {
	case c.code != 0:
		panic(quit{})
	case c.flags.has("e", "f"):
	case len(c.args) == 0:
		c.usage("a pattern is missing")
	default:
		patterns = []string{c.next()}
	}
	context := c.count("C", 0)
	s := &searcher{call: c, report: c.flags.latest("l", "L"), separate: c.flags.has("A", "B", "C"), query: vfs.Query{
		Pattern: strings.Join(patterns, "\n"), Regexp: !c.flags.has("F"), IgnoreCase: c.flags.has("i"),
		Word: c.flags.has("w"), WholeLine: c.flags.has("x"), Invert: c.flags.has("v"), KeepCR: true,
		Before: c.count("B", context), After: c.count("A", context), PerFile: c.count("m", 0),
	}}
	if len(s.query.Pattern) > vfs.MaxPattern {
		c.usage("the patterns are longer than %d bytes", vfs.MaxPattern)
	}
	if c.flags.has("q") {
		s.report = "q"
	} else if s.report == "" {
		s.report = c.flags.latest("c")
	}
	switch {
	case len(patterns) == 0:
		s.query.Pattern, s.query.Regexp = `\b\B`, true // matches nothing
	case s.query.Regexp:
		lines := strings.Split(s.query.Pattern, "\n")
		for i := range lines {
			var err error
			if lines[i], err = translate(lines[i]); err != nil {
				c.usage("%v", err)
			}
		}
		s.query.Pattern = strings.Join(lines, "\n")
		s.query.Regexp = regexp.QuoteMeta(s.query.Pattern) != s.query.Pattern
	}
	return s
}

// run searches the operands, where "" is the working directory without a "./".
func (s *searcher) run(operands []string) {
	if s.report != "" {
		s.query.CountOnly, s.query.Before, s.query.After = true, 0, 0
	}
	if s.report != "" && s.report != "c" {
		s.query.PerFile = 1
	}
	var err error
	if s.matcher, err = s.query.Compile(); err != nil {
		s.usage("%v", err)
	}
	for _, name := range operands {
		if s.count("m", 1) == 0 {
			break
		}
		if node, _ := s.stat(dotIfEmpty(name), vfs.FollowAll); node.Mode.IsDir() && s.filter != nil {
			s.directory(name)
		} else {
			s.file(name)
		}
	}
	if s.code == 0 {
		s.code = statusOf(s.matched)
	}
}

func dotIfEmpty(name string) string {
	if name == "" {
		return "."
	}
	return name
}

// searchRoot returns a directory as it is to be shown, and its path in the tree with a final slash.
func (c *call) searchRoot(name string) (shown, path string) {
	path, err := c.inTree(dotIfEmpty(name))
	if err != nil { // it is "/"
		return below(name, Root[1:]), "./"
	}
	return name, strings.TrimRight(path, "/") + "/"
}

func (s *searcher) directory(name string) {
	name, top := s.searchRoot(name)
	q, allows := s.query, s.filter(name, top)
	q.Paths, q.Binary = []string{top}, !s.skipBinary
	q.Filter = func(path string, isDir bool) bool { return allows(path[len(top):], isDir) }
	q.CountOnly, q.Before, q.After, q.EveryFile = true, 0, 0, s.report == "L" || s.report == "c" && s.name == "grep"
	if s.report == "" {
		q.PerFile = 1
	}
	for file, err := range s.tree.Search(s.ctx, q) {
		s.check()
		shown := below(name, strings.TrimPrefix(file.Path, top))
		switch {
		case err != nil:
			s.failed(shown, err)
		case s.report == "" || s.report == "c" && s.name == "rg" && s.flags.has("o", "count-matches"):
			s.file(shown)
		default:
			s.summarize(shown, file.Count)
		}
	}
}

func (s *searcher) summarize(name string, count int) {
	end := "\n"
	if s.nulls {
		end = "\x00"
	}
	s.matched = s.matched || (count > 0) != (s.report == "L" && s.name == "rg")
	switch {
	case s.report == "q" && count > 0:
		s.code = 0
		panic(quit{})
	case s.report == "l" && count > 0, s.report == "L" && count == 0:
		s.print(name, end)
	case s.report == "c" && (count > 0 || s.name == "grep"):
		s.prefix(name, 0, ":")
		s.print(strconv.Itoa(count), "\n")
	}
}

func (s *searcher) file(operand string) {
	for name, r := range s.inputs(operand) {
		if name == "-" {
			name = map[string]string{"grep": "(standard input)", "rg": "<stdin>"}[s.name]
		}
		mark := s.held
		s.summarize(name, s.scan(name, r))
		s.releaseTo(mark)
	}
}

// nextBlock returns some lines that have been seen, and then more. It is empty at the end of the input.
func (s *searcher) nextBlock(seen []byte, r *bufio.Reader) []byte {
	switch {
	case s.query.Before+s.query.After != 0 && s.query.PerFile > 0: // the matcher would count a line that was seen
		return s.readAll(r)
	case len(seen) == 0:
		return s.wholeLines(r)
	}
	block := seen
	for len(block) < 2*len(seen) { // so that no line is searched many times
		more := s.wholeLines(r)
		if len(more) == 0 {
			break
		}
		s.hold(2 * len(more))
		block = append(block, more...)
	}
	if len(block) == len(seen) {
		return nil
	}
	return block
}

func (s *searcher) wholeLines(r *bufio.Reader) []byte {
	if _, err := r.Peek(1); s.ended(err) {
		return nil
	}
	block, _ := r.Peek(r.Buffered())
	if end := bytes.LastIndexByte(block, '\n') + 1; end > 0 {
		_, _ = r.Discard(end)
		return block[:end]
	}
	for line := range s.records(r, '\n') {
		return line
	}
	return nil
}

// scan prints one input's lines, if they are wanted, and returns their count.
func (s *searcher) scan(name string, r *bufio.Reader) (count int) {
	limit, base, offset, last, binaryAt := s.query.PerFile, 0, 0, -1, -1
	matcher, countMatches := s.matcher, s.report == "c" && s.name == "rg" && s.flags.has("o", "count-matches")
	if countMatches {
		q := s.query
		q.CountOnly = false
		matcher, _ = q.Compile() // it has compiled before
	}
	var seen []byte // the end of the last block, where context can begin
	for mark := s.held; limit == 0 || count < limit; s.releaseTo(mark) {
		block := s.nextBlock(seen, r)
		if len(block) == 0 {
			break
		}
		if i := bytes.IndexByte(block, 0); i >= 0 && binaryAt < 0 && !s.flags.has("a") {
			if binaryAt = offset + i; s.flags.has("I") {
				return 0
			}
		}
		lines := bytes.Count(block, []byte{'\n'})
		s.hold(len(block) + itemCost*lines)
		found := matcher.Scan(block)
		if found.Count > 0 && binaryAt >= 0 && s.report == "" {
			s.binaryMatches(name, binaryAt)
			return count + found.Count
		}
		if !countMatches && s.report != "" {
			count += found.Count
		}
		for _, line := range found.Lines {
			switch line.Number += base; {
			case countMatches:
				count += len(s.findAll(line.Text))
			case line.Number <= last, !line.Context && limit > 0 && count == limit:
			default:
				count += statusOf(line.Context)
				s.separator(name, last, line.Number)
				s.line(name, line)
				last = line.Number
			}
		}
		seen = bytes.Clone(lastLines(block, max(s.query.Before, s.query.After)))
		base, offset = base+lines-bytes.Count(seen, []byte{'\n'}), offset+len(block)-len(seen)
	}
	if limit > 0 {
		return min(count, limit)
	}
	return count
}

func (s *searcher) binaryMatches(name string, offset int) {
	if s.name == "grep" {
		s.fail(s.code, "%s: binary file matches", name)
		return
	}
	if s.names {
		s.print(name, ": ")
	}
	s.printf("binary file matches (found \"\\0\" byte around offset %d)\n", offset)
}

// separator prints what goes between the line numbered last, or another file, and the next.
func (s *searcher) separator(name string, last, next int) {
	switch {
	case s.heading && s.names && last < 0:
		s.print("\n"[:statusOf(!s.printed)], name, "\n")
	case s.separate && s.printed && next != last+1:
		s.print("--\n")
	}
	s.printed = true
}

func (s *searcher) prefix(name string, number int, mark string) {
	switch {
	case !s.names || s.heading && s.report == "":
	case s.nulls:
		s.print(name, "\x00")
	default:
		s.print(name, mark)
	}
	if s.numbers && number > 0 {
		s.print(strconv.Itoa(number), mark)
	}
}

func (s *searcher) findAll(text string) [][]int {
	defer s.releaseTo(s.held)
	s.hold(len(text) * itemCost / 4) // a guess: few patterns match at every byte
	return s.matcher.FindAll(text)
}

func (s *searcher) line(name string, line vfs.Line) {
	mark, kind := ":", "matching"
	if line.Context {
		mark, kind = "-", "context"
	}
	switch {
	case !s.flags.has("o"):
		if s.prefix(name, line.Number, mark); s.maxColumns > 0 && len(line.Text) >= s.maxColumns {
			line.Text = "[Omitted long " + kind + " line]"
		}
		s.print(line.Text, "\n")
	case !line.Context:
		for _, at := range s.findAll(line.Text) {
			if at[1] > at[0] {
				s.prefix(name, line.Number, mark)
				s.print(line.Text[at[0]:at[1]], "\n")
			}
		}
	}
}
