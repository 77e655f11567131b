package consumer

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"example.com/freshet/online"
)

// A Decoder reads the records of one topic or file. It is not safe for
// concurrent use: make one for each goroutine.
//
// Events do not refer to the records that they came from. Their ids are slices
// of blocks that many events share, so code that keeps an id for long should copy it.
type Decoder struct {
	paths       fieldPaths
	layout      *jsonLayout
	shortcut    shortcut // for JSON
	types       typeTable
	defaultType *eventType
	click       *eventType
	rating      *eventType
	lastType    *eventType // most records have the type of the one before
	scale       scale
	times       timeFormat
	minute      minute
	catalog     bool

	scanner scanner
	ids     arena
	scratch []byte
}

// NewDecoder returns a decoder for source, the name of a topic or the path of a
// file, which picks the default type.
func NewDecoder(opts Options, source string) (*Decoder, error) {
	return newDecoder(opts, source, false)
}

// NewCatalogDecoder returns a decoder for a catalogue file: every record is an
// item, and the names that catalogues usually have, such as id and genres, are known.
func NewCatalogDecoder(opts Options) (*Decoder, error) {
	return newDecoder(opts, "", true)
}

func newDecoder(opts Options, source string, catalog bool) (d *Decoder, err error) {
	d = &Decoder{catalog: catalog}
	if d.paths, err = parseFields(opts.Fields); err != nil {
		return nil, err
	}
	if d.types, err = newTypeTable(opts); err != nil {
		return nil, err
	}
	if d.defaultType, err = d.types.defaultFor(entries(opts.DefaultTypes), source); err != nil {
		return nil, err
	}
	if d.scale, err = parseScale(opts.RatingScale); err != nil {
		return nil, err
	}
	if d.times, err = parseTimeFormat(opts.TimeFormat); err != nil {
		return nil, err
	}
	if catalog {
		d.defaultType = standardTypes()["item"]
		d.paths[fieldUser], d.paths[fieldType], d.paths[fieldValue], d.paths[fieldTime] = nil, nil, nil, nil
	}
	d.click, d.rating = d.types["click"], d.types["rating"]
	d.lastType = d.click
	d.layout = newJSONLayout(d.paths, catalog)
	d.shortcut = d.newShortcut(&d.layout.chosen, &standardStyle)
	d.scanner.record = record{texts: make([][]byte, d.layout.slots), shapes: make([]shape, d.layout.slots)}
	return d, nil
}

// tombstone is what a Kafka record without a value gives: it only tells Kafka to compact.
var tombstone = ignoredAs("(tombstone)")

// Decode reads one JSON object into e. The fallback, in Unix milliseconds, stands
// in for a missing time; 0 means none. A result other than nil says why there
// is no event, and e must not be used. Pass it to Tally.Reject.
func (d *Decoder) Decode(data []byte, fallback int64, e *online.Event) *Rejection {
	switch {
	case data == nil:
		return tombstone
	case len(data) > MaxRecordBytes:
		return TooLarge(data)
	}
	if !d.scanner.scan(slices.Clip(withoutPrefix(data)), &d.layout.root) {
		return d.scanner.explain(data)
	}
	r := &d.scanner.record
	r.sources = d.layout.sourcesFor(r.shapes)
	if r.sources != &d.layout.chosen || !d.buildOrdinary(&d.shortcut, r, e) {
		if rejection := d.build(r, &standardStyle, e); rejection != nil {
			return rejection.about(data)
		}
	}
	if e.Time == 0 && fallback > 0 && fallback <= online.MaxTime {
		e.Time = fallback
	}
	return nil
}

// withoutPrefix drops what some producers put before JSON: a byte-order mark,
// or the header of Confluent's JSON Schema serializer.
func withoutPrefix(data []byte) []byte {
	switch {
	case at(data, 0) == 0xef:
		return bytes.TrimPrefix(data, []byte("\ufeff"))
	case at(data, 0) == 0 && at(data, confluentHeaderBytes) == '{':
		return data[confluentHeaderBytes:]
	}
	return data
}

