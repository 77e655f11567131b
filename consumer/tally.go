package consumer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/freshet/online"
)

const (
	// KeptRejections is how many of the latest rejections a Tally keeps.
	KeptRejections = 1000
	// MaxUnknownTypes is how many unknown types a Tally counts by name. Further
	// ones are counted together as OtherTypes.
	MaxUnknownTypes = 100
	// OtherTypes stands for the unknown types past MaxUnknownTypes.
	OtherTypes = "(others)"
)

// A Tally accounts for every record: each is accepted, ignored or rejected. The
// zero value is ready to use. It is not safe for concurrent use.
type Tally struct {
	// Accepted counts events of all kinds.
	Accepted int64 `json:"accepted"`
	// Interactions counts the clicks and ratings among them, and Anonymous those without a user.
	Interactions int64 `json:"interactions"`
	Anonymous    int64 `json:"anonymous"`
	Ignored      int64 `json:"ignored"`
	Rejected     int64 `json:"rejected"`

	Types        map[string]int64 `json:"types,omitempty"`
	IgnoredTypes map[string]int64 `json:"ignored_types,omitempty"`
	// UnknownTypes are part of Rejected.
	UnknownTypes map[string]int64 `json:"unknown_types,omitempty"`
	Reasons      map[Reason]int64 `json:"reasons,omitempty"`
	// Latest holds the last KeptRejections rejections, oldest first.
	Latest []Rejection `json:"latest,omitempty"`
}

// Accept counts events. It is cheapest a batch at a time.
func (t *Tally) Accept(events []online.Event) {
	t.Accepted += int64(len(events))
	run := 0
	for i := range events {
		e := &events[i]
		if e.Kind == online.Click || e.Kind == online.Rating {
			t.Interactions++
			if e.User == "" {
				t.Anonymous++
			}
		}
		if run++; i+1 == len(events) || events[i+1].Type != e.Type {
			add(&t.Types, e.Type, int64(run))
			run = 0
		}
	}
}

// Reject counts a record that gave no event, as ignored or as rejected.
func (t *Tally) Reject(r *Rejection, place Place) {
	if r.Ignored() {
		t.Ignored++
		add(&t.IgnoredTypes, r.Type, 1)
		return
	}
	t.Rejected++
	add(&t.Reasons, r.Reason, 1)
	if r.Reason == ReasonUnknownType {
		t.addUnknown(r.Type, 1)
	}
	t.keep(*r.At(place))
}

// Merge adds other to t. The rejections of other count as the later ones.
func (t *Tally) Merge(other *Tally) {
	t.Accepted += other.Accepted
	t.Interactions += other.Interactions
	t.Anonymous += other.Anonymous
	t.Ignored += other.Ignored
	t.Rejected += other.Rejected
	addAll(&t.Types, other.Types)
	addAll(&t.IgnoredTypes, other.IgnoredTypes)
	addAll(&t.Reasons, other.Reasons)
	for _, name := range commonestFirst(other.UnknownTypes) {
		t.addUnknown(name, other.UnknownTypes[name])
	}
	t.keep(other.Latest...)
}

// Forget blanks the text of the kept rejections that may mention a user, so that
// the id does not outlive a forget event there. It reports whether it changed any.
func (t *Tally) Forget(user string) (changed bool) {
	written := string(appendString(nil, user))
	forms := []string{printable([]byte(user), maxNameBytes), printable([]byte(written[1:len(written)-1]), maxNameBytes)}
	for i := range t.Latest {
		r := &t.Latest[i]
		mentions := func(id string) bool {
			id = strings.TrimSuffix(id, ellipsis)
			return strings.Contains(r.Excerpt, id) || strings.Contains(r.Message, id)
		}
		if user != "" && r.Message != forgottenText && slices.ContainsFunc(forms, mentions) {
			r.Excerpt, r.Message, changed = "", forgottenText, true
		}
	}
	return changed
}

const forgottenText = "the text was removed because it may name a forgotten user"

// Clone returns a copy that shares nothing with t.
func (t *Tally) Clone() *Tally {
	var clone Tally
	clone.Merge(t)
	return &clone
}

// Diagnosis is a sentence on what is wrong with a source as a whole, with the
// fix: nothing in it decodes, or no event has a user. Otherwise it is empty.
// On a live stream, wait for a fair number of records before showing it.
func (t *Tally) Diagnosis() string {
	switch {
	case t.Accepted == 0 && t.Rejected > 0:
		sentence := fmt.Sprintf("none of the %d records could be decoded", t.Rejected)
		reasons := commonestFirst(t.Reasons)
		for _, r := range slices.Backward(t.Latest) {
			if len(reasons) > 0 && r.Reason == reasons[0] {
				return sentence + ": " + r.Message
			}
		}
		return sentence
	case t.Interactions > 0 && t.Anonymous == t.Interactions:
		return fmt.Sprintf("no event has a user, so all %d count as anonymous and nobody gets a list; "+
			"say where the user is with --field, such as --field user=context.userId", t.Interactions)
	}
	return ""
}

// UnknownTypesAdvice is a sentence that counts the unknown types by name and
// gives the flags that accept them. It is empty when there were none.
func (t *Tally) UnknownTypesAdvice() string {
	const shown = 10
	names := commonestFirst(t.UnknownTypes)
	if len(names) == 0 {
		return ""
	}
	var counts, flags []string
	for _, name := range names[:min(len(names), shown)] {
		counts = append(counts, fmt.Sprintf(`"%s" (%d)`, name, t.UnknownTypes[name]))
		if name != OtherTypes {
			flags = append(flags, weightFlag(name))
		}
	}
	if len(names) > shown {
		counts = append(counts, "and more")
	}
	return fmt.Sprintf("unknown types: %s; accept them with %s (0 ignores a type), or map them with --rename-type OLD=NEW",
		strings.Join(counts, ", "), strings.Join(flags, " "))
}

// Warnings returns Diagnosis and UnknownTypesAdvice, leaving out those that are empty.
func (t *Tally) Warnings() []string {
	return slices.DeleteFunc([]string{t.Diagnosis(), t.UnknownTypesAdvice()}, func(s string) bool { return s == "" })
}

func (t *Tally) addUnknown(name string, n int64) {
	named := len(t.UnknownTypes)
	if t.UnknownTypes[OtherTypes] > 0 {
		named--
	}
	if t.UnknownTypes[name] == 0 && named >= MaxUnknownTypes {
		name = OtherTypes
	}
	add(&t.UnknownTypes, name, n)
}

func (t *Tally) keep(rejections ...Rejection) {
	t.Latest = append(t.Latest, rejections...)
	t.Latest = t.Latest[max(0, len(t.Latest)-KeptRejections):]
}

func add[K comparable](counts *map[K]int64, key K, n int64) {
	if *counts == nil {
		*counts = map[K]int64{}
	}
	(*counts)[key] += n
}

func addAll[K comparable](counts *map[K]int64, more map[K]int64) {
	for key, n := range more {
		add(counts, key, n)
	}
}

func commonestFirst[K cmp.Ordered](counts map[K]int64) []K {
	if len(counts) == 0 {
		return nil // as for every batch, and without allocating
	}
	return slices.SortedFunc(maps.Keys(counts), func(a, b K) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
}
