package config

import (
	"regexp"
	"sync"
)

// These are compiled on first use, since every command pays for this package's start.
var (
	bareKey      = pattern(`^[A-Za-z0-9_-]+$`)
	assignment   = pattern(`^\s*([A-Za-z0-9_.-]+)\s*=`)
	tableName    = pattern(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)
	variableName = pattern(`^[A-Za-z_][A-Za-z0-9_]*$`)
	origin       = pattern(`^(\*|https?://[a-z0-9.:\[\]-]+)$`)
)

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
