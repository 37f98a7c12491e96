// Package vfstest checks implementations of vfs.FS, and has a naive one to
// compare them with and to test front ends on.
package vfstest
