package session

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/wsfsd/wsfsd/internal/journal"
	"github.com/wsfsd/wsfsd/vfs"
)

// MaxCheckpoints is the most checkpoints that can be made by hand in one session.
const MaxCheckpoints = 1000

// Checkpoint is a point that a session can be rolled back to.
type Checkpoint struct {
	Label string
	Time  time.Time // when it was made
	Auto  bool      // it will be pruned
}

type checkpointID uint64

type checkpointKind string

const (
	byHand checkpointKind = "checkpoint" // stays until its label is used again
	byTime checkpointKind = "auto"
	asUndo checkpointKind = "undo" // of a rollback or a rebase
)

type checkpointMeta struct {
	ID    checkpointID   `json:"id"`
	Kind  checkpointKind `json:"kind"`
	Label string         `json:"label"`
	// The session was like this from ChangedAt until at least Taken.
	ChangedAt vfs.Time `json:"changed_at"`
	Taken     vfs.Time `json:"taken"`
	Base      base     `json:"base"`
}

type checkpoint struct {
	checkpointMeta
	state state

	// Only upkeep uses these: the bytes that it has and heldAgainst has not.
	held        int64
	heldAgainst checkpointID
}

func (c *checkpointMeta) public() Checkpoint {
	return Checkpoint{Label: c.Label, Time: c.Taken.Time(), Auto: c.Kind != byHand}
}

func (c *checkpointMeta) setKind(kind checkpointKind) {
	c.Kind, c.Label = kind, string(kind)+"-"+strconv.FormatUint(uint64(c.ID), 10)
}

func validLabel(label string) bool {
	kind, number, _ := strings.Cut(label, "-")
	_, notNumber := strconv.ParseUint(number, 10, 64)
	reserved := notNumber == nil && slices.Contains([]checkpointKind{byHand, byTime, asUndo}, checkpointKind(kind))
	_, isAge := parseAge(label)
	return kind != "" && !reserved && !isAge && utf8.ValidString(label) && utf8.RuneCountInString(label) <= 100 &&
		!strings.ContainsFunc(label, unicode.IsControl)
}

// Checkpoint marks the present. Without a label it makes one up. A label that
// is in use moves here, and its old checkpoint becomes an automatic one.
func (s *Session) Checkpoint(label string) (made Checkpoint, err error) {
	if label != "" && !validLabel(label) {
		return made, fmt.Errorf("%w %q: a label is up to 100 characters, and looks like neither a flag, an age nor a label that wsfsd makes", ErrBadName, label)
	}
	err = s.durably(func() error {
		old, count := s.labelledLocked(label), 0
		for _, c := range s.checkpoints {
			if c.Kind == byHand && c != old {
				count++
			}
		}
		if count >= MaxCheckpoints {
			return fmt.Errorf("%w: a session has at most %d checkpoints; use one of their labels again", ErrLimit, MaxCheckpoints)
		}
		if made, err = s.checkpointLocked(byHand, label); err != nil || old == nil {
			return err
		}
		demoted := old.checkpointMeta
		demoted.setKind(byTime)
		return s.logCheckpointLocked(demoted)
	})
	return made, err
}

// History returns the checkpoints, oldest first.
func (s *Session) History() []Checkpoint {
	s.mu.RLock()
	defer s.mu.RUnlock()
	history := make([]Checkpoint, len(s.checkpoints))
	for i, c := range s.checkpoints {
		history[i] = c.public()
	}
	return history
}

func (s *Session) checkpointLocked(kind checkpointKind, label string) (Checkpoint, error) {
	c := checkpointMeta{ID: s.meta.LastCheckpoint + 1, ChangedAt: s.changedAt, Taken: s.m.clock.tick(), Base: s.meta.Base}
	if c.setKind(kind); label != "" {
		c.Label = label
	}
	return c.public(), s.logCheckpointLocked(c)
}

func (s *Session) logCheckpointLocked(c checkpointMeta) error {
	if _, err := s.appendLocked(s.m.record(s.id, kindCheckpoint, encode(c)), nil, journal.Freeing); err != nil {
		return err
	}
	s.putCheckpointLocked(c)
	return nil
}

func (s *Session) putCheckpointLocked(c checkpointMeta) {
	if i := slices.IndexFunc(s.checkpoints, func(old *checkpoint) bool { return old.ID == c.ID }); i >= 0 {
		s.checkpoints[i] = &checkpoint{checkpointMeta: c, state: s.checkpoints[i].state}
		return
	}
	s.checkpoints = append(s.checkpoints, &checkpoint{checkpointMeta: c, state: s.copyLocked()})
	s.meta.LastCheckpoint = c.ID
}

func (s *Session) labelledLocked(label string) *checkpoint {
	for _, c := range slices.Backward(s.checkpoints) {
		if c.Label == label {
			return c
		}
	}
	return nil
}

func parseAge(text string) (time.Duration, bool) {
	age, err := time.ParseDuration(text)
	return age, err == nil && age > 0
}

// findLocked returns the checkpoint with a label, or the last that shows the
// session as it was at an age or before. It is nil if nothing has changed since that age.
func (s *Session) findLocked(to string) (*checkpoint, error) {
	age, isAge := parseAge(to)
	if !isAge {
		if c := s.labelledLocked(to); c != nil {
			return c, nil
		}
		return nil, fmt.Errorf("%w: %q", ErrNoCheckpoint, to)
	}
	then := max(s.m.clock.tick()-vfs.Time(age), s.meta.Created)
	if s.changedAt <= then {
		return nil, nil
	}
	for _, c := range slices.Backward(s.checkpoints) {
		if c.ChangedAt <= then {
			return c, nil
		}
	}
	return nil, fmt.Errorf("%w: none is %s old", ErrNoCheckpoint, to)
}
