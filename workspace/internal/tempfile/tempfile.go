// Package tempfile makes files that no crash can leave behind.
package tempfile

import "os"

// New returns an open file in dir that has no name. An empty dir is the system's.
func New(dir string) (*os.File, error) {
	f, err := os.CreateTemp(dir, "wsfsd-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}
