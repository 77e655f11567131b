package logfile

import (
	"container/heap"
	"encoding/binary"
	"encoding/json"
	"math"
	"os"

	"example.com/freshet/online"
)

const (
	spillBlockBytes = 32 << 10
	// spillFixedBytes is the part of a record before its user, item, type and details.
	spillFixedBytes = 42
)

// spill is a temporary file of sorted runs, each a series of blocks of whole records.
type spill struct {
	file  *os.File
	size  int64
	runs  []*run
	block []byte
	last  int64 // the time of the latest record
}

// run is a sorted stretch of the file, and a cursor for reading it back.
type run struct {
	index  int
	offset int64   // of the next block
	blocks []int32 // the sizes of those that are left
	bytes  []byte  // the rest of the current block
	text   string  // the same, for events to slice
	time   int64
	event  online.Event
}

func newSpill() (*spill, error) {
	file, err := os.CreateTemp("", "freshet-sort-*")
	if err != nil {
		return nil, err
	}
	// Where an open file can be removed, not even a crash leaves it behind.
	_ = os.Remove(file.Name())
	return &spill{file: file, last: math.MaxInt64}, nil
}

func (s *spill) close() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}

// write adds a record. A new run starts only where time goes back, so an ordered log is one run.
func (s *spill) write(time int64, e *online.Event) (err error) {
	if time < s.last || len(s.block) >= spillBlockBytes {
		if err = s.flush(); err != nil {
			return err
		}
	}
	if time < s.last {
		s.runs = append(s.runs, &run{index: len(s.runs), offset: s.size})
	}
	s.last = time
	var details []byte
	if e.Details != nil {
		if details, err = json.Marshal(e.Details); err != nil {
			return err
		}
	}
	var flags byte
	if e.Time != 0 {
		flags |= timedFlag
	}
	if e.Repeatable {
		flags |= repeatableFlag
	}
	le := binary.LittleEndian
	b := le.AppendUint64(le.AppendUint64(s.block, uint64(time)), e.ID)
	b = le.AppendUint32(le.AppendUint32(b, math.Float32bits(e.Value)), math.Float32bits(e.Weight))
	for _, n := range [...]int{len(e.User), len(e.Item), len(e.Type), len(details)} {
		b = le.AppendUint32(b, uint32(n))
	}
	b = append(b, byte(e.Kind), flags)
	s.block = append(append(append(append(b, e.User...), e.Item...), e.Type...), details...)
	return nil
}

const (
	timedFlag = 1 << iota
	repeatableFlag
)

func (s *spill) flush() error {
	if len(s.block) == 0 {
		return nil
	}
	current := s.runs[len(s.runs)-1]
	current.blocks = append(current.blocks, int32(len(s.block)))
	n, err := s.file.Write(s.block)
	s.size, s.block = s.size+int64(n), s.block[:0]
	return err
}

// advance reads the run's next record, if it has one.
func (r *run) advance(file *os.File) (ok bool, err error) {
	if r.text == "" {
		if len(r.blocks) == 0 {
			return false, nil
		}
		r.bytes = append(r.bytes[:0], make([]byte, r.blocks[0])...)
		if _, err := file.ReadAt(r.bytes, r.offset); err != nil {
			return false, err
		}
		r.text, r.offset, r.blocks = string(r.bytes), r.offset+int64(len(r.bytes)), r.blocks[1:]
	}
	le := binary.LittleEndian
	fixed := r.bytes[len(r.bytes)-len(r.text):][:spillFixedBytes]
	r.text = r.text[spillFixedBytes:]
	var texts [4]string
	for i := range texts {
		n := le.Uint32(fixed[24+4*i:])
		texts[i], r.text = r.text[:n], r.text[n:]
	}
	r.time = int64(le.Uint64(fixed))
	r.event = online.Event{
		User: texts[0], Item: texts[1], Type: texts[2], ID: le.Uint64(fixed[8:]),
		Value: math.Float32frombits(le.Uint32(fixed[16:])), Weight: math.Float32frombits(le.Uint32(fixed[20:])),
		Kind: online.Kind(fixed[40]), Repeatable: fixed[41]&repeatableFlag != 0,
	}
	if fixed[41]&timedFlag != 0 {
		r.event.Time = r.time
	}
	if texts[3] != "" {
		err = json.Unmarshal([]byte(texts[3]), &r.event.Details)
	}
	return true, err
}

// merge visits the records of all runs in time order; on a tie, the earlier run goes first.
func (s *spill) merge(visit func(time int64, e *online.Event) error) error {
	if err := s.flush(); err != nil {
		return spillError(err)
	}
	for _, r := range s.runs {
		if _, err := r.advance(s.file); err != nil { // no run is empty
			return spillError(err)
		}
	}
	runs := runHeap(s.runs)
	for heap.Init(&runs); len(runs) > 0; {
		first := runs[0]
		if err := visit(first.time, &first.event); err != nil {
			return err
		}
		switch more, err := first.advance(s.file); {
		case err != nil:
			return spillError(err)
		case more:
			heap.Fix(&runs, 0)
		default:
			heap.Pop(&runs)
		}
	}
	return nil
}

type runHeap []*run

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h runHeap) Less(i, j int) bool {
	return h[i].time < h[j].time || h[i].time == h[j].time && h[i].index < h[j].index
}
func (h *runHeap) Push(r any) { *h = append(*h, r.(*run)) }
func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
