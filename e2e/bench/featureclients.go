//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wsfsd/wsfsd/e2e/rig"
	"github.com/wsfsd/wsfsd/internal/control"
)

// fields is a JSON object.
type fields map[string]any

// start serves the trial's home.
func (t *trial) start() {
	addr := must(rig.FreeAddr())
	t.server, t.url = t.serve("", "--config", t.inHome("wsfsd.toml"), "--http", addr), "http://"+addr
	t.token = must(rig.JSON[rig.Access](t.server.Server, "access", "--all")).Token
	t.sh = func(session, script string) string {
		var r control.ShellResult
		check(json.Unmarshal(t.post("shell", fields{"name": session, "script": "set -e; " + script, "write": true}), &r))
		expect(r.Status == 0, "%.200s: %s", script, r.Stderr)
		return string(r.Stdout)
	}
}

// request returns the body of a success. headers are names and values.
func (t *trial) request(method, path string, body io.Reader, headers ...string) io.ReadCloser {
	r := must(http.NewRequest(method, t.url+path, body))
	r.Header = http.Header{"Authorization": {"Bearer " + t.token}, "Content-Type": {"application/json"}}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	check(err)
	if response.StatusCode/100 != 2 {
		check(fmt.Errorf("%s %s: %s %s", method, path, response.Status, drain(response.Body)))
	}
	return response.Body
}

func drain(body io.ReadCloser) []byte {
	defer body.Close()
	return must(io.ReadAll(body))
}

// drainSum is the checksum of a body, without the cost of holding it.
func drainSum(body io.ReadCloser) int {
	defer body.Close()
	sum := crc32.NewIEEE()
	must(io.CopyBuffer(sum, body, make([]byte, 64*kib)))
	return int(sum.Sum32())
}

func (t *trial) open(op string, request fields) io.ReadCloser {
	return t.request(http.MethodPost, "/v1/"+op, bytes.NewReader(must(json.Marshal(request))), "Accept", control.PlainText)
}

func (t *trial) post(op string, request fields) []byte { return drain(t.open(op, request)) }

func lines(text string) int { return strings.Count(strings.TrimSpace(text), "\n") + 1 }

// changer gives the verbs that the API and MCP name alike.
func changer(call func(op string, request fields) string, edit string) verbs {
	change := func(op string, request fields) int { call(op, request); return 0 }
	return verbs{
		"mkdir":  func(path, _ string) int { return change("mkdir", fields{"path": path}) },
		"rename": func(from, to string) int { return change("move", fields{"from": from, "to": to}) },
		"copy":   func(from, to string) int { return change("copy", fields{"from": from, "to": to}) },
		"remove": func(path, _ string) int { return change("remove", fields{"path": path, "recursive": true}) },
		"edit":   func(path, old string) int { return change(edit, fields{"path": path, "old": old, "new": "#" + old}) },
	}.withTrees()
}

func httpRound(t *trial) {
	t.start()
	t.server.begin(work)
	call := func(op string, request fields) string { request["name"] = work; return string(t.post(op, request)) }
	file := func(method, path string, body io.Reader, headers ...string) io.ReadCloser {
		return t.request(method, (&url.URL{Path: "/v1/files/" + work + "/" + path}).EscapedPath(), body, headers...)
	}
	v := changer(call, "edit-text")
	maps.Copy(v, verbs{
		"stat": func(path, _ string) int {
			var f control.File
			check(json.Unmarshal([]byte(call("stat", fields{"path": path})), &f))
			return int(f.Size)
		},
		"read": func(path, _ string) int { return drainSum(file(http.MethodGet, path, nil)) },
		"tail": func(path, end string) int {
			return drainSum(file(http.MethodGet, path, nil, "Range", fmt.Sprint("bytes=-", len(end))))
		},
		"write": func(path, content string) int {
			return len(drain(file(http.MethodPut, path, strings.NewReader(content))))
		},
		"list": func(dir, _ string) int { return strings.Count(call("readdir", fields{"path": dir}), `"path"`) },
		"glob": func(dir, ext string) int {
			return strings.Count(call("glob", fields{"pattern": dir + "/**/*" + ext}), ext)
		},
		"search": func(dir, text string) int {
			return strings.Count(call("search", fields{"pattern": text, "paths": []string{dir}}), text)
		},
	})
	t.timeFiles(v.alias("download", "read", "upload", "write").perform)
	t.timeSessions(func(f *sessionFeature) func() int {
		switch {
		case f.op == "":
			return nil
		case f.op[0] == '/':
			return func() int { return f.tally(t.request(http.MethodGet, f.op, nil)) }
		}
		return func() int { return f.tally(t.open(f.op, f.request)) }
	})
}

