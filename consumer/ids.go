package consumer

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

// id reads a user or an item. It is empty when the record has none.
func (d *Decoder) id(r *record, f field, style *style) (string, *Rejection) {
	text, s := r.get(f)
	switch {
	case s == absent || isNull(text, s):
		return "", nil
	case s > number:
		return "", wrongShape(ReasonBadID, f, s)
	case len(text) > MaxIDBytes:
		return "", reject(ReasonBadID, "%s is %d bytes long; the limit is %d", f, len(text), MaxIDBytes)
	}
	if skipDigits(text, 0) == len(text) {
		return d.ids.keep(text), nil
	}
	if !utf8.Valid(text) {
		return "", notUTF8(ReasonBadID, f, text)
	}
	// As numbers, 196.0 and 1.96e2 are 196. As text they are ids of their own.
	isNumber := s == number || style.floatIDs[f]
	if isNumber || s == cell && at(text, 1) == '.' && bytes.Contains(text, []byte("E+")) {
		plain, zeros, ok := plainDecimal(d.scratch[:0], text)
		if ok && zeros > 0 && len(plain) >= spreadsheetDigits {
			return "", roundedAway(ReasonBadID, f, text)
		}
		if ok && isNumber {
			d.scratch, text = plain, plain
		}
	}
	return d.ids.keep(text), nil
}

// hashedPrefix marks an event id that is already a hash. An event that Freshet
// sends on is thus still a repeat of the same event straight from its producer.
const hashedPrefix = "xxh3:"

func hashEventID(text []byte, s shape) uint64 {
	if isNull(text, s) {
		return 0
	}
	if digits, ok := bytes.CutPrefix(text, []byte(hashedPrefix)); ok && len(digits) == 16 {
		if hash, err := strconv.ParseUint(string(digits), 16, 64); err == nil {
			return hash
		}
	}
	return max(xxh3.Hash(text), 1)
}
