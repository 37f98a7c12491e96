package shell

import (
	"bytes"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

func read(c *call) {
	delimiter, raw := byte('\n'), c.flags.has("r")
	if c.flags.has("d") {
		delimiter = (c.flags.last("d") + "\x00")[0]
	}
	var line []byte
	c.code = 1
	for _, r := range c.inputs() {
		for record := range c.records(r, delimiter) {
			c.hold(2 * len(record))
			text := chomp(record, delimiter)
			if backslashes := len(text) - len(bytes.TrimRight(text, `\`)); !raw && backslashes%2 == 1 {
				line = append(line, text[:len(text)-1]...)
				continue
			}
			line, c.code = append(line, text...), statusOf(len(text) < len(record))
			break
		}
	}
	s := splitter{rest: string(line), ifs: c.ifs(), raw: raw}
	if len(c.args) == 0 && !c.flags.has("a") {
		c.args, s.ifs = []string{"REPLY"}, ""
	}
	s.rest = strings.TrimFunc(s.rest, s.isBlank)
	if name := c.flags.last("a"); name != "" {
		c.clear(name, expand.Indexed)
		for i := 0; s.rest != ""; i++ {
			c.setElement(name, subscript{index: i}, s.field(), false)
		}
		return
	}
	for i, name := range c.args {
		whole := s.rest
		value := s.field()
		if i == len(c.args)-1 && s.rest != "" {
			value = s.unescape(whole)
		}
		c.setString(name, value)
	}
}

// splitter cuts a line as read does. expand.ReadFields would drop empty fields.
type splitter struct {
	rest, ifs string
	raw       bool
}

func (s *splitter) isBlank(r rune) bool {
	return (r == ' ' || r == '\t' || r == '\n') && strings.ContainsRune(s.ifs, r)
}

func (s *splitter) unescape(text string) string {
	if s.raw {
		return text
	}
	return unescape(text)
}

func (s *splitter) field() string {
	end := 0
	for ; end < len(s.rest) && strings.IndexByte(s.ifs, s.rest[end]) < 0; end++ {
		if !s.raw && s.rest[end] == '\\' && end+1 < len(s.rest) {
			end++
		}
	}
	field := s.rest[:end]
	s.rest = strings.TrimLeftFunc(s.rest[end:], s.isBlank)
	if s.rest != "" && strings.IndexByte(s.ifs, s.rest[0]) >= 0 {
		s.rest = strings.TrimLeftFunc(s.rest[1:], s.isBlank)
	}
	return s.unescape(field)
}

func mapfile(c *call) {
	name := "MAPFILE"
	if len(c.args) > 0 {
		name = c.args[0]
	}
	c.clear(name, expand.Indexed)
	for _, r := range c.inputs() {
		for line := range c.records(r, '\n') {
			if c.flags.has("t") {
				line = chomp(line, '\n')
			}
			c.setElement(name, subscript{index: len(c.vars[name].List)}, string(line), false)
		}
	}
}
