package consumer

import (
	"fmt"
	"math"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// Options say how records are read. Each is held as it is typed after its flag,
// and one entry of a list may hold several, separated by commas. The zero value
// reads the standard form.
type Options struct {
	// Weights (--weight NAME=W) add types or change their weights. 0 ignores a type.
	Weights []string
	// Renames (--rename-type OLD=NEW) read one type as another.
	Renames []string
	// DefaultTypes (--default-type [SOURCE=]TYPE) give a type to the events that
	// have none, in one topic or file or in all.
	DefaultTypes []string
	// Exclude (--exclude) names the types that take an item off its user's list:
	// "all", "none" or a list. Empty means all.
	Exclude []string
	// Fields (--field NAME=PATH[,PATH...]) say where a field is found: dotted
	// paths in JSON, names or numbers of columns. The first that is not empty counts.
	Fields []string
	// RatingScale (--rating-scale LO,HI) rejects ratings outside it.
	RatingScale string
	// TimeFormat (--time-format) is a strftime pattern, a Go layout, or one of
	// unix, unix-ms, unix-us, unix-ns and excel.
	TimeFormat string
}

// DefaultOptions reads the standard form, with every type taking its item off the list.
func DefaultOptions() Options {
	return Options{Exclude: []string{"all"}}
}

// Validate reports the first option that is wrong, by the name of its flag.
func (o Options) Validate() error {
	_, err := NewDecoder(o, "")
	return err
}

// entries flattens a list whose elements may themselves be lists.
func entries(list []string) []string {
	var all []string
	for entry := range strings.SplitSeq(strings.Join(list, ","), ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			all = append(all, entry)
		}
	}
	return all
}

// pair splits NAME=VALUE. It is not ok when either side is missing.
func pair(entry string) (name, value string, ok bool) {
	name, value, _ = strings.Cut(entry, "=")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	return name, value, name != "" && value != ""
}

// scale is the range of ratings that are accepted.
type scale struct{ low, high float32 }

func parseScale(text string) (scale, error) {
	if text == "" {
		return scale{-MaxRating, MaxRating}, nil
	}
	lowText, highText, _ := strings.Cut(text, ",")
	low, lowOK := boundedNumber(lowText, MaxRating)
	high, highOK := boundedNumber(highText, MaxRating)
	if !lowOK || !highOK || low >= high {
		return scale{}, fmt.Errorf("--rating-scale %q: want the lowest and the highest rating, such as 1,5", text)
	}
	return scale{low, high}, nil
}

func boundedNumber(text string, limit float64) (float32, bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 32)
	return float32(number), err == nil && math.Abs(number) <= limit
}

// namesSource reports whether a pattern picks a topic or file: by its whole
// name, its base name or that without extensions, with * as a wildcard.
func namesSource(pattern, source string) bool {
	base := filepath.Base(source)
	stem, _, _ := strings.Cut(base, ".")
	for _, name := range []string{source, base, stem} {
		if matched, _ := path.Match(pattern, name); matched || pattern == name {
			return true
		}
	}
	return false
}
