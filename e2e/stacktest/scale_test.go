//go:build !soak

package stacktest

const seeds = 2
