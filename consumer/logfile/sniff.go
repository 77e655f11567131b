package logfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"example.com/freshet/consumer"
)

const (
	sampleLines = 200
	// maxTitleRows is how far down a header is looked for.
	maxTitleRows = 20
)

var (
	jsonObject = regexp.MustCompile(`^\s*\{\s*(["'}]|$)`)
	jsonArray  = regexp.MustCompile(`^\s*\[\s*(\{|\]\s*$|$)`)
	numeric    = regexp.MustCompile(`^[-+]?\d[\d.,:/ TZ+-]*$`) // a number or a date
)

// separators are in the order of preference, when the rows suit several equally.
var separators = []struct{ text, format string }{
	{"::", `"::"-separated`}, {"\t", "tab-separated"}, {";", "semicolon-separated"},
	{",", "comma-separated"}, {"|", "bar-separated"}, {" ", "space-separated"},
}

// foreignFormats are known by their first bytes.
var foreignFormats = []struct {
	magic *regexp.Regexp
	name  string
}{
	{regexp.MustCompile(`^PAR1\x15`), "a Parquet file"},
	{regexp.MustCompile(`^PK\x03\x04`), "a zip archive or an Excel workbook"},
	{regexp.MustCompile(`^Obj\x01`), "an Avro file"},
	{regexp.MustCompile(`^BZh\d1AY`), "compressed with bzip2"},
	{regexp.MustCompile(`^.7zXZ\x00`), "compressed with xz"},
	{regexp.MustCompile(`\x00`), "binary, or UTF-16 without a byte-order mark"},
}

// format is what the first lines of a file show it to be.
type format struct {
	empty bool
	table *table // nil for JSON Lines
	first []byte // the first line of JSON Lines
}

// sniff looks ahead in l, and leaves every line to be read.
func sniff(l *lines, decoder *consumer.Decoder) (format, error) {
	first, err := peekText(l)
	if errors.Is(err, io.EOF) {
		return format{empty: true}, nil
	}
	if err != nil || jsonObject.Match(first) { // decided at once, as a pipe may have no more yet
		return format{first: first}, err
	}
	for _, foreign := range foreignFormats {
		if foreign.magic.Match(first) {
			return format{}, fmt.Errorf("this is %s; save it as CSV or JSON Lines in UTF-8, plain or with gzip or zstd", foreign.name)
		}
	}
	if jsonArray.Match(first) {
		return format{}, errors.New("this is one JSON array, not an object on each line; convert it with jq -c '.[]'")
	}
	texts, objects := 1, 0
	for size, counted := len(first), len(l.peeked); texts < sampleLines && size <= consumer.MaxRecordBytes; texts++ {
		line, err := peekText(l)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return format{}, err
		}
		for _, peeked := range l.peeked[counted:] {
			size += len(peeked) + 1
		}
		if counted = len(l.peeked); jsonObject.Match(line) {
			objects++
		}
	}
	if 2*objects >= texts { // JSON Lines that start with a bad one
		return format{}, nil
	}
	t, err := bestTable(l.peeked, decoder)
	return format{table: t}, err
}

// peekText looks ahead to the next line that is not blank.
func peekText(l *lines) ([]byte, error) {
	for blank := 0; blank <= consumer.MaxRecordBytes; {
		line, err := l.peek()
		if err != nil || len(trimBlanks(line)) > 0 {
			return line, err
		}
		blank += len(line) + 1
	}
	return nil, fmt.Errorf("more than %d bytes of blank lines near the start; remove them", consumer.MaxRecordBytes)
}

// table is one reading of a file's first lines.
type table struct {
	separator, format string
	rows              [][]string // blank ones left out
	starts, ends      []int64    // the lines of each row
	header            int        // an index of rows, or -1
	known             int        // fields that the header names
	width, regular    int        // the commonest number of cells above one, and how many rows have it
}

