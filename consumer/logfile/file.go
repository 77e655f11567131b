package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/freshet/consumer"
	"example.com/freshet/online"
)

// file reads the records of one file as events.
type file struct {
	lines   *lines
	decoder *consumer.Decoder
	info    File
	line    int64 // where the latest record starts

	// These are set for a table.
	splitter *splitter
	columns  *consumer.Columns
	header   []byte
}

// start works out what the file is, and moves to its first record.
func (f *file) start(catalog bool) error {
	found, err := sniff(f.lines, f.decoder)
	switch {
	case err != nil:
		return err
	case found.empty:
		f.info.Format = "empty"
		return nil
	case found.table == nil:
		f.info.Format, f.info.Suggestions = "JSON Lines", f.decoder.Suggest(found.first)
		return nil
	}
	t := found.table
	header, data, titleLines, aboveData := t.parts()
	if header != nil {
		f.header = bytes.TrimPrefix(f.lines.peeked[aboveData-1], byteOrderMark)
	} else if catalog && t.separator == "::" {
		header = []string{"id", "title", "tags"} // as in movies.dat of MovieLens and its like
	}
	f.line = max(aboveData, titleLines+1)
	if f.columns, err = f.decoder.Columns(header, data); err != nil {
		return err
	}
	f.lines.peeked, f.lines.number = f.lines.peeked[aboveData:], aboveData
	f.splitter = newSplitter(t.separator, f.lines)
	f.splitter.width = f.columns.Width()
	f.info.Format, f.info.TitleLines, f.info.UnusedColumns = t.format, titleLines, f.columns.Unused()
	return nil
}

// advise names the flags that would find a missing item, if the first record shows them.
func (f *file) advise(r *consumer.Rejection) *consumer.Rejection {
	isItem := func(flag string) bool { return strings.HasPrefix(flag, "--field item=") }
	if r.Reason != consumer.ReasonNoItem || !slices.ContainsFunc(f.info.Suggestions, isItem) {
		return r
	}
	advised := *r
	advised.Message = "no item; to read the keys that this file has, add " + strings.Join(f.info.Suggestions, " ")
	return &advised
}

var byteOrderMark = []byte("\ufeff")

// next reads a record into e, or says why it gave no event. The error is io.EOF at the end.
func (f *file) next(e *online.Event) (*consumer.Rejection, error) {
	for {
		line, err := f.lines.next()
		f.line = f.lines.number
		switch {
		case err != nil:
			return nil, err
		case len(line) > consumer.MaxRecordBytes:
			return consumer.TooLarge(line), nil
		case f.splitter == nil && len(trimBlanks(line)) > 0:
			return f.decoder.Decode(line, 0, e), nil
		case f.splitter == nil || f.repeatsHeader(line):
			continue
		}
		cells, err := f.splitter.split(line)
		switch {
		case err == nil && isBlank(cells):
		case err == nil:
			return f.decoder.DecodeRow(f.columns, cells, e), nil
		case errors.Is(err, errQuoting):
			return consumer.NewRejection(consumer.ReasonBadRow, err.Error(), line), nil
		default:
			return nil, err
		}
	}
}

// repeatsHeader finds the headers that joining files end to end leaves behind.
func (f *file) repeatsHeader(line []byte) bool {
	if len(line) > 0 && line[0] == byteOrderMark[0] {
		line = bytes.TrimPrefix(line, byteOrderMark)
	}
	return len(line) == len(f.header) && (len(line) == 0 || line[0] == f.header[0] && bytes.Equal(line, f.header))
}

func (f *file) place() consumer.Place { return consumer.Place{Source: f.info.Path, Line: f.line} }

// locate adds the file, and the line if there is one, to an error.
func (f *file) locate(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the compressed file is cut short: %w", err)
	}
	if f.line == 0 {
		return fmt.Errorf("%s: %w", f.info.Path, err)
	}
	return fmt.Errorf("%s: %w", f.place(), err)
}
