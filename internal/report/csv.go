// Package report writes results to files that other tools read: CSV and charts.
package report

import (
	"strconv"
	"strings"
)

// Cell returns an id as a CSV cell. One that a spreadsheet would run as a formula
// gets an apostrophe in front; any other, a negative number too, stays as it is.
func Cell(id string) string {
	rest := strings.TrimLeft(id, " ")
	if rest == "" || !strings.ContainsAny(rest[:1], "=+-@\t\r\n") {
		return id
	}
	if _, err := strconv.ParseFloat(rest, 64); err == nil {
		return id
	}
	return "'" + id
}

func number(v float32) string { return strconv.FormatFloat(float64(v), 'g', -1, 32) }
