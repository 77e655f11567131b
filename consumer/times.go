package consumer

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"example.com/freshet/online"
)

// timeFormat is --time-format. The standard forms are still read beside it.
type timeFormat struct {
	name  string
	unit  time.Duration // of Unix times; 0 tells it from their size
	parse func(string) (time.Time, error)
}

var unixUnits = map[string]time.Duration{
	"": 0, "unix": time.Second, "%s": time.Second,
	"unix-ms": time.Millisecond, "unix-us": time.Microsecond, "unix-ns": time.Nanosecond,
}

func parseTimeFormat(name string) (timeFormat, error) {
	format := timeFormat{name: name}
	unit, isUnix := unixUnits[name]
	switch {
	case isUnix:
		format.unit = unit
	case name == "excel":
		format.parse = parseSerialDate
	case strings.Contains(name, "%"):
		if _, err := strftime.Parse(name, strftime.Format(name, time.Unix(1e9, 0).UTC())); err != nil {
			return format, fmt.Errorf("--time-format %q: %w", name, err)
		}
		format.parse = func(text string) (time.Time, error) { return strftime.Parse(name, text) }
	case strings.Contains(name, "06"):
		format.parse = func(text string) (time.Time, error) { return time.ParseInLocation(name, text, time.UTC) }
	default:
		return format, fmt.Errorf("--time-format %q: want a pattern such as '%%d-%%m-%%Y %%H:%%M', a Go layout, "+
			"or one of unix, unix-ms, unix-us, unix-ns and excel", name)
	}
	return format, nil
}

// parseSerialDate reads a spreadsheet's count of days.
func parseSerialDate(text string) (time.Time, error) {
	const unixEpochDay, millisPerDay = 25569, 86_400_000
	days, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err == nil && (math.IsNaN(days) || math.Abs(days) > 1e6) {
		err = strconv.ErrRange
	}
	return time.UnixMilli(int64(math.Round((days - unixEpochDay) * millisPerDay))).UTC(), err
}

func (d *Decoder) eventTime(text []byte, s shape, style *style) (int64, *Rejection) {
	if isNull(text, s) {
		return 0, nil
	}
	format := &d.times
	if style.times != nil {
		format = style.times
	}
	millis, rejection := d.parseTime(text, s, fieldTime, format)
	if rejection == nil && millis < 0 {
		return 0, reject(ReasonBadTime, "time %s is before 1970", quote(text))
	}
	return millis, rejection
}

// parseTime returns Unix milliseconds, no later than online.MaxTime.
func (d *Decoder) parseTime(text []byte, s shape, f field, format *timeFormat) (int64, *Rejection) {
	millis, ok := format.read(text, &d.minute)
	if !ok {
		// Spaces and exponents are rare enough to be dealt with only now.
		tidy := bytes.TrimSpace(text)
		if plain, zeros, isNumber := plainDecimal(d.scratch[:0], tidy); isNumber {
			if s == cell && len(plain) >= spreadsheetDigits && len(plain)-zeros == 6 {
				return 0, roundedAway(ReasonBadTime, f, text)
			}
			d.scratch, tidy = plain, plain
		}
		millis, ok = format.read(tidy, &d.minute)
	}
	switch {
	case !ok && format.name != "":
		return 0, reject(ReasonBadTime, "%s %s does not match --time-format %q, RFC 3339 or Unix time", f, quote(text), format.name)
	case !ok:
		return 0, reject(ReasonBadTime, "%s %s is not RFC 3339 (2027-01-29T07:01:00Z), an ISO date (2027-01-29 07:01) or Unix "+
			"seconds, milliseconds, microseconds or nanoseconds; for other forms give --time-format, such as '%%d-%%m-%%Y %%H:%%M'", f, quote(text))
	case millis > online.MaxTime:
		return 0, reject(ReasonBadTime, "%s %s is after the year 2199; if it is not Unix time, give --time-format", f, quote(text))
	}
	return millis, nil
}

func (f *timeFormat) read(text []byte, last *minute) (int64, bool) {
	if f.parse != nil {
		if t, err := f.parse(string(text)); err == nil {
			// Go reads a zone abbreviation that it does not know as UTC.
			zone, offset := t.Zone()
			return t.UnixMilli(), offset != 0 || zone == "" || zone == "UTC" || zone == "GMT"
		}
		// A short number is more likely a misspelt date than a moment of 1970.
		if n := skipDigits(text, 0); n < 9 && at(text, 4) != '-' {
			return 0, false
		}
	}
	return readStandardTime(text, f.unit, last)
}

// firstMillis is the smallest number that is read as milliseconds, not seconds: March 1973.
const firstMillis = 100_000_000_000

