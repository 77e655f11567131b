package online

import (
	"fmt"
	"strings"

	"example.com/freshet/online/table"
)

// Schema is where a model declares its state. Only what lives in its columns
// is checkpointed, merged between workers and deleted with a user or an item.
type Schema struct {
	Options Options
	engine  *Engine
	layout  strings.Builder
}

// Column describes rows of float32 values, each made on its first Edit.
type Column struct {
	Name  string
	Width int
	// Init fills a new row, which is zeros without it. The source depends only
	// on the seed, the column's name and the user's or item's id.
	Init func(row []float32, r Rand)
	// Merge joins two workers' changes to an item's row. User columns need none.
	Merge table.Merge
	// Watched says that a change to an item's row changes its Scanner vector or
	// its similar items.
	Watched bool
}

// Pairs describes sparse rows, whose keys are items.
type Pairs struct {
	Name string
	// Head is the number of values in a row's head, and Width in each entry.
	Head, Width int
	Merge       table.SparseMerge
	Watched     bool
}

// maxColumns is the number of bits in a row owner's masks.
const maxColumns = 16

func (s *Schema) declare(kind, name string, index int, widths ...int) (bit uint16, seed uint64) {
	if index >= maxColumns {
		panic(fmt.Sprintf("online: %s is one %s column too many", name, kind))
	}
	fmt.Fprintf(&s.layout, "%s %s %v;", kind, name, widths)
	return 1 << index, s.Options.Seed ^ table.Mix(table.Key(name))
}

// UserColumn declares a row for each user.
func (s *Schema) UserColumn(spec Column) *UserColumn {
	e := s.engine
	c := &UserColumn{spec: spec, index: len(e.userColumns)}
	c.bit, c.seed = s.declare("user", spec.Name, c.index, spec.Width)
	e.userColumns = append(e.userColumns, c)
	return c
}

// ItemColumn declares a row for each item, and one for Global.
func (s *Schema) ItemColumn(spec Column) *ItemColumn {
	if spec.Merge == nil {
		panic("online: item column " + spec.Name + " has no merge rule")
	}
	c := &ItemColumn{spec: spec}
	c.sharedColumn = s.shared(c, spec.Name, spec.Watched, spec.Width, 0)
	c.rows.Init(guardWidth+spec.Width, itemPageShift)
	return c
}

// PairColumn declares a sparse row for each item, and one for Global. The
// model bounds the rows' length; the engine drops entries of expired items.
func (s *Schema) PairColumn(spec Pairs) *PairColumn {
	if spec.Merge == nil {
		panic("online: pair column " + spec.Name + " has no merge rule")
	}
	c := &PairColumn{spec: spec}
	c.sharedColumn = s.shared(c, spec.Name, spec.Watched, spec.Head, spec.Width)
	c.rows.Init(1, itemPageShift)
	return c
}

func (s *Schema) shared(rows rowStore, name string, watched bool, head, width int) *sharedColumn {
	items := &s.engine.items
	c := &sharedColumn{items: items, store: rows, index: len(items.columns), head: head, width: width, watched: watched}
	c.bit, c.seed = s.declare("item", name, c.index, head, width)
	items.columns = append(items.columns, c)
	return c
}

// KeepNotes gives each history entry one value of the model's own, such as a
// residual. See [Step.Note] and [User.Notes].
func (s *Schema) KeepNotes() {
	if !s.engine.keepNotes {
		s.engine.keepNotes = true
		s.layout.WriteString("notes;")
	}
}

// Items returns what the engine knows of every item.
func (s *Schema) Items() *Items { return &s.engine.items }
