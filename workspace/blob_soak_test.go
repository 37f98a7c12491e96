//go:build soak

package workspace

import "testing"

func TestGibibyteDeltaTakesBoundedMemory(t *testing.T) { checkLargeDelta(t, 1<<30) }
