package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/freshet/consumer"
)

// maxValues bounds a list, and the values of a repeated parameter.
const maxValues = 1000

// params reads a query, and keeps the first thing that is wrong with it. Ids go
// in the query because a path cannot hold every one: "..", for instance.
type params struct {
	values url.Values
	err    error
}

func parseParams(query string, known []string) *params {
	values, err := url.ParseQuery(query)
	p := &params{values: values}
	if err != nil {
		p.fail("%v; percent-encode each value", err)
	}
	for name, list := range values {
		switch {
		case !slices.Contains(known, name):
			p.fail("unknown parameter %.40q; this route takes %s", name, cmp.Or(strings.Join(known, ", "), "none"))
		case len(list) > maxValues:
			p.fail("%s is given %d times; the limit is %d", name, len(list), maxValues)
		case slices.ContainsFunc(list, func(v string) bool { return len(v) > consumer.MaxIDBytes || !utf8.ValidString(v) }):
			p.fail("%s must be UTF-8 of at most %d bytes", name, consumer.MaxIDBytes)
		}
	}
	return p
}

func (p *params) fail(format string, args ...any) {
	if p.err == nil {
		p.err = refuse(http.StatusBadRequest, format, args...)
	}
}

// list returns a repeated parameter's values, less the empty ones.
func (p *params) list(name string) []string {
	return slices.DeleteFunc(slices.Clone(p.values[name]), func(v string) bool { return v == "" })
}

func (p *params) optional(name string) string {
	if len(p.values[name]) > 1 {
		p.fail("give %s once", name)
	}
	return p.values.Get(name)
}

func (p *params) required(name string) string {
	value := p.optional(name)
	if value == "" {
		p.fail("%s is missing", name)
	}
	return value
}

func (p *params) number(name string, usual, least, most int) int {
	text := p.optional(name)
	if text == "" {
		return usual
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		p.fail("%s is %.40q; use a whole number from %d to %d", name, text, least, most)
	}
	return n
}

func (p *params) flag(name string) bool {
	on, err := strconv.ParseBool(cmp.Or(p.optional(name), "false"))
	if err != nil {
		p.fail("%s must be true or false", name)
	}
	return on
}
