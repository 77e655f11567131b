package consumer

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"example.com/freshet/online"
)

// Columns is what the columns of one table mean to one Decoder.
type Columns struct {
	names    []string
	sources  sources
	row      record
	style    style
	shortcut shortcut
	needed   int // a row may stop after this many cells
	date     int // a column of days that goes with a time column of clocks, or -1
	joined   []byte
}

// style is how a table writes its values, where one cell alone cannot tell.
type style struct {
	decimalComma bool
	floatIDs     [fieldItem + 1]bool // ids went through floating point, as in 196.0
	times        *timeFormat
}

var standardStyle style

// Columns works out a table from its header, which is nil when it has none, and
// from its first rows.
func (d *Decoder) Columns(names []string, rows [][]string) (c *Columns, err error) {
	if names == nil {
		if names, err = d.positionalNames(rows); err != nil {
			return nil, err
		}
	}
	h := newHeader(names)
	c = &Columns{names: names, date: -1}
	c.row = record{shapes: slices.Repeat([]shape{cell}, len(names)), sources: &c.sources}
	if c.sources, err = d.locate(h); err != nil {
		return nil, err
	}
	if missing := d.missingField(c); missing != fieldCount {
		return nil, fmt.Errorf("no column is the %s; the columns are %s; name it with --field %[1]s=NAME", missing, h)
	}
	if every(c.sample(rows, fieldTime), clockOnly.MatchString) {
		c.date = slices.Index(h.plain, "date")
	}
	c.needed = max(slices.Max(slices.Concat(c.sources[:]...)), c.date) + 1
	if err := d.learnStyle(c, rows); err != nil {
		return nil, err
	}
	c.shortcut = d.newShortcut(&c.sources, &c.style)
	return c, nil
}

// missingField returns a field that the table cannot do without, or fieldCount.
func (d *Decoder) missingField(c *Columns) field {
	itemsOnly := d.defaultType != nil && d.defaultType.kind == online.ItemUpdate ||
		c.sources[fieldType] != nil && len(slices.Concat(c.sources[fieldTitle:]...)) > 0
	usersOnly := d.defaultType != nil && d.defaultType.kind == online.Forget
	switch {
	case c.sources[fieldItem] == nil && !usersOnly:
		return fieldItem
	case c.sources[fieldUser] == nil && !itemsOnly:
		return fieldUser
	}
	return fieldCount
}

var (
	clockOnly     = regexp.MustCompile(`^\d\d?:\d\d`)
	likeTime      = regexp.MustCompile(`^(\d{9,}([.,]\d+)?$|\d{4}[-/]\d)`)
	floatInteger  = regexp.MustCompile(`^(\d+\.0+|\d(\.\d+)?[eE]\+\d+)$`)
	commaFraction = regexp.MustCompile(`^[-+]?(\d+,(\d\d?|\d{4,})|0,\d+)$`)
	compactDate   = regexp.MustCompile(`^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){1,2})?$`)
	serialDate    = regexp.MustCompile(`^[34]\d{4}([.,]\d+)?$`)
)

// positionalNames names the columns of a table without a header: user, item,
// rating and time, unless the rows plainly hold a type or leave the rating out.
func (d *Decoder) positionalNames(rows [][]string) ([]string, error) {
	if d.catalog || len(rows) == 0 {
		return nil, errors.New("no header; the first row must name the columns, such as id,title,tags")
	}
	order := []string{"user", "item", "rating", "time"}
	isType := func(name string) bool { return d.lookUpType([]byte(name)) != nil }
	if slices.ContainsFunc(column(rows, 2), isType) {
		order = slices.Insert(order, 2, "type")
	}
	if value := len(order) - 2; every(column(rows, value), likeTime.MatchString) {
		if next := column(rows, value+1); len(next) > 0 && !every(next, clockOnly.MatchString) && d.paths[fieldTime] == nil {
			return nil, fmt.Errorf("without a header the columns are user, item, rating and time, but column %d holds times; "+
				"add a header, or number the columns as in --field time=%[1]d", value+1)
		}
		order = slices.Delete(order, value, value+1)
	}
	if every(column(rows, len(order)), clockOnly.MatchString) {
		order = slices.Insert(order, len(order)-1, "date")
	}
	widths := map[int]int64{}
	for _, row := range rows {
		widths[len(row)]++
	}
	names := make([]string, commonestFirst(widths)[0])
	for i := copy(names, order); i < len(names); i++ {
		names[i] = "column " + strconv.Itoa(i+1)
	}
	return names, nil
}

