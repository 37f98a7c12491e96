package session

import (
	"errors"
	"fmt"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
)

// Report is the result of Check.
type Report struct {
	Sessions int
	Bytes    int64 // of the journal's files
	Problems []string
}

// Check reads all that is stored in an Options.Dir, changes nothing, and names
// each file that is damaged. No Manager may have the directory open.
func Check(dir string) (Report, error) {
	m := newManager(Options{Dir: dir})
	var damage *journal.DamageError
	if err := m.openJournal(true); errors.As(err, &damage) {
		return Report{Problems: []string{damage.Error()}}, nil
	} else if err != nil {
		return Report{}, err
	}
	defer m.journal.Close()
	report := Report{Bytes: m.journal.Stats().Bytes}
	for _, s := range m.List() {
		report.Sessions++
		report.check(m.journal, &s.state, "session "+s.name)
		for _, c := range s.checkpoints {
			report.check(m.journal, &c.state, fmt.Sprintf("session %s, checkpoint %q", s.name, c.Label))
		}
	}
	return report, nil
}

func (r *Report) check(j *journal.Journal, st *state, where string) {
	var reported vfs.Ino
	problem := func(ino vfs.Ino, err error) {
		// The state has the names of all its nodes, so this needs no repository.
		paths, _ := tree{state: st}.paths(ino)
		for _, path := range paths {
			r.Problems = append(r.Problems, fmt.Sprintf("%s: %q: %v", where, path, err))
		}
		reported = ino
	}
	for c := st.extents.Seek(extentKey{}); c.Valid(); c.Next() {
		if ino := c.Key().ino; ino != reported && c.Value().inJournal() {
			if err := j.Verify(c.Value().journalRange()); err != nil {
				problem(ino, err)
			}
		}
	}
	for c := st.entries.Seek(slot{}); c.Valid(); c.Next() {
		e := c.Value()
		if n := st.nodes.Get(inoKey(e.ino)); e.ino != 0 && (n == nil || n.Mode.Type() != e.typ || n.Nlink == 0) {
			r.Problems = append(r.Problems, fmt.Sprintf("%s: the entry %q names node %d, which is gone", where, e.name, e.ino))
		}
	}
}
