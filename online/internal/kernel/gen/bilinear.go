package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	families["bilinear"] = func() {
		kernel("forecast", "func(a, aVar, b, bVar []float32) (mean, variance float32)", forecast)
		kernel("correct", "func(a, aVar, b, bVar []float32, gain, aShrink, aDrift, bShrink, bDrift float32)", correct)
		kernel("addProduct", "func(alpha float32, a, b, y []float32)", addProduct)
		kernel("descend", "func(a, b, moved []float32, step, keep float32)", descend)
	}
}

func (s isa) product(a, b reg.VecVirtual) reg.VecVirtual {
	v := s.vec()
	build.VMULPS(a, b, v)
	return v
}

func forecast(s isa) {
	a, aVar, b, bVar := base("a"), base("aVar"), base("b"), base("bVar")
	mean, variance := s.zero(), s.zero()
	s.each(length("a"), func(t step) {
		x, y := t.load(a), t.load(b)
		build.VFMADD231PS(x, y, mean)
		both := s.product(s.product(y, y), t.load(aVar))
		build.VFMADD231PS(s.product(x, x), t.load(bVar), both)
		build.VADDPS(both, variance, variance)
	})
	build.VMOVSS(s.sum(mean), result())
	build.VMOVSS(s.sum(variance), resolve(build.ReturnIndex(1)))
}

func correct(s isa) {
	a, aVar, b, bVar := base("a"), base("aVar"), base("b"), base("bVar")
	gain := s.broadcast(address("gain"))
	s.each(length("a"), func(t step) {
		x, y := t.load(a), t.load(b)
		side := func(name string, own, other reg.VecVirtual, to, variances reg.Register) {
			variance := t.load(variances)
			slope, divisor := s.product(variance, other), s.constant(1)
			build.VFMADD231PS(s.product(slope, other), s.broadcast(address(name+"Shrink")), divisor)
			build.VDIVPS(divisor, variance, variance)
			build.VADDPS(s.broadcast(address(name+"Drift")), variance, variance)
			t.store(variance, variances)
			build.VFMADD213PS(own, gain, slope)
			t.store(slope, to)
		}
		side("a", x, y, a, aVar)
		side("b", y, x, b, bVar)
	})
}

func addProduct(s isa) {
	alpha, a, b, y := s.broadcast(address("alpha")), base("a"), base("b"), base("y")
	s.each(length("a"), func(t step) {
		v := t.load(y)
		build.VFMADD231PS(s.product(t.load(a), t.load(b)), alpha, v)
		t.store(v, y)
	})
}

func descend(s isa) {
	a, b, moved := base("a"), base("b"), base("moved")
	rate, keep := s.broadcast(address("step")), s.broadcast(address("keep"))
	s.each(length("a"), func(t step) {
		x, y, total := t.load(a), t.load(b), t.load(moved)
		next := s.product(keep, y)
		build.VFMADD231PS(rate, x, next)
		build.VFMADD231PS(rate, y, x)
		build.VFMADD231PS(rate, y, total)
		t.store(x, a)
		t.store(next, b)
		t.store(total, moved)
	})
}
