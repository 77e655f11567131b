package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() { families["prefetch"] = prefetch }

// prefetch needs only SSE, so it has one form for every path.
func prefetch() {
	build.TEXT("prefetch", build.NOSPLIT, "func(start, bytes uintptr)")
	prefetchLines(build.Load(build.Param("start"), build.GP64()), build.Load(build.Param("bytes"), build.GP64()))

	build.TEXT("prefetchWords", build.NOSPLIT, "func(slice uintptr)")
	slice, start, bytes := build.Load(build.Param("slice"), build.GP64()), build.GP64(), build.GP64()
	build.MOVQ(operand.Mem{Base: slice}, start)
	build.MOVQ(operand.Mem{Base: slice, Disp: 8}, bytes)
	build.SHLQ(operand.U8(2), bytes)
	prefetchLines(start, bytes)
}

func prefetchLines(at, bytes reg.Register) {
	const line = 64
	end := bytes
	build.ADDQ(at, end)
	build.ANDQ(operand.I8(-line), at)
	build.Label("next")
	build.PREFETCHT0(operand.Mem{Base: at})
	build.ADDQ(operand.U8(line), at)
	build.CMPQ(at, end)
	build.JB(operand.LabelRef("next"))
	build.RET()
}