// connectMCP returns a function that calls a tool of a session.
func (t *trial) connectMCP(session string) func(tool string, arguments fields) string {
	transport := &mcp.CommandTransport{Command: t.server.Command("mcp", session, "--tools", "write", "--max-output", "10000000")}
	client := must(mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, nil).Connect(context.Background(), transport, nil))
	t.cleanup(func() { client.Close() })
	return func(tool string, arguments fields) string {
		result := must(client.CallTool(context.Background(), &mcp.CallToolParams{Name: tool, Arguments: arguments}))
		text := result.Content[0].(*mcp.TextContent).Text
		expect(!result.IsError, "%s: %s", tool, text)
		return text
	}
}

func mcpRound(t *trial) {
	t.start()
	t.server.begin(work)
	call := t.connectMCP(work)
	read := func(arguments fields) int {
		var content []byte
		for line := range strings.Lines(call("read", arguments)) {
			_, text, _ := strings.Cut(line, "\t")
			content = append(content, text...)
		}
		return checksum(content)
	}
	v := changer(call, "edit")
	maps.Copy(v, verbs{
		"read": func(path, _ string) int { return read(fields{"path": path}) },
		"tail": func(path, _ string) int { return read(fields{"path": path, "offset": ledgerLines * t.scale}) },
		"count": func(path, _ string) int {
			return must(strconv.Atoi(strings.Fields(call("read", fields{"path": path, "offset": 1 << 30}))[3]))
		},
		"write":  func(path, content string) int { call("write", fields{"path": path, "content": content}); return 0 },
		"list":   func(dir, _ string) int { return lines(call("glob", fields{"pattern": dir + "/*"})) },
		"glob":   func(dir, ext string) int { return lines(call("glob", fields{"pattern": dir + "/**/*" + ext})) },
		"search": func(dir, text string) int { return lines(call("search", fields{"pattern": text, "path": dir})) },
	})
	t.timeFiles(v.perform)

	t.server.begin(edited)
	call = t.connectMCP(edited)
	for _, f := range t.sessionFeatures() {
		if f.op == "diff" {
			t.timeSession(&f, func() int { return strings.Count(call("diff", fields{}), f.each) })
		}
	}
}

// shellRound sends each script over HTTP, so that no cell holds the start of a process.
func shellRound(t *trial) {
	t.start()
	t.server.begin(work)
	run := func(script, path, arg string) string {
		return t.sh(work, "set -- "+quoted([]string{path, arg})+"; "+script)
	}
	v := verbs{}
	for verb, script := range map[string]string{
		"stat": `find "$1" -printf %s`, "list": `ls -l "$1" | grep -c ^-`, "glob": `find "$1" -name "*$2" | wc -l`, "search": `rg -n "$2" "$1" | wc -l`,
		"count": `wc -l <"$1"`, "sort": `cut -d, -f2 "$1" | sort | uniq -c | wc -l`,
		"write": `printf %s "$2" >"$1"`, "append": `printf %s "$2" >>"$1"`, "mkdir": `mkdir "$1"`,
		"rename": `mv "$1" "$2"`, "copy": `cp -r "$1" "$2"`, "remove": `rm -r "$1"`,
	} {
		v[verb] = func(path, arg string) int { return must(strconv.Atoi("0" + strings.TrimSpace(run(script, path, arg)))) }
	}
	for verb, script := range map[string]string{"read": `cat "$1"`, "tail": `tail -n 1 "$1"`} {
		v[verb] = func(path, arg string) int { return checksum([]byte(run(script, path, arg))) }
	}
	t.timeFiles(v.withTrees().perform)
}

