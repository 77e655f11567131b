package table

// blockSize is the number of values in a block of an Arena, unless one run needs more.
const blockSize = 1 << 15

// Arena hands out runs of values that never move. A slice would do as well, but
// whoever makes a large one grow has to wait while all of it is copied. The zero value is empty.
type Arena[T any] struct {
	blocks [][]T
	next   Run
}

// Run is where a run starts. It holds no pointer, so the collector need not visit it.
type Run struct{ block, offset uint32 }

// Take reserves n values, which may hold anything.
func (a *Arena[T]) Take(n int) Run {
	if a.next.offset > 0 && n > len(a.From(a.next)) {
		a.next = Run{block: a.next.block + 1}
	}
	if int(a.next.block) == len(a.blocks) {
		a.blocks = append(a.blocks, nil)
	}
	if block := &a.blocks[a.next.block]; len(*block) < max(n, 1) {
		*block = make([]T, max(n, blockSize))
	}
	taken := a.next
	a.next.offset += uint32(n)
	return taken
}

// From returns a run, and whatever follows it in its block.
func (a *Arena[T]) From(r Run) []T { return a.blocks[r.block][r.offset:] }

// Reset gives up every run, and keeps the memory.
func (a *Arena[T]) Reset() { a.next = Run{} }
