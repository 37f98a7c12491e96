package s3gw

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

// mtimeField is a file's mtime in decimal seconds, as rclone and s3fs use it.
const mtimeField = userPrefix + "mtime"

func parseMtime(text string) (vfs.Time, bool) {
	if strings.Trim(text, "-.0123456789") != "" {
		t, err := time.Parse(time.RFC3339Nano, text)
		return vfs.TimeOf(t), err == nil
	}
	d, err := time.ParseDuration(text + "s")
	return vfs.Time(d), err == nil && strings.LastIndexByte(text, '-') <= 0
}

func formatMtime(t vfs.Time) string {
	sign, n := "", uint64(t)
	if t < 0 {
		sign, n = "-", -n
	}
	text := sign + strconv.FormatUint(n/1e9, 10)
	if n%1e9 != 0 {
		text += strings.TrimRight(fmt.Sprintf(".%09d", n%1e9), "0")
	}
	return text
}

// stamp returns the times of an object written now with these fields, and the
// fields that are left to store.
//
// An object that was given no mtime field must not come back with one, unless a
// mount has since set its time. To tell that without storing anything, such an
// object gets an atime one nanosecond before its mtime.
func stamp(fields []field, now time.Time) (vfs.SetAttr, []field) {
	set := vfs.SetAttr{Fields: vfs.FieldAtime | vfs.FieldMtime, Atime: vfs.TimeOf(now) - 1, Mtime: vfs.TimeOf(now)}
	for _, f := range fields {
		if f.name != mtimeField {
			continue
		}
		if t, ok := parseMtime(f.value); ok {
			set.Atime, set.Mtime = t, t
			if f.value == formatMtime(t) {
				return set, withoutMtime(fields)
			}
		}
	}
	return set, fields
}

// visibleFields returns the stored fields, with the file's mtime as it is now.
func (o *object) visibleFields() []field {
	text, stored := o.meta.get(mtimeField)
	if stored {
		if t, ok := parseMtime(text); !ok || t == o.Mtime {
			return o.meta.fields
		}
	} else if o.Atime == o.Mtime-1 || o.Mode.IsDir() {
		return o.meta.fields
	}
	return append(withoutMtime(o.meta.fields), field{mtimeField, formatMtime(o.Mtime)})
}

func withoutMtime(fields []field) []field {
	return slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.name == mtimeField })
}
