package consumer

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"time"

	"example.com/freshet/online"
)

// AppendJSON appends e in the standard form, without a line end. A Decoder with
// the same types reads it back as the same event, whatever its --field,
// --time-format and --default-type. Weights are not written: they belong to the reader.
func AppendJSON(dst []byte, e *online.Event) []byte {
	dst = appendString(append(dst, `{"type":`...), typeName(e))
	if e.User != "" {
		dst = appendString(append(dst, `,"user":`...), e.User)
	}
	if e.Item != "" {
		dst = appendString(append(dst, `,"item":`...), e.Item)
	}
	if e.Kind == online.Rating {
		dst = appendNumber(append(dst, `,"value":`...), e.Value)
	}
	if e.Time != 0 {
		dst = appendTime(append(dst, `,"time":`...), e.Time)
	}
	if e.ID != 0 {
		var hash [8]byte
		binary.BigEndian.PutUint64(hash[:], e.ID)
		dst = append(hex.AppendEncode(append(dst, `,"event_id":"`+hashedPrefix...), hash[:]), '"')
	}
	if e.Details != nil {
		dst = appendDetails(dst, e.Details)
	}
	return append(dst, '}')
}

func typeName(e *online.Event) string {
	switch e.Kind {
	case online.Rating:
		return "rating"
	case online.ItemUpdate:
		return "item"
	case online.Forget:
		return "forget"
	default:
		return cmp.Or(e.Type, "click")
	}
}

func appendDetails(dst []byte, d *online.Details) []byte {
	if d.Title != nil {
		dst = appendString(append(dst, `,"title":`...), *d.Title)
	}
	if d.Tags != nil {
		dst = appendArray(append(dst, `,"tags":`...), d.Tags, appendString)
	}
	if d.Features != nil {
		dst = appendArray(append(dst, `,"features":`...), d.Features, appendNumber)
	}
	if d.Available != nil {
		dst = strconv.AppendBool(append(dst, `,"available":`...), *d.Available)
	}
	if d.Published != nil {
		dst = appendTime(append(dst, `,"published":`...), *d.Published)
	}
	return dst
}

func appendArray[T any](dst []byte, values []T, appendValue func([]byte, T) []byte) []byte {
	dst = append(dst, '[')
	for i, value := range values {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendValue(dst, value)
	}
	return append(dst, ']')
}

func appendNumber(dst []byte, value float32) []byte {
	return strconv.AppendFloat(dst, float64(value), 'g', -1, 32)
}

// appendTime writes RFC 3339, the one form that means the same under every --time-format.
func appendTime(dst []byte, millis int64) []byte {
	return append(time.UnixMilli(millis).UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
}

func appendString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ':
			dst = hex.AppendEncode(append(dst, `\u00`...), []byte{c})
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
