package publish

import "fmt"

// Options say what is published, and how eagerly.
type Options struct {
	// Size (--list-size) is the number of items in a list.
	Size int
	// RefreshBudget (--refresh-budget) is the share of one core that goes to
	// lists which only the passing of trends has outdated: those of idle users,
	// of similar items and of tags.
	RefreshBudget float64
}

// DefaultOptions gives lists of 20 and spends a tenth of a core on refreshing them.
func DefaultOptions() Options { return Options{Size: 20, RefreshBudget: 0.1} }

const maxSize = 1000

// Validate reports the first option that is out of range.
func (o Options) Validate() error {
	if o.Size < 1 || o.Size > maxSize {
		return fmt.Errorf("--list-size is %d; use 1 to %d", o.Size, maxSize)
	}
	if !(o.RefreshBudget >= 0.001 && o.RefreshBudget <= 1) {
		return fmt.Errorf("--refresh-budget is %v; use a share of one core from 0.001 to 1", o.RefreshBudget)
	}
	return nil
}
