// Package e2e tests the wsfsd binary from outside, through a real Linux kernel,
// real git and real clients. Package rig sets those up.
package e2e
