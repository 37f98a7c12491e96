//go:build linux

package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"

	"github.com/minio/minio-go/v7"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/remotetest"
	"github.com/wsfsd/wsfsd/workspace"
	"github.com/wsfsd/wsfsd/workspace/remote"
)

// bucketRows measures a store on MinIO, beside the same repository on the local disk.
func bucketRows(b *bench) {
	const url = "s3://stores/app"
	ctx, repo, peer := context.Background(), b.cloneRepo(), b.startPeer("minio", b.tempDir(""))
	client := must(rig.DialS3(peer.addr, "stores", "peer-access", "peer-secret"))
	access := remote.Access{Endpoint: "http://" + peer.addr, Region: rig.Region}
	check(os.Setenv("AWS_ACCESS_KEY_ID", "peer-access"))
	check(os.Setenv("AWS_SECRET_ACCESS_KEY", "peer-secret"))
	check(peer.await(func() error { return client.MakeBucket(ctx, client.Bucket, minio.MakeBucketOptions{}) }))
	git(repo, "branch", "-D", "bulk")
	stored := must(workspace.Import(ctx, repo, url, access)).Bytes

	front := remotetest.NewProxy(peer.addr)
	counted := httptest.NewServer(front)
	b.cleanup(counted.Close)
	file := b.repository().sample(2, 4*kib)[1]
	first := b.serve("", url, "--endpoint", counted.URL, "--region", rig.Region)
	read := must(must(first.Dial(rig.P9, must(first.Access("main")))).ReadFile(file.path))
	expect(len(read) == file.size, "read %d bytes of %d", len(read), file.size)
	b.limit("fetched for a new server's first file", "% of the store", 100*float64(front.Sent.Load())/float64(stored), 10)

	b.compare("read every file, cold", goal{metric: wallTime},
		b.coldReader("wsfsd", workspace.Options{Store: url, Access: access}), b.coldReader("a local repository", workspace.Options{Store: repo}))

	committer := func(name string, s server) contender {
		client, edits := b.dialP9(s.asPeer(s.Listen.P9, s.begin("work"))), 0
		return contender{name: name, round: func() sample {
			edits++
			for _, f := range b.repository().sample(10, 1) {
				line := fmt.Appendf(nil, "// edit %d\n", edits)
				store(client, f.path, line, len(line))
			}
			return once(0, func() { s.run("commit", "work", "-m", "Edit") })
		}}
	}
	b.compare("commit of 10 files", goal{metric: wallTime},
		committer("wsfsd", b.serve("", url, "--endpoint", access.Endpoint, "--region", rig.Region)), committer("a local repository", b.serve("", repo)))
}
