// Package logfile reads events from files, folders and standard input: JSON
// Lines or delimited text, plain or compressed, in the forms that people have.
//
// A file's bytes become lines (text.go), its first lines say what it is
// (sniff.go), its records become events (file.go), and the events of all files
// are put in time order (order.go, sorter.go).
package logfile

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"

	"example.com/freshet/consumer"
	"example.com/freshet/online"
)

// Options say how a log is read. The zero value is the default.
type Options struct {
	// SkipInvalid (--skip-invalid) counts bad rows and goes on. Without it the first one ends the read.
	SkipInvalid bool
	// KeepOrder (--keep-order) delivers events as they are written, without sorting them by time.
	KeepOrder bool
	// Stdin is read for the path "-". Nil means os.Stdin.
	Stdin io.Reader
}

// DefaultOptions sorts by time and stops at a bad row.
func DefaultOptions() Options { return Options{} }

// Validate always succeeds: every combination has a meaning.
func (Options) Validate() error { return nil }

// A Log is a list of files that are read as one stream of events.
type Log struct {
	inputs     []input
	opts       Options
	newDecoder func(path string) (*consumer.Decoder, error)
	catalog    bool
	size       int64 // of all files, or 0 when one is a pipe
	rereadable bool

	bytesRead atomic.Int64
	sorting   atomic.Bool
	bytesSent atomic.Int64 // the share of size that a sort has delivered
}

// Open finds the files of a log. A path is a file, a folder or "-" for standard
// input. No file is held open, so there is nothing to close.
func Open(paths []string, decoding consumer.Options, opts Options) (*Log, error) {
	if err := decoding.Validate(); err != nil {
		return nil, err
	}
	inputs, err := findInputs(paths)
	if err != nil {
		return nil, err
	}
	if opts.Stdin == nil {
		opts.Stdin = os.Stdin
	}
	l := &Log{inputs: inputs, opts: opts, rereadable: true}
	l.newDecoder = func(path string) (*consumer.Decoder, error) { return consumer.NewDecoder(decoding, path) }
	for _, in := range inputs {
		l.size += in.size
		l.rereadable = l.rereadable && in.regular
	}
	if !l.rereadable {
		l.size = 0
	}
	return l, nil
}

// Rereadable reports whether Read can be called more than once. With standard
// input or a pipe it cannot.
func (l *Log) Rereadable() bool { return l.rereadable }

// Progress says how far Read has come, in bytes of the files as stored. The total
// is 0 when it is unknown. It may be called from any goroutine, and goes back when
// a log turns out to need sorting.
func (l *Log) Progress() (done, total int64) {
	done = l.bytesRead.Load()
	if l.sorting.Load() && l.size > 0 {
		done = (done + l.bytesSent.Load()) / 2
	}
	return done, l.size
}

// Read passes the log's events to deliver in batches, on the caller's goroutine,
// while another reads ahead. The slice is reused after deliver returns; the events'
// strings and details stay valid.
//
// Events come in time order, unless KeepOrder is set. Ties keep their order, and
// an event without a time comes after all that are written before it.
//
// A log whose start is in order is streamed on the bet that the rest is too. If
// the bet is lost, Read calls startOver, once at most: the caller must forget
// what it was given, and gets everything again, sorted. With a nil startOver, or
// a log that is not Rereadable, there is no bet: nothing is delivered until all
// is read, and a large log goes through a temporary file. Memory is bounded either way.
//
// A bad row is a *consumer.Rejection in the error. Events before it may have been delivered.
func (l *Log) Read(ctx context.Context, deliver func([]online.Event) error, startOver func() error) (Summary, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := newPass(l)
	go p.run(ctx, startOver != nil && l.rereadable)

	err := p.receive(ctx, deliver, startOver)
	if err == nil {
		return p.summary, p.err
	}
	cancel()
	if l.rereadable { // nothing can interrupt a read from a pipe, so that is not waited for
		<-p.finished
	}
	return Summary{}, err
}

// ReadAll returns all of the log's events at once.
func (l *Log) ReadAll(ctx context.Context) ([]online.Event, Summary, error) {
	var events []online.Event
	summary, err := l.Read(ctx,
		func(batch []online.Event) error { events = append(events, batch...); return nil },
		func() error { events = events[:0]; return nil })
	return events, summary, err
}

// ReadItems reads a catalogue file, JSON Lines or a table with a header, as item events.
func ReadItems(ctx context.Context, path string, decoding consumer.Options, opts Options) ([]online.Event, Summary, error) {
	opts.KeepOrder = true
	l, err := Open([]string{path}, decoding, opts)
	if err != nil {
		return nil, Summary{}, err
	}
	l.catalog = true
	l.newDecoder = func(string) (*consumer.Decoder, error) { return consumer.NewCatalogDecoder(decoding) }
	return l.ReadAll(ctx)
}

// Summary describes a log that has been read. Its events are Tally.Accepted.
type Summary struct {
	consumer.Tally
	// First and Last are the earliest and latest times, in Unix milliseconds, or 0 when there are none.
	First int64 `json:"first_time"`
	Last  int64 `json:"last_time"`
	// Sorted says that the log was out of time order and had to be sorted.
	Sorted bool   `json:"sorted"`
	Files  []File `json:"files"`
}

// File says how one file was understood.
type File struct {
	Path string `json:"path"`
	// Format is "JSON Lines", "empty" or the likes of "comma-separated".
	Format string `json:"format"`
	// TitleLines counts the lines above the table.
	TitleLines    int64    `json:"title_lines,omitempty"`
	UnusedColumns []string `json:"unused_columns,omitempty"`
	// Suggestions are flags that would read more of the first JSON record.
	Suggestions []string `json:"suggestions,omitempty"`
}

// Warnings are sentences that the user should see after a read that succeeded.
func (s *Summary) Warnings() []string {
	warnings := s.Tally.Warnings()
	if len(s.Latest) > 0 {
		warnings = append(warnings, fmt.Sprintf("skipped %d invalid rows; the last was %v", s.Rejected, &s.Latest[len(s.Latest)-1]))
	}
	said := map[string]bool{} // the parts of one export are all alike
	for _, f := range s.Files {
		var notes []string
		if f.TitleLines > 0 {
			notes = append(notes, fmt.Sprintf("the table starts at line %d", f.TitleLines+1))
		}
		if len(f.UnusedColumns) > 0 {
			notes = append(notes, "columns not read (--field names one): "+strings.Join(f.UnusedColumns, ", "))
		}
		if len(f.Suggestions) > 0 {
			notes = append(notes, "some keys are not read; to read them, add "+strings.Join(f.Suggestions, " "))
		}
		if note := strings.Join(notes, "; "); note != "" && !said[note] {
			said[note] = true
			warnings = append(warnings, f.Path+": "+note)
		}
	}
	return warnings
}
