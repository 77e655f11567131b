package logfile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"example.com/freshet/consumer"
	"example.com/freshet/online"
)

// scan reads all files once, in their order, and fills batches.
type scan struct {
	*pass
	emit   func([]online.Event) error // takes the batch over
	buffer *bufio.Reader
	batch  []online.Event
	// unknown is the first row of an unknown type. Reading goes on after it,
	// without delivering, so that one message can name all such types.
	unknown *consumer.Rejection
}

func (p *pass) scan(ctx context.Context, emit func([]online.Event) error) error {
	p.summary = Summary{}
	p.log.bytesRead.Store(0)
	s := &scan{pass: p, emit: emit, buffer: bufio.NewReaderSize(nil, lineBufferBytes), batch: p.newBatch()}
	var err error
	for _, in := range p.log.inputs {
		if err = s.readInput(ctx, in); err != nil {
			break
		}
	}
	if err == nil {
		err = s.flush()
	}
	switch {
	case s.unknown != nil && ctx.Err() == nil:
		s.unknown.Message = p.summary.UnknownTypesAdvice()
		return badRow(s.unknown)
	case err == nil && p.summary.Accepted == 0 && p.summary.Rejected > 0:
		return fmt.Errorf("%s: %s", p.summary.Latest[0].Place.Source, p.summary.Diagnosis())
	}
	return err
}

func badRow(r *consumer.Rejection) error {
	return fmt.Errorf("%w (--skip-invalid skips bad rows)", r)
}

func (s *scan) readInput(ctx context.Context, in input) error {
	stored := s.log.opts.Stdin
	if in.path != stdinPath {
		opened, err := os.Open(in.path)
		if err != nil {
			return err
		}
		defer func() { _ = opened.Close() }() // nothing was written
		stored = opened
	}
	f := &file{info: File{Path: in.name()}}
	plain, err := decompress(countingReader{stored, &s.log.bytesRead})
	if err != nil {
		return f.locate(err)
	}
	defer func() { _ = plain.Close() }() // reading has reported any fault
	if f.decoder, err = s.log.newDecoder(in.path); err != nil {
		return err
	}
	if f.lines, err = newLines(plain, s.buffer); err == nil {
		err = f.start(s.log.catalog)
	}
	if err != nil {
		return f.locate(err)
	}
	s.summary.Files = append(s.summary.Files, f.info)
	// Events from a pipe are not held back for a batch to fill.
	return s.readRecords(ctx, f, s.log.opts.KeepOrder && !in.regular)
}

func (s *scan) readRecords(ctx context.Context, f *file, prompt bool) error {
	for records := 0; ; records++ {
		if records%batchEvents == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		grown := s.batch[:len(s.batch)+1]
		rejection, err := f.next(&grown[len(s.batch)])
		switch {
		case err == nil && rejection == nil:
			s.batch = grown
		case err == nil:
			err = s.reject(f.advise(rejection), f.place())
		case errors.Is(err, io.EOF):
			return nil
		default:
			return f.locate(err)
		}
		if err == nil && (len(s.batch) == batchEvents || prompt && f.lines.drained()) {
			err = s.flush()
		}
		if err != nil {
			return err
		}
	}
}

func (s *scan) reject(r *consumer.Rejection, place consumer.Place) error {
	s.summary.Reject(r, place)
	if r.Ignored() || s.log.opts.SkipInvalid {
		return nil
	}
	// In file order, exactly the events before the bad row are delivered.
	if s.log.opts.KeepOrder {
		if err := s.flush(); err != nil {
			return err
		}
	}
	if r.Reason != consumer.ReasonUnknownType || !s.log.rereadable && s.log.opts.KeepOrder { // a live pipe may never end
		return badRow(r.At(place))
	}
	if s.unknown == nil {
		s.unknown = r.At(place)
	}
	return nil
}

func (s *scan) flush() error {
	batch := s.batch
	if len(batch) == 0 || s.unknown != nil {
		s.batch = batch[:0]
		return nil
	}
	s.summary.Accept(batch)
	first, last := s.summary.First, s.summary.Last
	for i := range batch {
		if t := batch[i].Time; t != 0 && (t < first || first == 0) {
			first = t
		}
		last = max(last, batch[i].Time)
	}
	s.summary.First, s.summary.Last = first, last
	s.batch = s.newBatch()
	return s.emit(batch)
}
