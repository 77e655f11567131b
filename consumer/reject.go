package consumer

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// Reason is a short, stable code for why a record gave no event. There are few
// of them, so it can label a metric.
type Reason string

// The reasons. All but ReasonIgnored mean that the record is bad.
const (
	ReasonIgnored        Reason = "ignored"         // a type of weight 0, or a tombstone
	ReasonTooLarge       Reason = "too_large"       // past MaxRecordBytes
	ReasonTooDeep        Reason = "too_deep"        // past MaxDepth
	ReasonMalformed      Reason = "malformed"       // text, but not one JSON object
	ReasonSchemaRegistry Reason = "schema_registry" // Avro or Protobuf behind Confluent's header
	ReasonBinary         Reason = "binary"          // not text
	ReasonBadRow         Reason = "bad_row"         // wrong quotes or a wrong number of columns
	ReasonNoItem         Reason = "no_item"
	ReasonNoUser         Reason = "no_user" // in a forget event
	ReasonBadID          Reason = "bad_id"
	ReasonBadType        Reason = "bad_type"
	ReasonUnknownType    Reason = "unknown_type"
	ReasonBadValue       Reason = "bad_value"
	ReasonOutOfScale     Reason = "out_of_scale"
	ReasonBadTime        Reason = "bad_time"
	ReasonBadItem        Reason = "bad_item" // a catalogue field
)

// Place says where a record is: at a line of a file or, when Line is 0, at an
// offset of a topic's partition.
type Place struct {
	Source    string `json:"source"`
	Line      int64  `json:"line,omitempty"`
	Partition int    `json:"partition"`
	Offset    int64  `json:"offset"`
}

func (p Place) String() string {
	if p.Line > 0 {
		return fmt.Sprintf("%s, line %d", p.Source, p.Line)
	}
	return fmt.Sprintf("%s, partition %d, offset %d", p.Source, p.Partition, p.Offset)
}

// A Rejection says why a record gave no event. Its texts are short, valid UTF-8
// and free of control characters, whatever the record held. One that a Decoder
// returns may be shared, so it must not be changed: At makes a copy.
type Rejection struct { //nolint:errname // first a record to count and keep, and only then an error
	Place   Place  `json:"place"`
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
	// Excerpt is the start of the record.
	Excerpt string `json:"excerpt,omitempty"`
	// Type is the name of an unknown or ignored type.
	Type string `json:"type,omitempty"`
}

// Ignored reports whether the record was left out on purpose, and so is not bad.
func (r *Rejection) Ignored() bool { return r.Reason == ReasonIgnored }

// At returns a copy of r that says where its record is.
func (r *Rejection) At(place Place) *Rejection {
	placed := *r
	placed.Place = place
	return &placed
}

func (r *Rejection) Error() string {
	if r.Place.Source == "" {
		return r.Message
	}
	return r.Place.String() + ": " + r.Message
}

// NewRejection rejects a record for a fault found before it reaches a Decoder.
func NewRejection(reason Reason, message string, record []byte) *Rejection {
	return reject(reason, "%s", message).about(record)
}

// TooLarge rejects a record past MaxRecordBytes, of which only the start is needed.
func TooLarge(start []byte) *Rejection {
	return reject(ReasonTooLarge, "the record is longer than the limit of %d bytes", MaxRecordBytes).about(start)
}

const (
	maxExcerptBytes = 200
	maxNameBytes    = 64
	ellipsis        = "…"
)

func reject(reason Reason, format string, args ...any) *Rejection {
	return &Rejection{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (r *Rejection) about(record []byte) *Rejection {
	if !r.Ignored() {
		r.Excerpt = printable(record, maxExcerptBytes)
	}
	return r
}

func ignoredAs(name string) *Rejection {
	return &Rejection{Reason: ReasonIgnored, Type: name, Message: "type " + name + " is ignored"}
}

func unknownType(name []byte) *Rejection {
	short := printable(name, maxNameBytes)
	r := reject(ReasonUnknownType, "unknown type %s; accept it with %s (0 ignores it), or map it with --rename-type",
		quote(name), weightFlag(short))
	r.Type = short
	return r
}

func wrongShape(reason Reason, f field, s shape) *Rejection {
	if s == boolean {
		return reject(reason, "%s is true or false, not text or a number", f)
	}
	return reject(reason, "%s is %s, not text or a number; name a value inside it with --field %[1]s=PATH", f, shapeNames[s])
}

func notUTF8(reason Reason, f field, text []byte) *Rejection {
	return reject(reason, "%s %s is not valid UTF-8; save or send the data as UTF-8", f, quote(text))
}

func roundedAway(reason Reason, f field, text []byte) *Rejection {
	return reject(reason, "%s %s has lost digits, as long numbers do in a spreadsheet; export it as text", f, quote(text))
}

// confluentHeaderBytes is a zero byte and a schema id.
const confluentHeaderBytes = 5

// explain says what a record that failed to scan is instead.
func (s *scanner) explain(data []byte) *Rejection {
	start := data[:min(len(data), maxExcerptBytes)]
	text := bytes.TrimSpace(withoutPrefix(data))
	isControl := func(r rune) bool { return r == utf8.RuneError || r < ' ' && !unicode.IsSpace(r) }
	var r *Rejection
	switch {
	case s.tooDeep:
		r = reject(ReasonTooDeep, "JSON is nested deeper than the limit of %d levels", MaxDepth)
	case len(data) > confluentHeaderBytes && data[0] == 0:
		r = reject(ReasonSchemaRegistry, "the record starts with a Confluent Schema Registry header, so it is Avro or Protobuf; "+
			"Freshet reads JSON, so convert the topic or produce JSON")
	case !bytes.HasPrefix(text, []byte(`{"`)) && bytes.ContainsFunc(start, isControl):
		r = reject(ReasonBinary, "the record is binary, such as Avro, Protobuf or MessagePack; "+
			"Freshet reads JSON, so convert the topic or produce JSON")
	case at(text, 0) != '{':
		r = reject(ReasonMalformed, `not a JSON object; want one for each record or line, such as {"user":"ada","item":"dune"}`)
	case s.failedAt >= len(withoutPrefix(data)):
		r = reject(ReasonMalformed, "malformed JSON: the object is not closed; it must be whole in one record or line")
	default:
		r = reject(ReasonMalformed, "malformed JSON at byte %d: %s", s.failedAt+1, quote(withoutPrefix(data)[s.failedAt:]))
	}
	return r.about(data)
}

func quote(text []byte) string { return `"` + printable(text, maxNameBytes) + `"` }

// printable returns about limit bytes of text, with whatever could upset a
// terminal or a log written as an escape.
func printable(text []byte, limit int) string {
	var out []byte
	for len(text) > 0 {
		if len(out) >= limit {
			return string(out) + ellipsis
		}
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError || !unicode.IsPrint(r) {
			escaped := strconv.Quote(string(text[:size]))
			out = append(out, escaped[1:len(escaped)-1]...)
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return string(out)
}
