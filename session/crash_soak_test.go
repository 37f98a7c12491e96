//go:build soak

package session

import (
	"fmt"
	"testing"
)

func TestTenThousandCrashes(t *testing.T) {
	for kind := range fault(faultKinds) {
		t.Run(fmt.Sprint("fault ", kind), func(t *testing.T) {
			t.Parallel()
			for seed, crashes := uint64(100+1000*kind), 0; crashes < 10_000/faultKinds; seed++ {
				for step := 1; crashOnce(t, seed, kind, step); step++ {
					crashes++
				}
			}
		})
	}
}
