package logfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/freshet/consumer"
)

const (
	readBytes = 64 << 10
	// lineBufferBytes holds the longest line and its CRLF.
	lineBufferBytes = consumer.MaxRecordBytes + 2
)

type countingReader struct {
	io.Reader
	count *atomic.Int64
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count.Add(int64(n))
	return n, err
}

// decompress goes by the first bytes, since a pipe has no name to go by.
func decompress(stored io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(stored, readBytes)
	magic, err := buffered.Peek(4)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return gzip.NewReader(buffered)
	case string(magic) == "\x28\xb5\x2f\xfd", string(magic) == "\x50\x2a\x4d\x18": // a frame, or pzstd's skippable one
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(buffered), nil
}

// lines reads a text line by line, and can look ahead.
type lines struct {
	reader  *bufio.Reader // nil when there are only the peeked lines
	end     byte
	peeked  [][]byte
	taken   []byte // whole lines in the reader's buffer, valid until it is next used
	number  int64  // of the line that next returned last
	midLine bool   // the rest of a line that was too long is still to be passed
}

// newLines reads plain through buffer, which files take turns to use.
func newLines(plain io.Reader, buffer *bufio.Reader) (*lines, error) {
	buffer.Reset(transform.NewReader(plain, unicode.BOMOverride(transform.Nop)))
	if _, err := buffer.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	start, err := buffer.Peek(buffer.Buffered())
	l := &lines{reader: buffer, end: '\n'}
	if i := bytes.IndexByte(start, '\r'); i >= 0 && i < len(start)-1 && bytes.IndexByte(start, '\n') < 0 {
		l.end = '\r'
	}
	return l, err
}

// next returns a line without its end, valid until the next call. Of one longer
// than consumer.MaxRecordBytes it returns only enough to show that.
func (l *lines) next() ([]byte, error) {
	l.number++
	if len(l.peeked) == 0 {
		return l.read()
	}
	line := l.peeked[0]
	l.peeked = l.peeked[1:]
	return line, nil
}

// peek adds a line to l.peeked and returns it.
func (l *lines) peek() ([]byte, error) {
	line, err := l.read()
	if err == nil {
		l.peeked = append(l.peeked, bytes.Clone(line))
	}
	return line, err
}

func (l *lines) read() ([]byte, error) {
	i := bytes.IndexByte(l.taken, l.end)
	if i < 0 {
		return l.refill()
	}
	line := l.taken[:i]
	l.taken = l.taken[i+1:]
	return withoutCR(line), nil
}

// refill reads one line the slow way, and takes the whole ones that are buffered behind it.
func (l *lines) refill() ([]byte, error) {
	if l.reader == nil {
		return nil, io.EOF
	}
	line, err := l.reader.ReadSlice(l.end)
	for l.midLine { // pass the rest of a line that was too long
		if l.midLine = errors.Is(err, bufio.ErrBufferFull); err != nil && !l.midLine {
			return nil, err
		}
		line, err = l.reader.ReadSlice(l.end)
	}
	switch {
	case errors.Is(err, bufio.ErrBufferFull):
		l.midLine = true
		return line, nil
	case errors.Is(err, io.EOF) && len(line) > 0:
		return withoutCR(line), nil
	case err != nil:
		return nil, err
	}
	buffered, err := l.reader.Peek(l.reader.Buffered())
	if err == nil {
		l.taken = buffered[:bytes.LastIndexByte(buffered, l.end)+1]
		_, err = l.reader.Discard(len(l.taken))
	}
	return withoutCR(line[:len(line)-1]), err
}

func withoutCR(line []byte) []byte {
	if last := len(line) - 1; last >= 0 && line[last] == '\r' {
		return line[:last]
	}
	return line
}

// drained reports whether the next line may have to be waited for.
func (l *lines) drained() bool {
	return len(l.peeked) == 0 && len(l.taken) == 0 && l.reader.Buffered() == 0
}