func cliRound(t *trial) {
	t.start()
	t.server.begin(work)
	t.timeFiles(verbs{
		"glob":   func(dir, ext string) int { return lines(t.server.run("glob", work, dir+"/**/*"+ext)) },
		"search": func(dir, text string) int { return lines(t.server.run("search", work, text, dir)) },
		"read":   func(path, _ string) int { return checksum([]byte(t.server.run("sh", work, "cat "+path) + "\n")) },
	}.perform)
	t.timeSessions(func(f *sessionFeature) func() int {
		if f.command == "" {
			return nil
		}
		return func() int {
			cmd, stderr := t.server.Command(strings.Fields(f.command)...), new(bytes.Buffer)
			cmd.Stderr = stderr
			out := must(cmd.StdoutPipe())
			check(cmd.Start())
			n := f.tally(out)
			if f.endless {
				check(cmd.Process.Kill())
			}
			err := cmd.Wait()
			expect(err == nil || f.endless, "%s: %v: %s", f.command, err, stderr)
			return n
		}
	})
	t.timeRestart(func() { check(t.server.Stop()) }, func() { t.server.run("fsck") }, func() { check(t.server.Start()) })
}

func s3Round(t *trial) {
	t.start()
	key, ctx := t.server.begin(work).S3, context.Background()
	c := must(rig.DialS3(t.server.Listen.S3, key.Bucket, key.AccessKey, key.SecretKey))
	defer c.Close()
	done := func(err error) int { check(err); return 0 }
	get := func(path string, opts minio.GetObjectOptions) int {
		body, _, _, err := minio.Core{Client: c.Client}.GetObject(ctx, work, path, opts)
		return drainSum(must(body, err))
	}
	list := func(dir string, recursive bool) iter.Seq[minio.ObjectInfo] {
		return c.ListObjectsIter(ctx, work, minio.ListObjectsOptions{Prefix: dir + "/", Recursive: recursive})
	}
	count := func(objects iter.Seq[minio.ObjectInfo], suffix string) (n int) {
		for o := range objects {
			if check(o.Err); strings.HasSuffix(o.Key, suffix) {
				n++
			}
		}
		return n
	}
	t.timeFiles(verbs{
		"stat": func(path, _ string) int {
			return int(must(c.StatObject(ctx, work, path, minio.StatObjectOptions{})).Size)
		},
		"read": func(path, _ string) int { return get(path, minio.GetObjectOptions{}) },
		"tail": func(path, end string) int {
			var opts minio.GetObjectOptions
			check(opts.SetRange(0, -int64(len(end))))
			return get(path, opts)
		},
		"list":   func(dir, _ string) int { return count(list(dir, false), "") },
		"glob":   func(dir, ext string) int { return count(list(dir, true), ext) },
		"write":  func(path, content string) int { return done(c.WriteFile(path, []byte(content))) },
		"mkdir":  func(path, _ string) int { return done(c.Mkdir(path)) },
		"rename": func(from, to string) int { return done(c.Rename(from, to)) },
		"remove": func(path, _ string) int { return done(c.Remove(path)) },
		"copy": func(from, to string) int {
			_, err := c.CopyObject(ctx, minio.CopyDestOptions{Bucket: work, Object: to}, minio.CopySrcOptions{Bucket: work, Object: from})
			return done(err)
		},
		"remove tree": func(dir, _ string) int {
			for result := range must(c.RemoveObjectsWithIter(ctx, work, list(dir, true), minio.RemoveObjectsOptions{})) {
				check(result.Err)
			}
			return 0
		},
	}.alias("download", "read", "upload", "write").perform)
}
