// Package posixtest checks that a directory behaves as POSIX and Linux say it should.
//
// It is all tests. Run plainly they check the local disk, which shows that the
// checks themselves are right. To check a mount, compile them with go test -c
// and run the binary where the mount is:
//
//	posixtest.test -dir /mnt/ws -proto nfs3
//
// Nothing is skipped. Where a protocol departs from POSIX, the check requires
// exactly that departure. The checks that need several users run only as root.
package posixtest
