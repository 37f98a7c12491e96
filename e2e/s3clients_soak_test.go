//go:build soak

package e2e

import (
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"testing"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/testenv"
)

// s3BotoSteps takes the number of an s3Step.
const s3BotoSteps = `
import boto3, os, sys
from pathlib import Path
s3, step = boto3.client("s3"), int(sys.argv[1])
def objects(prefix):
    pages = s3.get_paginator("list_objects_v2").paginate(Bucket="work", Prefix=prefix, PaginationConfig={"PageSize": 3})
    return {o["Key"][len(prefix):]: (o["Size"], o["LastModified"].timestamp()) for p in pages for o in p.get("Contents", [])}
def files(top):
    return {str(p.relative_to(top)): (p.stat().st_size, p.stat().st_mtime) for p in Path(top).rglob("*") if p.is_file()}
def remove(prefix, names):
    if names:
        assert "Errors" not in s3.delete_objects(Bucket="work", Delete={"Objects": [{"Key": prefix + n} for n in names]})
remote = objects("a/")
if step <= 1:
    for name, (size, mtime) in files("up").items():
        old = remote.pop(name, None)
        if not old or old[0] != size or old[1] < mtime:
            s3.upload_file("up/" + name, "work", "a/" + name)
    remove("a/", remote)
elif step == 2:
    local = files("down")
    for name, o in remote.items():
        if local.get(name) != o:
            Path("down", name).parent.mkdir(parents=True, exist_ok=True)
            s3.download_file("work", "a/" + name, "down/" + name)
            os.utime("down/" + name, (o[1], o[1]))
elif step == 3:
    for name in remote:
        s3.copy({"Bucket": "work", "Key": "a/" + name}, "work", "b/" + name)
    remove("a/", remote)
else:
    remove("b/", objects("b/"))
`

func s3NeedBoto(t *testing.T) {
	if exec.Command(testenv.Need(t, "python3", "python3"), "-c", "import boto3").Run() != nil {
		testenv.Missing(t, "python3 lacks boto3: run make deps")
	}
}

func s3SoakTools() []s3Tool {
	return []s3Tool{
		s3Program("s5cmd", "s5cmd", [...]string{
			"s5cmd cp --part-size 5 'up/*' s3://work/a/",
			"s5cmd sync --delete up/ s3://work/a/",
			"s5cmd sync 's3://work/a/*' down/",
			"s5cmd mv 's3://work/a/*' s3://work/b/",
			"s5cmd rm 's3://work/b/*'",
		}),
		s3Program("s3cmd", "s3cmd", [...]string{
			"s3cmd put --recursive up/ s3://work/a/",
			"s3cmd sync --delete-removed up/ s3://work/a/",
			"mkdir -p down; s3cmd sync s3://work/a/ down/",
			"s3cmd mv --recursive s3://work/a/ s3://work/b/",
			"s3cmd del --recursive s3://work/b/",
		}),
		{name: "boto3", need: s3NeedBoto, run: func(s *s3Site, step s3Step) {
			s.sh("work", "python3 -c "+rig.Quote(s3BotoSteps)+" "+strconv.Itoa(int(step)))
		}},
	}
}

func TestS3URLsPresignedByOlderClients(t *testing.T) {
	t.Parallel()
	s3NeedBoto(t)
	testenv.Need(t, "s3cmd", "s3cmd")
	s := newS3Site(t, "http", files{"é +%.txt": "shared"})
	for _, script := range []string{
		`s3cmd signurl 's3://work/é +%.txt' +60`,
		`python3 -c 'import boto3; print(boto3.client("s3").generate_presigned_url("get_object",
			{"Bucket": "work", "Key": "é +%.txt", "ResponseContentDisposition": "attachment; filename=a b"}))'`,
	} {
		response, err := http.Get(s.sh("work", script))
		check(t, err)
		body, err := io.ReadAll(response.Body)
		check(t, err)
		response.Body.Close()
		equal(t, script, string(body), "shared")
	}
}
