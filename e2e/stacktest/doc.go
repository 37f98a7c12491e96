// Package stacktest compares the front ends, over real sessions and in one
// process, with the model of package vfstest. It has only tests.
package stacktest
