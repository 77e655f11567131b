package config

import (
	"errors"
	"strconv"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// Duration is a flag's value that takes days and weeks too.
type Duration time.Duration

// Set reads text such as 500ms, 36h or 90d.
func (d *Duration) Set(text string) error {
	value, err := str2duration.ParseDuration(text)
	if err != nil {
		return errors.New("use a number and a unit, such as 500ms, 10s, 36h or 90d")
	}
	*d = Duration(value)
	return nil
}

func (d *Duration) String() string {
	if *d == 0 {
		return "0"
	}
	return str2duration.String(time.Duration(*d))
}

// Type names the value in --help.
func (d *Duration) Type() string { return "DURATION" }

// Time is a flag's value that is a moment, or the zero time when it is not given.
type Time struct{ time.Time }

// Set reads an RFC 3339 time, a date (UTC), or a duration before now.
func (t *Time) Set(text string) (err error) {
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if t.Time, err = time.Parse(layout, text); err == nil {
			return nil
		}
	}
	var ago Duration
	if ago.Set(text) != nil || ago < 0 {
		return errors.New("use a time such as 2027-01-02T10:00:00Z, a date such as 2027-01-02, or how long ago, such as 7d")
	}
	t.Time = time.Now().Add(-time.Duration(ago))
	return nil
}

func (t *Time) String() string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}

// Type names the value in --help.
func (t *Time) Type() string { return "TIME" }

// epochs is a number of passes, where 0 is written auto.
type epochs int

func (e *epochs) Set(text string) error {
	if text == "auto" {
		text = "0"
	}
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return errors.New("use auto or a number of passes")
	}
	*e = epochs(n)
	return nil
}

func (e *epochs) String() string {
	if *e == 0 {
		return "auto"
	}
	return strconv.Itoa(int(*e))
}

func (e *epochs) Type() string { return "N" }
