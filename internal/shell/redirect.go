package shell

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var errDescriptor = errors.New("only the descriptors 0, 1 and 2 can be redirected")

// redirected runs body with its redirections, and reports whether they could be made.
func (sh *shell) redirected(redirs []*syntax.Redirect, body func()) bool {
	defer func(outer streams) { sh.streams = outer }(sh.streams)
	for _, rd := range redirs {
		release, err := sh.redirect(rd)
		if err != nil {
			sh.complain("%v", err)
			sh.status = 1
			return false
		}
		if release != nil {
			defer release()
		}
	}
	body()
	return true
}

func isDescriptor(target string) bool { return target == "1" || target == "2" || target == "-" }

func (sh *shell) redirect(rd *syntax.Redirect) (release func(), err error) {
	fd := ""
	if rd.N != nil {
		fd = rd.N.Value
	}
	switch rd.Op {
	case syntax.RdrIn, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		if fd != "" && fd != "0" {
			return nil, errDescriptor
		}
		return sh.redirectInput(rd)
	case syntax.DplIn, syntax.RdrInOut:
		return nil, fmt.Errorf("%v is not supported", rd.Op)
	}
	target, err := sh.target(rd.Word)
	if err != nil {
		return nil, err
	}
	duplicate := rd.Op == syntax.DplOut && isDescriptor(target)
	if fd != "" && fd != "1" && fd != "2" || rd.Op == syntax.DplOut && !duplicate && strings.Trim(target, "0123456789") == "" {
		return nil, errDescriptor
	}
	var w io.Writer
	switch {
	case target == "/dev/null", duplicate && target == "-":
		w = io.Discard
	case target == "/dev/stdout", duplicate && target == "1":
		w = sh.stdout
	case target == "/dev/stderr", duplicate:
		w = sh.stderr
	default:
		if w, release, err = sh.create(target, rd.Op == syntax.AppOut || rd.Op == syntax.AppAll); err != nil {
			return nil, fmt.Errorf("%s: %s", target, reason(err))
		}
	}
	switch {
	case rd.Op == syntax.RdrAll, rd.Op == syntax.AppAll, rd.Op == syntax.DplOut && !duplicate:
		sh.stdout, sh.stderr = w, w
	case fd == "2":
		sh.stderr = w
	default:
		sh.stdout = w
	}
	return release, nil
}

func (sh *shell) target(word *syntax.Word) (string, error) {
	fields := sh.fields(word)
	if len(fields) != 1 {
		return "", fmt.Errorf("%v: ambiguous redirect", word.Pos())
	}
	return fields[0], nil
}

func (sh *shell) redirectInput(rd *syntax.Redirect) (release func(), err error) {
	var r io.Reader
	switch rd.Op {
	case syntax.RdrIn:
		name, err := sh.target(rd.Word)
		if err != nil {
			return nil, err
		}
		if r, release, err = sh.open(name); err != nil {
			return nil, fmt.Errorf("%s: %s", name, reason(err))
		}
	case syntax.WordHdoc:
		r = strings.NewReader(sh.literal(rd.Word) + "\n")
	default:
		r = strings.NewReader(sh.hereDocument(rd))
	}
	buffer := 4 << 10
	sh.stdinSize = 0
	if file, ok := r.(*io.SectionReader); ok {
		sh.stdinSize, buffer = uint64(file.Size()), int(min(file.Size(), blockSize))
	}
	sh.hold(buffer)
	sh.stdin = bufio.NewReaderSize(r, buffer)
	return release, nil
}

func (sh *shell) hereDocument(rd *syntax.Redirect) string {
	if rd.Hdoc == nil {
		return ""
	}
	body := &syntax.Word{Parts: slices.Clone(rd.Hdoc.Parts)}
	for i, part := range body.Parts {
		if lit, ok := part.(*syntax.Lit); ok && rd.Op == syntax.DashHdoc {
			lines := strings.Split(lit.Value, "\n")
			for j := min(i, 1); j < len(lines); j++ {
				lines[j] = strings.TrimLeft(lines[j], "\t")
			}
			body.Parts[i] = &syntax.Lit{Value: strings.Join(lines, "\n")}
		}
	}
	if delimiter := rd.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		return body.Lit() // the delimiter was quoted
	}
	return sh.document(body)
}
