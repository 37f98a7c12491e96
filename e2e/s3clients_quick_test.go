//go:build !soak

package e2e

func s3SoakTools() []s3Tool { return nil }
