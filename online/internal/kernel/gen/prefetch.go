package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

func init() { families["prefetch"] = prefetch }

// prefetch needs only SSE, so it has one form for every path.
func prefetch() {
	const line = 64
	build.TEXT("prefetch", build.NOSPLIT, "func(start, bytes uintptr)")
	at, end := build.Load(build.Param("start"), build.GP64()), build.Load(build.Param("bytes"), build.GP64())
	build.ADDQ(at, end)
	build.ANDQ(operand.I8(-line), at)
	build.Label("next")
	build.PREFETCHT0(operand.Mem{Base: at})
	build.ADDQ(operand.U8(line), at)
	build.CMPQ(at, end)
	build.JB(operand.LabelRef("next"))
	build.RET()
}
