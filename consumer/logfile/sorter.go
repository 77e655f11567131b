package logfile

import (
	"fmt"
	"slices"

	"example.com/freshet/online"
)

const (
	// A run, which is sorted in memory, ends at runBatches or runTextBytes.
	runBits      = 18
	runBatches   = 1 << (runBits - batchBits)
	runTextBytes = 32 << 20
)

// sorter is a stable external sort by time. An event without a time is placed at
// the latest time before it, so it follows everything written earlier.
type sorter struct {
	pass       *pass
	latest     int64
	outOfOrder bool

	held      [][]online.Event
	keys      []uint64 // for each held event, its time above its position, so that ties keep their order
	textBytes int
	spill     *spill
}

// check follows the order of events that are not held.
func (s *sorter) check(batch []online.Event) {
	for i := range batch {
		s.place(batch[i].Time)
	}
}

func (s *sorter) place(time int64) int64 {
	if time != 0 && time < s.latest {
		s.outOfOrder = true
		return time
	}
	s.latest = max(s.latest, time)
	return s.latest
}

// add takes a batch over.
func (s *sorter) add(batch []online.Event) error {
	position := len(s.held) << batchBits
	for i := range batch {
		s.keys = append(s.keys, uint64(s.place(batch[i].Time))<<runBits|uint64(position+i))
		s.textBytes += textBytes(&batch[i])
	}
	s.held = append(s.held, batch)
	if len(s.held) < runBatches && s.textBytes < runTextBytes {
		return nil
	}
	return s.spillRun()
}

func textBytes(e *online.Event) int {
	n := len(e.User) + len(e.Item)
	if d := e.Details; d != nil {
		n += 4 * len(d.Features)
		if d.Title != nil {
			n += len(*d.Title)
		}
		for _, tag := range d.Tags {
			n += len(tag) + 16
		}
	}
	return n
}

// emptyRun passes the held events to visit in order, and lets them go.
func (s *sorter) emptyRun(visit func(time int64, e *online.Event) error) error {
	if s.outOfOrder {
		slices.Sort(s.keys)
	}
	for _, key := range s.keys {
		position := key % (1 << runBits)
		if err := visit(int64(key>>runBits), &s.held[position>>batchBits][position%batchEvents]); err != nil {
			return err
		}
	}
	for _, batch := range s.held {
		s.pass.recycle(batch)
	}
	s.held, s.keys, s.textBytes = nil, s.keys[:0], 0
	return nil
}

func (s *sorter) spillRun() (err error) {
	if s.spill == nil {
		s.spill, err = newSpill()
	}
	if err == nil {
		err = s.emptyRun(s.spill.write)
	}
	if err != nil {
		return spillError(err)
	}
	return nil
}

func spillError(err error) error {
	return fmt.Errorf("sorting the log needs a temporary file (TMPDIR says where): %w", err)
}

// drain sends all events that were added, in order.
func (s *sorter) drain(send func([]online.Event) error) error {
	if s.spill == nil && !s.outOfOrder {
		held := s.held
		s.held, s.keys = nil, nil
		for _, batch := range held {
			if err := send(batch); err != nil {
				return err
			}
		}
		return nil
	}
	batch := s.pass.newBatch()
	collect := func(_ int64, e *online.Event) error {
		if batch = append(batch, *e); len(batch) < batchEvents {
			return nil
		}
		full := batch
		batch = s.pass.newBatch()
		return send(full)
	}
	var err error
	if s.spill == nil {
		err = s.emptyRun(collect)
	} else if err = s.spillRun(); err == nil {
		err = s.spill.merge(collect)
	}
	if err != nil || len(batch) == 0 {
		return err
	}
	return send(batch)
}

func (s *sorter) close() {
	if s.spill != nil {
		s.spill.close()
	}
}
