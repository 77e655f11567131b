package consumer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/freshet/online"
)

// eventType is what a type's name means under the options.
type eventType struct {
	name       string
	kind       online.Kind
	weight     float32
	repeatable bool
	ignored    *Rejection // set for weight 0, and shared so that ignoring allocates nothing
}

// typeTable maps lower-case names, renamed ones included, to their meaning.
type typeTable map[string]*eventType

func standardTypes() typeTable {
	types := typeTable{}
	for _, t := range []eventType{
		{name: "view", weight: 1},
		{name: "click", weight: 1},
		{name: "like", weight: 2},
		{name: "cart", weight: 3},
		{name: "purchase", weight: 4},
		{name: "dislike", weight: -1},
		{name: "rating", weight: 1, kind: online.Rating},
		{name: "item", kind: online.ItemUpdate},
		{name: "forget", kind: online.Forget},
	} {
		types[t.name] = &t
	}
	return types
}

func newTypeTable(o Options) (typeTable, error) {
	types := standardTypes()
	if err := types.weigh(entries(o.Weights)); err != nil {
		return nil, err
	}
	if err := types.rename(entries(o.Renames)); err != nil {
		return nil, err
	}
	return types, types.exclude(entries(o.Exclude))
}

func (t *eventType) isInteraction() bool {
	return t.kind == online.Click || t.kind == online.Rating
}

func (types typeTable) weigh(weights []string) error {
	for _, entry := range weights {
		name, text, ok := pair(strings.ToLower(entry))
		weight, isNumber := boundedNumber(text, MaxWeight)
		if !ok || !isNumber {
			return fmt.Errorf("--weight %q: want NAME=W with W from -%d to %[2]d, such as share=2", entry, MaxWeight)
		}
		t := types[name]
		if t == nil {
			t = &eventType{name: name}
			types[name] = t
		}
		if !t.isInteraction() && weight != 0 {
			return fmt.Errorf("--weight %q: %s events have no weight; only 0, which ignores them, is allowed", entry, name)
		}
		t.weight, t.ignored = weight, nil
		if weight == 0 {
			t.ignored = ignoredAs(name)
		}
	}
	return nil
}

func (types typeTable) rename(renames []string) error {
	for _, entry := range renames {
		from, to, ok := pair(strings.ToLower(entry))
		if !ok {
			return fmt.Errorf("--rename-type %q: want OLD=NEW, such as addtocart=cart", entry)
		}
		t, err := types.named("--rename-type", to)
		if err != nil {
			return err
		}
		types[from] = t
	}
	// Events are sent on under their new names, which must not be renamed again.
	for _, t := range types {
		if next := types[t.name]; next != t {
			return fmt.Errorf("--rename-type: %s is both a new name and renamed to %s; give each type its final name", t.name, next.name)
		}
	}
	return nil
}

func (types typeTable) exclude(names []string) error {
	only := func(word string) bool { return len(names) == 1 && strings.EqualFold(names[0], word) }
	if len(names) == 0 || only("all") {
		return nil
	}
	for _, t := range types {
		t.repeatable = t.isInteraction()
	}
	if only("none") {
		return nil
	}
	for _, name := range names {
		t, err := types.named("--exclude", name)
		if err != nil {
			return err
		}
		t.repeatable = false
	}
	return nil
}

// defaultFor picks the default type of a source, or nil. An entry that names the
// source beats one for all sources.
func (types typeTable) defaultFor(defaults []string, source string) (*eventType, error) {
	var general, particular *eventType
	for _, entry := range defaults {
		pattern, name, hasSource := pair(entry)
		if !hasSource {
			name = entry
		}
		t, err := types.named("--default-type", name)
		switch {
		case err != nil:
			return nil, err
		case !hasSource:
			general = t
		case namesSource(pattern, source):
			particular = t
		}
	}
	if particular != nil {
		return particular, nil
	}
	return general, nil
}

func (types typeTable) named(flag, name string) (*eventType, error) {
	if t := types[strings.ToLower(name)]; t != nil {
		return t, nil
	}
	known := strings.Join(slices.Sorted(maps.Keys(types)), ", ")
	return nil, fmt.Errorf("%s: %q is not a type (%s); add it with %s", flag, name, known, weightFlag(name))
}

// weightFlag is the flag that accepts a type.
func weightFlag(name string) string {
	return flagWith("--weight", printable([]byte(name), maxNameBytes)+"=1")
}

// flagWith writes a flag and its setting so that they are safe to paste into a shell.
func flagWith(flag, setting string) string {
	if strings.Trim(strings.ToLower(setting), "abcdefghijklmnopqrstuvwxyz0123456789_-.:=") != "" {
		setting = "'" + strings.ReplaceAll(setting, "'", `'\''`) + "'"
	}
	return flag + " " + setting
}
