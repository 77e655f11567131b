package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2"
)

// page is text whose tab-separated cells line up in columns.
type page struct{ w *tabwriter.Writer }

// line adds a line. A failure to write shows when the page is flushed.
func (p page) line(format string, args ...any) { _, _ = fmt.Fprintf(p.w, format+"\n", args...) }

// print writes a command's result: as JSON with --json, or else as what text makes of it.
func (a *app) print(result any, text func(page)) error {
	if a.json {
		encoder := json.NewEncoder(a.out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	}
	out := bufio.NewWriter(a.out)
	p := page{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	text(p)
	return errors.Join(p.w.Flush(), out.Flush())
}

// shown quotes users' text when it holds something that a terminal would act on.
func shown(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.Quote(text)
	}
	return text
}

func count[N int | int64](n N) string { return humanize.Comma(int64(n)) }

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// outputFile is a file that appears whole or not at all. A device or a pipe is written directly.
type outputFile struct {
	io.Writer
	// keep puts the file in place. discard does nothing after that.
	keep    func() error
	discard func()
}

// createFile refuses a path that is one of the command's inputs.
func createFile(path string, mode os.FileMode, inputs ...string) (*outputFile, error) {
	for _, input := range inputs {
		in, _ := os.Stat(input)
		if out, err := os.Stat(path); err == nil && os.SameFile(in, out) {
			return nil, fmt.Errorf("%s is being read, and would be overwritten; choose another name", path)
		}
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
		if err != nil {
			return nil, err
		}
		return &outputFile{f, f.Close, func() { _ = f.Close() }}, nil
	}
	f, err := renameio.NewPendingFile(path, renameio.WithPermissions(mode), renameio.WithExistingPermissions())
	if err != nil {
		return nil, fmt.Errorf("create %s: %w", path, err)
	}
	return &outputFile{f, f.CloseAtomicallyReplace, func() { _ = f.Cleanup() }}, nil
}

// fill writes the file and puts it in place.
func (f *outputFile) fill(write func(io.Writer) error) error {
	defer f.discard()
	if err := write(f); err != nil {
		return err
	}
	return f.keep()
}

// closeQuietly closes something whose work is done, or has failed already.
func closeQuietly(c io.Closer) { _ = c.Close() }
