package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"golang.org/x/sys/unix"

	"github.com/wsfsd/wsfsd/internal/hostdir"
	"github.com/wsfsd/wsfsd/internal/parallel"
	"github.com/wsfsd/wsfsd/workspace/progress"
)

// written is what a file was like when the publisher closed it. The rename changes nothing of it.
type written struct {
	inode          uint64
	size, modified int64
	mode           uint32
}

func writtenOf(st *unix.Stat_t) written {
	return written{st.Ino, st.Size, st.Mtim.Nano(), uint32(st.Mode)} //nolint:unconvert // a mode has 16 bits on macOS
}

// run is some neighbouring files of one folder. A worker takes a run, so it opens the
// folder once and seldom waits for another's lock on it.
type run struct {
	from, to int
	folder   string
	staged   bool // the folder is out of sight, so its files need no temporary names
}

// stage is a folder that the target lacks. It is filled under another name, and then appears whole.
type stage struct{ name, temp string }

// put writes files into a directory, and returns their stamps.
func (d *directory) put(ctx context.Context, root *os.Root, files []file) ([]string, error) {
	meter := progress.Start(ctx, "publishing", progress.Files, int64(len(files)))
	defer meter.Finish()
	runs, made := runsOf(files), make([]written, len(files))
	stages := stageRuns(root, runs)
	err := parallel.Limit(ctx, workers, len(runs), func(_ context.Context, n int) error {
		r := runs[n]
		defer meter.Add(int64(r.to - r.from))
		return d.writeRun(root, r, files[r.from:r.to], made[r.from:r.to])
	})
	for _, s := range stages {
		if err == nil {
			err = root.Rename(s.temp, s.name)
		}
		if err != nil {
			_ = root.RemoveAll(s.temp) // or else the next run does
		}
	}
	if err != nil {
		return nil, err
	}
	// A stamp is worth nothing until its file has settled, so they are taken last.
	stamps := make([]string, len(files))
	return stamps, parallel.For(ctx, len(files), func(i int) error {
		var st unix.Stat_t
		if unix.Lstat(d.dir+"/"+files[i].Path, &st) != nil {
			return errMoved // the publisher of an outer folder may have taken a stage for a leftover
		}
		stamps[i] = made[i].stamp(&st, time.Now())
		return nil
	})
}

// stamp gives none for a file that another has edited since it was made, so the next run reads it.
func (w written) stamp(st *unix.Stat_t, now time.Time) string {
	if writtenOf(st) != w {
		return ""
	}
	return hostdir.Stamp(st, now)
}

func runsOf(files []file) (runs []run) {
	longest := min(len(files)/64+1, 64)
	for i, f := range files {
		folder, last := path.Dir(f.Path), len(runs)-1
		if last >= 0 && runs[last].folder == folder && i-runs[last].from < longest {
			runs[last].to++
		} else {
			runs = append(runs, run{from: i, to: i + 1, folder: folder})
		}
	}
	return runs
}

// stageRuns moves the runs of new folders into stages. Those below one folder follow each other.
func stageRuns(root *os.Root, runs []run) (stages []stage) {
	for i := range runs {
		r := &runs[i]
		if n := len(stages); n == 0 || !hostdir.Within(r.folder, stages[n-1].name) {
			name := ""
			for above := r.folder; above != "."; above = path.Dir(above) {
				if _, err := root.Lstat(above); !errors.Is(err, fs.ErrNotExist) {
					break
				}
				name = above
			}
			if name == "" {
				continue
			}
			stages = append(stages, stage{name, hostdir.TempName(name)})
		}
		s := stages[len(stages)-1]
		r.folder, r.staged = s.temp+r.folder[len(s.name):], true
	}
	return stages
}

func (d *directory) writeRun(root *os.Root, r run, files []file, made []written) error {
	if r.staged {
		if err := root.MkdirAll(r.folder, 0o777); err != nil {
			return err
		}
	}
	folder, err := root.OpenRoot(r.folder)
	if err != nil {
		return err
	}
	defer folder.Close()
	for i, f := range files {
		write := func(name string) (err error) {
			made[i], err = d.write(folder, name, f)
			return err
		}
		if r.staged {
			err = write(path.Base(f.Path))
		} else {
			err = hostdir.Replace(folder, path.Base(f.Path), write)
		}
		if err != nil {
			return fmt.Errorf("%q: %w", f.Path, err)
		}
	}
	return nil
}

func (d *directory) write(folder *os.Root, name string, f file) (written, error) {
	content, err := d.ws.OpenBlob(f.Hash)
	if err != nil {
		return written{}, err
	}
	defer content.Close()
	perm := fs.FileMode(0o666)
	switch f.Mode {
	case filemode.Executable:
		perm = 0o777
	case filemode.Symlink:
		link, err := io.ReadAll(io.LimitReader(content, unix.PathMax))
		if err != nil {
			return written{}, err
		}
		return written{}, folder.Symlink(string(link), name)
	}
	// With O_NONBLOCK, os does not switch that flag on and off again.
	out, err := folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|unix.O_NONBLOCK, perm)
	if err != nil {
		return written{}, err
	}
	var st unix.Stat_t
	if _, err = io.Copy(out, content); err == nil {
		err = unix.Fstat(int(out.Fd()), &st)
	}
	return writtenOf(&st), errors.Join(err, out.Close())
}