func (d *Decoder) learnStyle(c *Columns, rows [][]string) error {
	c.style.decimalComma = slices.ContainsFunc(c.sample(rows, fieldValue), commaFraction.MatchString) ||
		slices.ContainsFunc(c.sample(rows, fieldFeatures), commaFraction.MatchString)
	for f := range c.style.floatIDs {
		c.style.floatIDs[f] = every(c.sample(rows, field(f)), floatInteger.MatchString)
	}
	times := c.sample(rows, fieldTime)
	switch {
	case d.times.name != "":
	case every(times, compactDate.MatchString):
		format, err := parseTimeFormat("20060102150405"[:len(times[0])])
		c.style.times = &format
		return err
	case every(times, serialDate.MatchString):
		return fmt.Errorf("time %q is ambiguous: it may count a spreadsheet's days or seconds; give --time-format excel or --time-format unix", times[0])
	}
	return nil
}

// column returns the cells of one column that hold something.
func column(rows [][]string, i int) (cells []string) {
	for _, row := range rows {
		if i < len(row) && row[i] != "" && !isNull([]byte(row[i]), cell) {
			cells = append(cells, row[i])
		}
	}
	return cells
}

func (c *Columns) sample(rows [][]string, f field) (cells []string) {
	for _, i := range c.sources[f] {
		cells = append(cells, column(rows, i)...)
	}
	return cells
}

// every reports whether there are cells and all of them match.
func every(cells []string, match func(string) bool) bool {
	return len(cells) > 0 && !slices.ContainsFunc(cells, func(text string) bool { return !match(text) })
}

// Width is the number of columns.
func (c *Columns) Width() int { return len(c.names) }

// Unused names the first few columns that are not read.
func (c *Columns) Unused() (names []string) {
	const most = 20
	unused := slices.Clone(c.names)
	for _, i := range slices.Concat(c.sources[:]...) {
		unused[i] = ""
	}
	for i, name := range unused {
		if name != "" && i != c.date && len(names) < most {
			names = append(names, printable([]byte(name), maxNameBytes))
		}
	}
	return names
}

// DecodeRow is Decode for the cells of a row. It may change the cells slice, and
// may read past the length of a cell, though not past its capacity.
func (d *Decoder) DecodeRow(c *Columns, cells [][]byte, e *online.Event) *Rejection {
	var rejection *Rejection
	if len(cells) != len(c.names) {
		rejection = c.checkWidth(cells)
	}
	if rejection == nil {
		if c.date >= 0 {
			clock := c.sources[fieldTime][0]
			c.joined = append(append(append(c.joined[:0], cells[c.date]...), ' '), cells[clock]...)
			cells[clock] = bytes.TrimSpace(c.joined)
		}
		c.row.texts = cells
		if d.buildOrdinary(&c.shortcut, &c.row, e) {
			return nil
		}
		rejection = d.build(&c.row, &c.style, e)
	}
	if rejection == nil || rejection.Ignored() {
		return rejection
	}
	return rejection.about(bytes.Join(cells, []byte(",")))
}

// checkWidth lets a row lack columns that are not read, or have more that are empty.
func (c *Columns) checkWidth(cells [][]byte) *Rejection {
	switch {
	case len(cells) < c.needed:
		return reject(ReasonBadRow, "the row has %d of the table's %d columns", len(cells), len(c.names))
	case len(cells) > len(c.names) && len(bytes.Join(cells[len(c.names):], nil)) > 0:
		return reject(ReasonBadRow, "the row has %d columns but the table has %d; put quotes around a value that holds the separator",
			len(cells), len(c.names))
	}
	return nil
}
