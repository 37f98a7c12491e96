//go:build soak

package e2e

const (
	soak  = true
	kills = 200
)

var kernels = []string{"", "linux-image-6.12-amd64"}
