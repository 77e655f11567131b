// Package table holds the storage that the engine keeps its state in: ids,
// dense and sparse rows, the rules that merge two workers' rows, and the
// primitives of their encoding.
package table

import (
	"sync"
	"sync/atomic"

	"example.com/freshet/online/internal/kernel"
)

// Pages is a growing array of fixed-width rows. Rows never move, and a page is
// allocated only when one of its rows is made, so a column that nobody writes
// costs nothing. Different rows may be used from different goroutines.
type Pages[T any] struct {
	directory atomic.Pointer[[][]T]
	width     int
	shift     uint8
	grow      sync.Mutex
}

// Init sets the width of a row, and the page size to 2^shift rows.
func (p *Pages[T]) Init(width int, shift uint8) {
	p.width, p.shift = width, shift
	p.directory.Store(new([][]T))
}

// Row returns a row that Make has made.
func (p *Pages[T]) Row(slot uint32) []T {
	shift := p.shift & 31
	start := int(slot&(1<<shift-1)) * p.width
	return (*p.directory.Load())[slot>>shift][start : start+p.width : start+p.width]
}

// At returns the only element of a row of width 1 that Make has made.
func (p *Pages[T]) At(slot uint32) *T {
	shift := p.shift & 31
	return &(*p.directory.Load())[slot>>shift][slot&(1<<shift-1)]
}

// Made returns a row, or nil if its page has not been allocated.
func (p *Pages[T]) Made(slot uint32) []T {
	shift := p.shift & 31
	if pages := *p.directory.Load(); int(slot>>shift) < len(pages) && pages[slot>>shift] != nil {
		return pages[slot>>shift][int(slot&(1<<shift-1))*p.width:][:p.width:p.width]
	}
	return nil
}

// Expect says that a row will be used soon.
func (p *Pages[T]) Expect(slot uint32, intent kernel.Intent) { kernel.Prefetch(p.Made(slot), intent) }

// ExpectPage fetches only where the row's page is, which Expect would have to wait for.
func (p *Pages[T]) ExpectPage(slot uint32) {
	kernel.PrefetchAt(*p.directory.Load(), int(slot>>p.shift), kernel.ToRead)
}

// Make returns a row, allocating its page if need be.
func (p *Pages[T]) Make(slot uint32) []T {
	if row := p.Made(slot); row != nil {
		return row
	}
	p.allocate(int(slot >> p.shift))
	return p.Row(slot)
}

func (p *Pages[T]) allocate(page int) {
	p.grow.Lock()
	defer p.grow.Unlock()
	pages := *p.directory.Load()
	switch {
	case page >= len(pages):
		// Readers never look past their own length, so appending in place is safe.
		pages = append(pages, make([][]T, page+1-len(pages))...)
	case pages[page] == nil:
		pages = append([][]T(nil), pages...)
	default:
		return
	}
	pages[page] = Zeros[T](p.width << p.shift)
	p.directory.Store(&pages)
}

// Zeros returns n zeros that have been written. Fresh memory that is read
// first takes two page faults, the second of which interrupts every core.
func Zeros[T any](n int) []T {
	values := make([]T, n)
	clear(values)
	return values
}
