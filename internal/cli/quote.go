package cli

import (
	"strings"

	"github.com/wsfsd/wsfsd/internal/control"
)

// quote returns s as one word of a POSIX shell, with nothing in it expanded.
func quote(s string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@="
	if s != "" && s[0] != '=' && strings.Trim(s, safe) == "" { // zsh expands a leading =
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// checkPrintable refuses a word that cannot be both one shell word on one line
// and safe to show. A POSIX shell has no escapes for control characters.
func checkPrintable(word string) error {
	if strings.Contains(word, "\n") || control.Escape(word) != word {
		return control.Errorf(control.Invalid, "%q cannot be put in a shell line", word).
			WithHint("Use a name in UTF-8, without control characters.")
	}
	return nil
}
