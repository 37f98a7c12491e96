package store

import (
	"encoding/json"
	"fmt"
	"iter"

	"github.com/go-git/go-git/v5/plumbing"
)

// Refs is the values of some refs. In JSON they are in hex.
type Refs map[plumbing.ReferenceName]plumbing.Hash

// MarshalJSON implements json.Marshaler.
func (r Refs) MarshalJSON() ([]byte, error) {
	text := make(map[plumbing.ReferenceName]string, len(r))
	for name, h := range r {
		text[name] = h.String()
	}
	return json.Marshal(text)
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *Refs) UnmarshalJSON(data []byte) error {
	var text map[plumbing.ReferenceName]string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	*r = make(Refs, len(text))
	for name, hex := range text {
		if name.Validate() != nil || !plumbing.IsHash(hex) {
			return fmt.Errorf("bad ref %.100q", name)
		}
		(*r)[name] = plumbing.NewHash(hex)
	}
	return nil
}

// BranchesAndTags returns those of the names that Store.RefNames lists.
func BranchesAndTags(names iter.Seq[plumbing.ReferenceName]) (listed []plumbing.ReferenceName) {
	for name := range names {
		if (name.IsBranch() || name.IsTag()) && name.Validate() == nil {
			listed = append(listed, name)
		}
	}
	return listed
}