// build reads the values of a JSON object or a row as an event.
func (d *Decoder) build(r *record, style *style, e *online.Event) *Rejection {
	t, rejection := d.typeOf(r)
	if rejection != nil {
		return rejection
	}
	if t.ignored != nil {
		return t.ignored
	}
	*e = online.Event{Type: t.name, Kind: t.kind, Weight: t.weight, Repeatable: t.repeatable}
	if t.kind != online.ItemUpdate {
		if e.User, rejection = d.id(r, fieldUser, style); rejection != nil {
			return rejection
		}
	}
	if t.kind != online.Forget {
		if e.Item, rejection = d.id(r, fieldItem, style); rejection != nil {
			return rejection
		}
		if e.Item == "" {
			return reject(ReasonNoItem, "no item; if it has another name, give --field item=NAME")
		}
	}
	switch t.kind {
	case online.Rating:
		e.Value, rejection = d.ratingOf(r, style)
	case online.ItemUpdate:
		e.Details, rejection = d.details(r, style)
	case online.Forget:
		if e.User == "" {
			rejection = reject(ReasonNoUser, "a forget event needs a user")
		}
	case online.Click:
	}
	if rejection != nil {
		return rejection
	}
	if text, s := r.get(fieldEventID); s != absent {
		e.ID = hashEventID(text, s)
	}
	if text, s := r.get(fieldTime); s != absent {
		e.Time, rejection = d.eventTime(text, s, style)
	}
	return rejection
}

func (d *Decoder) typeOf(r *record) (*eventType, *Rejection) {
	name, s := r.get(fieldType)
	if string(name) == d.lastType.name && !d.catalog {
		return d.lastType, nil
	}
	if s == absent || isNull(name, s) {
		if d.defaultType != nil {
			return d.defaultType, nil
		}
		if value, s := r.get(fieldValue); s != absent && !isNull(value, s) {
			return d.rating, nil
		}
		return d.click, nil
	}
	t := d.lookUpType(name)
	switch {
	case d.catalog && (t == nil || t.kind == online.ItemUpdate):
		return d.defaultType, nil // a catalogue's own types, such as "film", mean nothing here
	case d.catalog:
		return nil, reject(ReasonBadItem, "a catalogue holds items, but this is a %s event", t.name)
	case s > number:
		return nil, wrongShape(ReasonBadType, fieldType, s)
	case t == nil:
		return nil, unknownType(d.scratch)
	}
	d.lastType = t
	return t, nil
}

// lookUpType finds a type whatever its letter case. When it finds none, the
// name is left in d.scratch in lower case.
func (d *Decoder) lookUpType(name []byte) *eventType {
	if t := d.types[string(name)]; t != nil {
		return t
	}
	d.scratch = d.scratch[:0]
	for _, r := range string(bytes.TrimSpace(name)) {
		d.scratch = utf8.AppendRune(d.scratch, unicode.ToLower(r))
	}
	return d.types[string(d.scratch)]
}

func (d *Decoder) ratingOf(r *record, style *style) (float32, *Rejection) {
	text, s := r.get(fieldValue)
	if s == absent || isNull(text, s) {
		return 0, reject(ReasonBadValue, "a rating needs a value; if it has another name, give --field value=NAME")
	}
	value, rejection := parseNumber(text, fieldValue, style)
	switch {
	case rejection != nil:
		return 0, rejection
	case value >= d.scale.low && value <= d.scale.high:
		return value, nil
	case value < -MaxRating || value > MaxRating:
		return 0, reject(ReasonBadValue, "value %s is past the limit of ±%g for a rating", quote(text), MaxRating)
	}
	return 0, reject(ReasonOutOfScale, "value %s is outside --rating-scale %g,%g", quote(text), d.scale.low, d.scale.high)
}

// isNull reports whether a cell holds what databases export for a missing value.
func isNull(text []byte, s shape) bool {
	return s == cell && (string(text) == "NULL" || string(text) == `\N`)
}
