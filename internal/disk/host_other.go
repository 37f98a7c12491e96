//go:build !linux

package disk

func inMemory(int) bool { return false }

func (f *hostFile) Writeback(_, _ int64) {}

func (f *hostFile) Allocate(n int64) error {
	_, err := f.WriteAt(make([]byte, n), 0)
	return err
}
