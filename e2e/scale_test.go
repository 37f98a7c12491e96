//go:build !soak

package e2e

const (
	soak  = false
	kills = 5
)

var kernels = []string{""} // the distribution's default, or GUEST_KERNEL
