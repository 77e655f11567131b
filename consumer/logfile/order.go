package logfile

import (
	"context"
	"errors"

	"example.com/freshet/online"
)

const (
	batchBits   = 13
	batchEvents = 1 << batchBits
	// batchesAhead is how far reading may run ahead of the caller.
	batchesAhead = 3
	// trialBatches must be in order before a log is streamed.
	trialBatches = 4
)

// pass is one call of Read, and the goroutine that works for it.
type pass struct {
	log      *Log
	ready    chan []online.Event // a nil batch means start over
	spare    chan []online.Event
	finished chan struct{}
	summary  Summary // the goroutine's until it has finished
	err      error
}

func newPass(l *Log) *pass {
	return &pass{
		log:      l,
		ready:    make(chan []online.Event, batchesAhead),
		spare:    make(chan []online.Event, runBatches),
		finished: make(chan struct{}),
	}
}

func (p *pass) newBatch() []online.Event {
	select {
	case batch := <-p.spare:
		clear(batch) // This takes it from the learners' caches in one go, which is quicker than event by event.
		return batch[:0]
	default:
		return make([]online.Event, 0, batchEvents)
	}
}

func (p *pass) recycle(batch []online.Event) {
	select {
	case p.spare <- batch:
	default:
	}
}

func (p *pass) send(ctx context.Context, batch []online.Event) error {
	select {
	case p.ready <- batch:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// receive runs on the caller's goroutine. It returns nil once run has finished.
func (p *pass) receive(ctx context.Context, deliver func([]online.Event) error, startOver func() error) (err error) {
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case batch, open := <-p.ready:
			switch {
			case !open:
				return nil
			case batch == nil:
				err = startOver()
			default:
				err = deliver(batch)
				p.recycle(batch)
			}
		}
	}
	return err
}

var errOutOfOrder = errors.New("the log is out of order after all")

func (p *pass) run(ctx context.Context, mayStream bool) {
	defer close(p.finished)
	defer close(p.ready)
	p.log.sorting.Store(false)
	p.log.bytesSent.Store(0)
	if p.log.opts.KeepOrder {
		p.err = p.scan(ctx, func(batch []online.Event) error { return p.send(ctx, batch) })
		return
	}
	if p.err = p.inTimeOrder(ctx, mayStream); errors.Is(p.err, errOutOfOrder) {
		if p.err = p.send(ctx, nil); p.err == nil {
			p.err = p.inTimeOrder(ctx, false)
		}
	}
}

func (p *pass) inTimeOrder(ctx context.Context, mayStream bool) error {
	s := &sorter{pass: p}
	defer s.close()
	send := func(batch []online.Event) error { return p.send(ctx, batch) }
	streaming := false
	p.log.sorting.Store(!mayStream)
	err := p.scan(ctx, func(batch []online.Event) error {
		if streaming {
			if s.check(batch); s.outOfOrder {
				return errOutOfOrder
			}
			return send(batch)
		}
		if err := s.add(batch); err != nil {
			return err
		}
		if s.outOfOrder {
			p.log.sorting.Store(true)
		} else if streaming = mayStream && len(s.held) == trialBatches && s.spill == nil; streaming {
			return s.drain(send)
		}
		return nil
	})
	if err != nil {
		return err
	}
	p.summary.Sorted = s.outOfOrder
	var sent int64
	return s.drain(func(batch []online.Event) error {
		sent += int64(len(batch))
		p.log.bytesSent.Store(int64(float64(sent) / float64(p.summary.Accepted) * float64(p.log.size)))
		return send(batch)
	})
}
