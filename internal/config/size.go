package config

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

const sizeAdvice = `write a size above zero, such as "500KiB", "10MiB" or "1.5GB"`

// ParseSize reads a size above zero, such as "10MiB" or "1.5 GB".
func ParseSize(text string) (int64, error) {
	// The library drops commas, and so would read "1,5GB" as 15 GB.
	if strings.Contains(text, ",") {
		return 0, fmt.Errorf("the comma in %q is ambiguous: %s", text, sizeAdvice)
	}
	n, err := humanize.ParseBytes(strings.TrimSpace(text))
	if err != nil || n == 0 || n > math.MaxInt64 {
		return 0, fmt.Errorf("%q is not a size: %s", text, sizeAdvice)
	}
	return int64(n), nil
}

// size reads a number of bytes, or a string with a unit.
func (v value) size() int64 {
	switch data := v.data.(type) {
	case nil:
		return 0
	case string:
		n, err := ParseSize(data)
		v.check(err)
		return n
	case int64:
		if data > 0 {
			return data
		}
	}
	v.fail(sizeAdvice)
	return 0
}