// readStandardTime reads an ISO date or Unix time.
func readStandardTime(text []byte, unit time.Duration, last *minute) (int64, bool) {
	if c := at(text, 4); c == '-' || c == '/' {
		return parseISO(text, last)
	}
	whole, n := leadingInteger(text)
	var millis uint64
	if n == 0 {
		return 0, false
	}
	if n < len(text) {
		var end int
		if millis, end = fractionMillis(text, n); end != len(text) {
			return 0, false
		}
	}
	switch {
	case unit == time.Second, unit == 0 && whole < firstMillis:
		whole = min(whole, firstMillis)*1000 + millis
	case unit == time.Millisecond, unit == 0 && whole < firstMillis*1e3:
	case unit == time.Microsecond, unit == 0 && whole < firstMillis*1e6:
		whole /= 1e3
	default:
		whole /= 1e6
	}
	return int64(min(whole, math.MaxInt64)), true
}

// fractionMillis reads the fraction of a second at text[i], if there is one.
func fractionMillis(text []byte, i int) (millis uint64, end int) {
	if c := at(text, i); c != '.' && c != ',' {
		return 0, i
	}
	if end = skipDigits(text, i+1); end == i+1 {
		return 0, i
	}
	millis, places := leadingInteger(text[i+1 : min(end, i+4)])
	for ; places < 3; places++ {
		millis *= 10
	}
	return millis, end
}

// dateText is a date being read from left to right. It covers in one pass what
// would take a dozen layouts of time.Parse, each failure of which allocates.
type dateText struct {
	text []byte
	next int
	bad  bool
}

// number reads one to width digits that must lie between low and high.
func (t *dateText) number(width, low, high int) int {
	value, start := 0, t.next
	for ; t.next < start+width && at(t.text, t.next)-'0' <= 9; t.next++ {
		value = value*10 + int(t.text[t.next]-'0')
	}
	if t.next == start || value < low || value > high {
		t.bad = true
	}
	return value
}

func (t *dateText) skip(c byte) bool {
	if at(t.text, t.next) != c {
		return false
	}
	t.next++
	return true
}

func (t *dateText) expect(c byte) {
	if !t.skip(c) {
		t.bad = true
	}
}

// zone reads what follows the clock, as minutes east of UTC.
func (t *dateText) zone() int {
	t.skip(' ')
	sign := 1
	switch rest := t.text[t.next:]; {
	case len(rest) == 0, string(rest) == "Z", string(rest) == "z", string(rest) == "UTC", string(rest) == "GMT":
		t.next = len(t.text)
		return 0
	case t.skip('-'):
		sign = -1
	default:
		t.expect('+')
	}
	minutes := 60 * t.number(2, 0, 23)
	if t.skip(':') || t.next < len(t.text) {
		minutes += t.number(2, 0, 59)
	}
	return sign * minutes
}

// toMinute reads a date that starts with its year, and the hour and minute if a clock follows.
func (t *dateText) toMinute() (unixMilli int64, hasClock bool) {
	year := t.number(4, 1, 9999)
	t.expect(t.text[4])
	month := t.number(2, 1, 12)
	t.expect(t.text[4])
	day := t.number(2, 1, 31)
	var minutes int
	if hasClock = t.skip('T') || t.skip(' ') || t.skip('t'); hasClock {
		minutes = 60 * t.number(2, 0, 23)
		t.expect(':')
		minutes += t.number(2, 0, 59)
	}
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	t.bad = t.bad || day > 28 && midnight.Day() != day
	return midnight.UnixMilli() + int64(minutes)*60_000, hasClock
}

// minute is the start of the latest ISO date, which the next one mostly repeats.
type minute struct {
	text      [len("2006-01-02T15:04")]byte
	unixMilli int64
}

// parseISO reads a date that starts with its year, with an optional clock and zone.
func parseISO(text []byte, last *minute) (int64, bool) {
	const width = len(last.text)
	t, millis, hasClock := dateText{text: text, next: width}, last.unixMilli, true
	if at(text, width) != ':' || [width]byte(text) != last.text {
		t.next = 0
		if millis, hasClock = t.toMinute(); hasClock && !t.bad && t.next == width {
			*last = minute{[width]byte(text), millis}
		}
	}
	if hasClock {
		if t.skip(':') {
			seconds := t.number(2, 0, 60)
			fraction, end := fractionMillis(text, t.next)
			millis, t.next = millis+int64(seconds)*1000+int64(fraction), end
		}
		millis -= int64(t.zone()) * 60_000
	}
	return millis, !t.bad && t.next == len(text)
}
