package logfile

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strings"

	"example.com/freshet/consumer"
)

// splitter cuts lines into cells. It cuts the plain ones itself, several times
// faster than encoding/csv, and hands that any row with real quoting.
type splitter struct {
	separator string
	width     int // of the table, or 0 while that is unknown
	cells     [][]byte
	padded    []byte

	quoted   *csv.Reader
	feed     lineFeed
	unquoted []byte
}

func newSplitter(separator string, source *lines) *splitter {
	s := &splitter{separator: separator, feed: lineFeed{source: source}}
	s.quoted = csv.NewReader(&s.feed)
	s.quoted.Comma = rune(separator[0])
	s.quoted.FieldsPerRecord = -1
	s.quoted.ReuseRecord = true
	s.quoted.TrimLeadingSpace = strings.TrimSpace(separator) != ""
	return s
}

// errQuoting is a fault in the quotes of one line. The lines after it can still be read.
var errQuoting = errors.New(`misplaced quote; put quotes around the whole value, and double those inside it ("a ""b""")`)

// split returns the cells of the row that starts with line, valid until the
// next call. It reads further lines if a quoted value runs over them.
func (s *splitter) split(line []byte) ([][]byte, error) {
	if len(s.separator) > 1 { // "::" files know no quoting
		s.cells = s.cells[:0]
		for cell := range bytes.SplitSeq(line, []byte(s.separator)) {
			s.cells = append(s.cells, trimBlanks(cell))
		}
		return s.cells, nil
	}
	if untidy := s.cut(line); untidy && !s.tidy() {
		if err := s.splitQuoted(line); err != nil {
			return nil, err
		}
	}
	if len(s.cells) != s.width && s.separator == " " { // spaces that align columns
		s.cells = slices.DeleteFunc(s.cells, func(cell []byte) bool { return len(cell) == 0 })
	}
	return s.cells, nil
}

// cut splits at every separator, and reports whether the cells hold a blank or a
// quote. It first marks the separators of 64 bytes in one mask, so that its
// branches do not depend on the lengths of the cells, which no processor can predict.
func (s *splitter) cut(line []byte) (untidy bool) {
	const (
		ones, lows, highs = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x8080808080808080
		gather            = 0x0002040810204081 // moves the high bit of each byte into the top byte
	)
	if cap(line)-len(line) < 8 { // whole words are read
		s.padded = slices.Grow(append(s.padded[:0], line...), 8)
		line = s.padded
	}
	pattern := uint64(s.separator[0]) * ones
	cells, start := s.cells[:0], 0
	for base := 0; base < len(line); base += 64 {
		size := min(len(line)-base, 64)
		var separators, blanks uint64
		for i := 0; i < size; i += 8 {
			word := binary.LittleEndian.Uint64(line[base+i : base+i+8])
			// Adding to the low seven bits carries into the high bit from a threshold up.
			differs := word ^ pattern
			separators |= (^(differs&lows + lows | differs) & highs * gather) >> 56 << (i & 63)
			blanks |= (^(word&lows + (0x7f-'"')*ones | word) & highs * gather) >> 56 << (i & 63)
		}
		inLine := ^uint64(0) >> ((64 - size) & 63)
		untidy = untidy || blanks&^separators&inLine != 0
		for separators &= inLine; separators != 0; separators &= separators - 1 {
			end := base + bits.TrailingZeros64(separators)
			cells = append(cells, line[start:end])
			start = end + 1
		}
	}
	cells = append(cells, line[start:])
	s.cells = cells
	return untidy
}

// tidy trims the cells and takes off simple quotes. It gives up at any others.
func (s *splitter) tidy() bool {
	for i, cell := range s.cells {
		if cell = trimBlanks(cell); len(cell) > 0 && cell[0] == '"' {
			if len(cell) == 1 || bytes.IndexByte(cell[1:], '"') != len(cell)-2 {
				return false
			}
			cell = cell[1 : len(cell)-1]
		}
		s.cells[i] = cell
	}
	return true
}

func trimBlanks(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	for len(text) > 0 && (text[len(text)-1] == ' ' || text[len(text)-1] == '\t') {
		text = text[:len(text)-1]
	}
	return text
}

func (s *splitter) splitQuoted(line []byte) error {
	s.feed.start(line)
	values, err := s.quoted.Read()
	var syntax *csv.ParseError
	switch {
	case errors.As(err, &syntax) && len(s.feed.starts) == 1:
		return errQuoting
	case errors.As(err, &syntax):
		// Where the next row starts is anyone's guess, so this cannot be skipped.
		return fmt.Errorf("a quote opened here is not properly closed by line %d", s.feed.source.number)
	case err != nil:
		return err
	}
	s.cells, s.unquoted = s.cells[:0], s.unquoted[:0]
	firstLine, _ := s.quoted.FieldPos(0)
	for i, value := range values {
		start := len(s.unquoted)
		s.unquoted = append(s.unquoted, value...)
		cell := s.unquoted[start:]
		if line, column := s.quoted.FieldPos(i); !s.feed.quoteAt(line-firstLine, column-1) {
			cell = trimBlanks(cell)
		}
		s.cells = append(s.cells, cell)
	}
	return nil
}

// lineFeed gives a csv.Reader one line at a time, so that it never reads past its row.
type lineFeed struct {
	source *lines
	row    []byte // the lines of the current row
	given  int    // how much of row has been read
	starts []int  // of the lines in row
}

func (f *lineFeed) start(line []byte) {
	f.row = append(append(f.row[:0], line...), '\n')
	f.given, f.starts = 0, append(f.starts[:0], 0)
}

func (f *lineFeed) Read(p []byte) (int, error) {
	if f.given == len(f.row) {
		line, err := f.source.next()
		switch {
		case errors.Is(err, io.EOF):
			return 0, errors.New("a quote opened here is never closed")
		case err != nil:
			return 0, err
		case len(f.row)+len(line) > consumer.MaxRecordBytes:
			return 0, fmt.Errorf("a quote opened here is not closed within the limit of %d bytes", consumer.MaxRecordBytes)
		}
		f.starts = append(f.starts, len(f.row))
		f.row = append(append(f.row, line...), '\n')
	}
	n := copy(p, f.row[f.given:])
	f.given += n
	return n, nil
}

// quoteAt reports whether the row has a quote at a line and a byte of it, both from 0.
func (f *lineFeed) quoteAt(line, offset int) bool {
	i := f.starts[line] + offset
	return i < len(f.row) && f.row[i] == '"'
}
