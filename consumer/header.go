package consumer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// usualNames holds, for each field, ranks of column names as plainName gives
// them. The first rank with a match wins; two matches in it are ambiguous.
type usualNames [fieldCount][]string

const (
	itemIDNames = "movieid productid articleid clickarticleid songid trackid videoid bookid contentid courseid newsid " +
		"postid gameid animeid businessid recipeid filmid objectid"
	itemCodeNames = "sku asin isbn stockcode parentasin"
)

var logNames = usualNames{
	fieldUser: {
		"user userid",
		"uid customerid visitorid memberid reviewerid personid profileid",
		"customer visitor member username accountid clientid",
		"sessionid session usersession",
		"anonymousid",
	},
	fieldItem:  {"item itemid", itemIDNames, itemCodeNames, "iid movie product article song track video book course film", "artistid"},
	fieldType:  {"eventtype", "type", "event action eventname actiontype behavior behaviortype interaction interactiontype"},
	fieldValue: {"rating", "value", "ratings stars score overall eventvalue ratingvalue bookrating userrating"},
	fieldTime: {
		"timestamp",
		"time",
		"eventtime eventtimestamp ts datetime unixtime unixtimestamp timestampms timems clicktimestamp unixreviewtime occurredat ratedat",
		"createdat created",
		"date eventdate invoicedate",
	},
	fieldEventID:   {"eventid"},
	fieldTitle:     {"title"},
	fieldTags:      {"tags"},
	fieldFeatures:  {"features"},
	fieldAvailable: {"available"},
	fieldPublished: {"published"},
}

var catalogNames = usualNames{
	fieldItem:      {"itemid", "item", itemIDNames, "id", itemCodeNames},
	fieldTitle:     {"title", "name itemname productname movietitle booktitle headline"},
	fieldTags:      {"tags tag", "genres genre", "categories category", "keywords labels topics", "categoryid"},
	fieldFeatures:  {"features embedding vector"},
	fieldAvailable: {"available availability isavailable", "instock"},
	fieldPublished: {"published publishedat publicationtime publicationdate publishdate publisheddate publishtime pubdate", "releasedate released", "createdat"},
}

// featureName matches the columns of a vector, such as f0 and feature_12.
var featureName = regexp.MustCompile(`^(f|feat|features?|emb|embedding|dim)\d+$`)

// annotation matches a type or unit after a name, as in "user_id:token" and "Time (UTC)".
var annotation = regexp.MustCompile(`:(token|float)(_seq)?$|\b\s*[(\[].*[)\]]$`)

// plainName drops letter case, punctuation and annotations.
func plainName(name string) string {
	name = annotation.ReplaceAllString(name, "")
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// header is the names of a table's columns.
type header struct{ names, plain []string }

func newHeader(names []string) header {
	h := header{names: names}
	for _, name := range names {
		h.plain = append(h.plain, plainName(name))
	}
	return h
}

func (h header) matching(match func(plain string) bool) (columns []int) {
	for i, plain := range h.plain {
		if match(plain) {
			columns = append(columns, i)
		}
	}
	return columns
}

func (h header) usual(ranks []string) []int {
	for _, rank := range ranks {
		names := strings.Fields(rank)
		if columns := h.matching(func(plain string) bool { return slices.Contains(names, plain) }); columns != nil {
			return columns
		}
	}
	return nil
}

// named finds the columns of --field: by exact name, by plain name or by number from 1.
func (h header) named(paths []string) (columns []int) {
	for _, path := range paths {
		column := slices.Index(h.names, path)
		if plain := plainName(path); column < 0 && plain != "" {
			column = slices.Index(h.plain, plain)
		}
		if n, err := strconv.Atoi(path); column < 0 && err == nil && n <= len(h.names) {
			column = n - 1
		}
		if column >= 0 {
			columns = append(columns, column)
		}
	}
	return columns
}

func (h header) String() string {
	return printable([]byte(strings.Join(h.names, ", ")), maxExcerptBytes)
}

func (d *Decoder) usualNames() *usualNames {
	if d.catalog {
		return &catalogNames
	}
	return &logNames
}

// KnownColumns counts the fields that a row would name if it were a header.
func (d *Decoder) KnownColumns(row []string) (known int) {
	h := newHeader(row)
	for f, ranks := range d.usualNames() {
		names := slices.DeleteFunc(slices.Clone(d.paths[f]), isDigits)
		if h.usual(ranks) != nil || h.named(names) != nil {
			known++
		}
	}
	return known
}

// Suggest returns the --field flags that would read what a JSON record holds under
// a usual name, such as "timestamp", while it lacks the field itself. It is slow.
func (d *Decoder) Suggest(data []byte) (flags []string) {
	var members map[string]json.RawMessage
	if d.catalog || json.Unmarshal(data, &members) != nil {
		return nil
	}
	h := newHeader(slices.Sorted(maps.Keys(members)))
	for f := range fieldTitle {
		if keys := h.usual(logNames[f]); keys != nil && d.paths[f] == nil && members[f.String()] == nil {
			flags = append(flags, flagWith("--field", f.String()+"="+printable([]byte(h.names[keys[0]]), maxNameBytes)))
		}
	}
	return flags
}

// locate finds each field's columns: first those of --field, then the usual names among the rest.
func (d *Decoder) locate(h header) (found sources, err error) {
	for f := range fieldCount {
		found[f] = h.named(d.paths[f])
		// One set of options serves both logs and the catalogue.
		required := (f >= fieldTitle) == d.catalog
		if found[f] == nil && d.paths[f] != nil && required {
			return found, fmt.Errorf("--field %s=%s names no column; the columns are %s", f, strings.Join(d.paths[f], ","), h)
		}
	}
	rest := header{h.names, slices.Clone(h.plain)}
	for _, column := range slices.Concat(found[:]...) {
		rest.plain[column] = ""
	}
	for f := range fieldCount {
		if found[f] != nil {
			continue
		}
		found[f] = rest.usual(d.usualNames()[f])
		if columns := found[f]; len(columns) > 1 {
			first, second := quote([]byte(h.names[columns[0]])), quote([]byte(h.names[columns[1]]))
			return found, fmt.Errorf("columns %s and %s could both be the %s; choose with --field %[3]s=NAME", first, second, f)
		}
	}
	if found[fieldFeatures] == nil && d.catalog {
		found[fieldFeatures] = rest.matching(featureName.MatchString)
		slices.SortStableFunc(found[fieldFeatures], func(a, b int) int { // f2 before f10
			return cmp.Or(len(h.plain[a])-len(h.plain[b]), strings.Compare(h.plain[a], h.plain[b]))
		})
	}
	return found, nil
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