// bestTable picks the separator that reveals the best header or, failing that,
// the most regular rows.
func bestTable(sample [][]byte, decoder *consumer.Decoder) (*table, error) {
	var best *table
	for _, separator := range separators {
		t := &table{separator: separator.text, format: separator.format, header: -1}
		if t.cut(sample); t.width == 0 {
			continue
		}
		if t.findHeader(decoder); t.cutsOtherSeparators() {
			continue
		}
		if best == nil || slices.Compare([]int{t.known, t.regular, t.width}, []int{best.known, best.regular, best.width}) > 0 {
			best = t
		}
	}
	if best != nil {
		return best, nil
	}
	// A list of ids has no separator, and is a table only if it has a header.
	list := &table{separator: ",", format: "comma-separated"}
	if list.cut(sample); len(list.rows) > 0 && decoder.KnownColumns(list.rows[0]) > 0 {
		return list, nil
	}
	if tooLong := slices.IndexFunc(sample, func(line []byte) bool { return len(line) > consumer.MaxRecordBytes }); tooLong >= 0 {
		return nil, consumer.TooLarge(sample[tooLong])
	}
	return nil, errors.New(`neither JSON Lines nor a table; columns must be separated by a comma, semicolon, tab, space, "|" or "::"`)
}

func (t *table) cut(sample [][]byte) {
	source := &lines{peeked: sample}
	s := newSplitter(t.separator, source)
	widths := map[int]int{}
	for line, err := source.next(); err == nil; line, err = source.next() {
		start := source.number
		if len(line) > consumer.MaxRecordBytes {
			continue
		}
		cells, err := s.split(line)
		if err != nil || isBlank(cells) {
			continue
		}
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = string(cell)
		}
		t.rows, t.starts, t.ends = append(t.rows, row), append(t.starts, start), append(t.ends, source.number)
		if widths[len(row)]++; len(row) > 1 && widths[len(row)] >= t.regular {
			t.width, t.regular = len(row), widths[len(row)]
		}
	}
}

// cutsOtherSeparators reports whether the spaces only pad another separator, as in "ada, dune".
func (t *table) cutsOtherSeparators() bool {
	row := t.rows[len(t.rows)/2]
	if t.header >= 0 {
		row = t.rows[t.header]
	}
	return t.separator == " " && strings.ContainsAny(row[0], ",;|\t")
}

// findHeader picks the row near the top that names most fields.
func (t *table) findHeader(decoder *consumer.Decoder) {
	widest := 0 // of the rows above
	for i, row := range t.rows[:min(len(t.rows), maxTitleRows)] {
		isData := slices.ContainsFunc(row, numeric.MatchString)
		// A title may hold the right words, but no row like it follows.
		if len(row) > 1 && (i+1 == len(t.rows) || len(row) == t.width && t.regular > 1 || len(t.rows[i+1]) > 1) {
			known := decoder.KnownColumns(row)
			if known > t.known && (known > 1 || !isData && filled(row) > widest) {
				t.header, t.known = i, known
			}
		}
		if isData && filled(row) >= max(3, t.width-1) {
			break
		}
		widest = max(widest, filled(row))
	}
}

// parts returns the header, if any, the rows of data, the number of lines above
// the table and the number of lines above its data.
func (t *table) parts() (header []string, data [][]string, titleLines, aboveData int64) {
	first := t.header
	if first < 0 {
		first = max(0, slices.IndexFunc(t.rows, func(row []string) bool { return !isTitle(row) }))
	}
	if first > 0 {
		titleLines = t.starts[first] - 1
	}
	if t.header < 0 && !standsOut(t.rows[first], t.rows[first+1:]) {
		return nil, t.rows[first:], titleLines, titleLines
	}
	return t.rows[first], t.rows[first+1:], titleLines, t.ends[first]
}

// isTitle reports whether a row is a comment, or words in the first cell alone.
func isTitle(row []string) bool {
	return row[0] == "#" || strings.HasPrefix(row[0], "# ") || row[0] != "" && filled(row) == 1 && !numeric.MatchString(row[0])
}

// standsOut reports whether a row is words above a column of numbers: a header, if with unknown names.
func standsOut(row []string, below [][]string) bool {
	if len(below) == 0 || slices.ContainsFunc(row, numeric.MatchString) {
		return false
	}
	for i, name := range row {
		isText := func(other []string) bool { return i >= len(other) || !numeric.MatchString(other[i]) }
		if name != "" && !slices.ContainsFunc(below, isText) {
			return true
		}
	}
	return false
}

func filled(row []string) (n int) {
	for _, cell := range row {
		if cell != "" {
			n++
		}
	}
	return n
}

func isBlank(cells [][]byte) bool {
	for _, cell := range cells {
		if len(cell) > 0 {
			return false
		}
	}
	return true
}
