//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func fastest() Path {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA:
		return Portable
	case x.HasAVX512 && x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL && x.HasAVX512VNNI:
		return AVX512
	default:
		return AVX2
	}
}

// The assembly jumps to these on the portable path, which linters cannot see.
var _ = []any{
	dotPortable, axpyPortable, scalePortable, axpbyPortable, findPortable, exp2ScaledPortable, logEachPortable,
	scanPortable, forecastPortable, correctPortable, addProductPortable, descendPortable,
	highestPortable, dotsPortable, addMixedPortable, countAbovePortable,
}
