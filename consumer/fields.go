package consumer

import (
	"fmt"
	"slices"
	"strings"
)

// field is one of the things that a record can say.
type field uint8

const (
	fieldUser field = iota
	fieldItem
	fieldType
	fieldValue
	fieldTime
	fieldEventID
	fieldTitle // the catalogue's fields start here
	fieldTags
	fieldFeatures
	fieldAvailable
	fieldPublished
	fieldCount
)

var fieldNames = [fieldCount]string{
	"user", "item", "type", "value", "time", "event_id", "title", "tags", "features", "available", "published",
}

func (f field) String() string { return fieldNames[f] }

// fieldPaths holds the paths that --field gave for each field.
type fieldPaths [fieldCount][]string

func parseFields(fields []string) (paths fieldPaths, err error) {
	current := -1
	for _, entry := range entries(fields) {
		path := entry
		if strings.Contains(entry, "=") {
			var name string
			name, path, _ = pair(entry)
			if name = strings.ToLower(name); name == "rating" {
				name = "value"
			}
			current = slices.Index(fieldNames[:], name)
		}
		if current < 0 || path == "" {
			return paths, fmt.Errorf("--field %q: want NAME=PATH, such as user=context.userId, where NAME is one of %s",
				entry, strings.Join(fieldNames[:], ", "))
		}
		paths[current] = append(paths[current], path)
	}
	return paths, nil
}

// shape is the form in which a value was written.
type shape uint8

const (
	absent shape = iota // or null
	cell                // of a delimited row, where everything is text
	quoted
	number
	boolean
	array
	object
)

var shapeNames = [...]string{"nothing", "text", "text", "a number", "true or false", "an array", "an object"}

// sources lists the slots in which each field may be found, best first.
type sources [fieldCount][]int

// record is a JSON object or a row, split into values. Each has a slot: a JSON
// path's number, or a column's.
type record struct {
	texts   [][]byte
	shapes  []shape
	sources *sources
}

// get returns the first value of a field that is not empty.
func (r *record) get(f field) ([]byte, shape) {
	for _, slot := range r.sources[f] {
		if s := r.shapes[slot]; s != absent && len(r.texts[slot]) > 0 {
			return r.texts[slot], s
		}
	}
	return nil, absent
}

// carries reports whether a JSON record has the field, even as empty text. An
// empty cell says nothing, because a row cannot leave a column out.
func (r *record) carries(f field) bool {
	return slices.ContainsFunc(r.sources[f], func(slot int) bool { return r.shapes[slot] > cell })
}
