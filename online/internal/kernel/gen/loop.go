package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A step is one register's worth of a loop over slices of 32-bit values.
type step struct {
	isa
	index  reg.Register // the element at which this turn of the loop starts
	offset int          // elements from index to this step
	mask   reg.Register // the lanes that exist; nil when all do
}

// each emits body over n elements: two steps a turn while they last, then whole
// steps, then a masked one. Nothing past element n is read or written.
func (s isa) each(n reg.Register, body func(step)) {
	index, left, done := build.GP64(), build.GP64(), s.label("done")
	build.XORL(index.As32(), index.As32())
	build.MOVQ(n, left)
	for _, steps := range []int{2, 1} {
		loop, next := s.label("loop"), s.label("next")
		width := operand.U8(steps * s.lanes)
		mark(loop)
		build.CMPQ(left, width)
		build.JL(next)
		for i := range steps {
			body(step{isa: s, index: index, offset: i * s.lanes})
		}
		build.ADDQ(width, index)
		build.SUBQ(width, left)
		build.JNE(loop)
		build.JMP(done)
		mark(next)
	}
	body(step{isa: s, index: index, mask: s.firstLanes(left)})
	mark(done)
}

// firstLanes returns a mask of the first n lanes.
func (s isa) firstLanes(n reg.Register) reg.Register {
	t := build.GP64()
	if s == avx512 {
		mask := build.K()
		build.XORL(t.As32(), t.As32())
		build.BTSQ(n, t)
		build.DECQ(t)
		build.KMOVW(t.As32(), mask)
		return mask
	}
	window := slices.Concat(slices.Repeat([]uint32{math.MaxUint32}, s.lanes), make([]uint32, s.lanes))
	mask, back := s.vec(), build.GP64()
	build.LEAQ(table("laneWindow", window...), t)
	build.MOVQ(n, back)
	build.NEGQ(back)
	build.VMOVUPS(operand.Mem{Base: t, Index: back, Scale: 4, Disp: 4 * s.lanes}, mask)
	return mask
}

func (t step) at(base reg.Register) operand.Mem {
	return operand.Mem{Base: base, Index: t.index, Scale: 4, Disp: 4 * t.offset}
}

// load reads this step of a slice; lanes past its end are zero.
func (t step) load(base reg.Register) reg.VecVirtual {
	v := t.vec()
	switch {
	case t.mask == nil:
		build.VMOVUPS(t.at(base), v)
	case t.isa == avx512:
		build.VMOVUPS_Z(t.at(base), t.mask, v)
	default:
		build.VMASKMOVPS(t.at(base), t.mask, v)
	}
	return v
}

// store writes this step of a slice.
func (t step) store(v reg.VecVirtual, base reg.Register) {
	switch {
	case t.mask == nil:
		build.VMOVUPS(v, t.at(base))
	case t.isa == avx512:
		build.VMOVUPS(v, t.mask, t.at(base))
	default:
		build.VMASKMOVPS(v, t.mask, t.at(base))
	}
}
