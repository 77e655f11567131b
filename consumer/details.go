package consumer

import (
	"bytes"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/freshet/online"
)

// details reads the catalogue fields that an item event carries.
func (d *Decoder) details(r *record, style *style) (*online.Details, *Rejection) {
	var details online.Details
	var rejection *Rejection
	if details.Title, rejection = titleOf(r); rejection != nil {
		return nil, rejection
	}
	if id, s := r.get(fieldItem); s == cell && details.Title == nil && strings.EqualFold(string(id), "total") {
		return nil, reject(ReasonBadRow, "this is a row of totals, not an item; remove it")
	}
	if details.Tags, rejection = tagsOf(r); rejection != nil {
		return nil, rejection
	}
	if details.Features, rejection = featuresOf(r, style); rejection != nil {
		return nil, rejection
	}
	if details.Available, rejection = availabilityOf(r); rejection != nil {
		return nil, rejection
	}
	details.Published, rejection = d.publicationOf(r)
	return &details, rejection
}

// detail is like get, but finds nothing in a database's null.
func (r *record) detail(f field) ([]byte, shape) {
	if text, s := r.get(f); !isNull(text, s) {
		return text, s
	}
	return nil, absent
}

func titleOf(r *record) (*string, *Rejection) {
	text, s := r.detail(fieldTitle)
	if s == absent && !r.carries(fieldTitle) {
		return nil, nil
	}
	return new(string(text)), checkText(text, s, fieldTitle, MaxTitleBytes)
}

func checkText(text []byte, s shape, f field, limit int) *Rejection {
	switch {
	case s > number:
		return wrongShape(ReasonBadItem, f, s)
	case len(text) > limit:
		return reject(ReasonBadItem, "%s %s is %d bytes long; the limit is %d", f, quote(text), len(text), limit)
	case !utf8.Valid(text):
		return notUTF8(ReasonBadItem, f, text)
	}
	return nil
}

// list splits a value into its elements, stopping once it has more than limit.
// It takes a JSON array, or text split at the first of the separators that it
// holds. The text may be a list as Python or PostgreSQL print one.
func list(text []byte, s shape, separators string, limit int) (texts [][]byte, shapes []shape) {
	switch s {
	case array:
		return elements(text, limit)
	case cell, quoted:
	default:
		return [][]byte{text}, []shape{s}
	}
	padding := " \t\r\n"
	if last := len(text) - 1; last > 0 && (text[0] == '[' && text[last] == ']' || text[0] == '{' && text[last] == '}') {
		var check scanner
		if text[0] == '[' && check.value(text, 0, nil, 1) == len(text) {
			return elements(text, limit)
		}
		text, padding, separators = text[1:last], padding+`'"`, ","+separators
	}
	separator := separators[:1]
	for i := range separators {
		if bytes.IndexByte(text, separators[i]) >= 0 {
			separator = separators[i : i+1]
			break
		}
	}
	for part := range bytes.SplitSeq(text, []byte(separator)) {
		if part = bytes.Trim(part, padding); len(part) > 0 && len(texts) <= limit {
			texts, shapes = append(texts, part), append(shapes, cell)
		}
	}
	return texts, shapes
}

func tagsOf(r *record) ([]string, *Rejection) {
	text, s := r.detail(fieldTags)
	if s == absent && !r.carries(fieldTags) {
		return nil, nil
	}
	texts, shapes := list(text, s, "|;,", MaxTags)
	if len(texts) > MaxTags {
		return nil, reject(ReasonBadItem, "more than the limit of %d tags", MaxTags)
	}
	tags := []string{}
	for i, text := range texts {
		if rejection := checkText(text, shapes[i], fieldTags, MaxIDBytes); rejection != nil {
			return nil, rejection
		}
		// The last is how MovieLens writes an empty list.
		if tag := string(text); shapes[i] != absent && tag != "" && !slices.Contains(tags, tag) && tag != "(no genres listed)" {
			tags = append(tags, tag)
		}
	}
	return tags, nil
}

// featuresOf joins all the field's sources, since a table has a column for each feature.
func featuresOf(r *record, style *style) ([]float32, *Rejection) {
	if _, s := r.detail(fieldFeatures); s == absent {
		return nil, nil
	}
	slots := r.sources[fieldFeatures]
	features := []float32{}
	for _, slot := range slots {
		texts, s := r.texts[slot:slot+1], r.shapes[slot]
		if s == absent || len(texts[0]) == 0 {
			return nil, reject(ReasonBadItem, "feature %d is missing; give all of an item's features or none", len(features)+1)
		}
		if len(slots) == 1 || s == array {
			texts, _ = list(texts[0], s, "|;, ", MaxFeatures)
		}
		if len(features)+len(texts) > MaxFeatures {
			return nil, reject(ReasonBadItem, "more than the limit of %d features", MaxFeatures)
		}
		for _, text := range texts {
			feature, rejection := parseNumber(text, fieldFeatures, style)
			if rejection != nil {
				return nil, rejection
			}
			features = append(features, feature)
		}
	}
	return features, nil
}

var availabilityWords = map[string]bool{
	"true": true, "t": true, "yes": true, "y": true, "1": true, "1.0": true, "available": true, "in stock": true,
	"false": false, "f": false, "no": false, "n": false, "0": false, "0.0": false, "unavailable": false, "out of stock": false,
}

func availabilityOf(r *record) (*bool, *Rejection) {
	text, s := r.detail(fieldAvailable)
	if s == absent {
		return nil, nil
	}
	available, ok := availabilityWords[strings.ReplaceAll(strings.ToLower(string(bytes.TrimSpace(text))), "_", " ")]
	if !ok {
		return nil, reject(ReasonBadItem, "available %s is not true or false, yes or no, 1 or 0", quote(text))
	}
	return &available, nil
}

func (d *Decoder) publicationOf(r *record) (*int64, *Rejection) {
	text, s := r.detail(fieldPublished)
	if s == absent {
		return nil, nil
	}
	switch whole, n := leadingInteger(text); {
	case n == 4 && len(text) == 4 && whole > 0 && whole < 2200:
		return new(time.Date(int(whole), 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()), nil
	case n > 4 && n < 9 && d.times.name == "":
		return nil, reject(ReasonBadTime, "published %s is ambiguous; give --time-format excel, %%Y%%m%%d or unix", quote(text))
	}
	millis, rejection := d.parseTime(text, s, fieldPublished, &d.times)
	return &millis, rejection
}
