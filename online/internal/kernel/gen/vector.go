package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	families["vector"] = func() {
		kernel("dot", "func(a, b []float32) float32", dot)
		kernel("axpy", "func(alpha float32, x, y []float32)", axpy)
		kernel("scale", "func(alpha float32, x []float32)", scale)
		kernel("axpby", "func(alpha float32, x []float32, beta float32, y []float32)", axpby)
		kernel("find", "func(haystack []uint32, needle uint32) int", find)
	}
}

func dot(s isa) { build.VMOVSS(s.dot(base("a"), base("b"), length("a")), result()) }

// dot returns the dot product of n values in lane 0.
func (s isa) dot(a, b, n reg.Register) reg.Register {
	total := s.zero()
	s.each(n, func(t step) { build.VFMADD231PS(t.load(a), t.load(b), total) })
	return s.sum(total)
}

func axpy(s isa) {
	alpha, x, y := s.broadcast(address("alpha")), base("x"), base("y")
	s.each(length("x"), func(t step) {
		v := t.load(y)
		build.VFMADD231PS(t.load(x), alpha, v)
		t.store(v, y)
	})
}

func scale(s isa) {
	alpha, x := s.broadcast(address("alpha")), base("x")
	s.each(length("x"), func(t step) {
		v := t.load(x)
		build.VMULPS(alpha, v, v)
		t.store(v, x)
	})
}

func axpby(s isa) {
	alpha, beta := s.broadcast(address("alpha")), s.broadcast(address("beta"))
	x, y := base("x"), base("y")
	s.each(length("x"), func(t step) {
		v := t.load(y)
		build.VMULPS(beta, v, v)
		build.VFMADD231PS(t.load(x), alpha, v)
		t.store(v, y)
	})
}

func find(s isa) {
	haystack, n, needle := base("haystack"), length("haystack"), s.broadcast(address("needle"))
	at, done := build.GP64(), s.label("found")
	s.each(n, func(t step) {
		equal, miss := build.GP64(), s.label("miss")
		if s == avx512 {
			k := build.K()
			build.VPCMPEQD(t.load(haystack), needle, k)
			build.KMOVW(k, equal.As32())
		} else {
			v := t.load(haystack)
			build.VPCMPEQD(needle, v, v)
			build.VMOVMSKPS(v, equal.As32())
		}
		build.TESTQ(equal, equal)
		build.JE(miss)
		build.TZCNTQ(equal, equal)
		build.LEAQ(operand.Mem{Base: t.index, Index: equal, Scale: 1, Disp: t.offset}, at)
		build.CMPQ(at, n) // a needle of zero also matches the lanes past the end
		build.JL(done)
		mark(miss)
	})
	build.MOVQ(operand.I32(-1), at)
	mark(done)
	build.MOVQ(at, result())
}
