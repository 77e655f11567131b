// Package kernel holds the inner loops of learning and ranking.
//
// On amd64 each kernel is assembly, written by the generator in gen and chosen
// at run time. Elsewhere, or with the build tag purego, it is gonum or plain Go.
// The paths agree up to rounding. GODEBUG=cpu.avx512f=off holds a process to
// AVX2, and GODEBUG=cpu.avx2=off to the portable path.
//
// A kernel over two slices takes its length from the first and panics if the
// second is shorter. The two may be the same slice but must not partly overlap.
package kernel

import "slices"

// A Path is one implementation of all the kernels.
type Path uint8

// The paths, slowest first. The assembly depends on these values.
const (
	Portable Path = iota
	AVX2          // with FMA
	AVX512        // with VNNI
)

// String returns the path's name in lower case.
func (p Path) String() string { return [...]string{"portable", "avx2", "avx512"}[p] }

// active is read by every assembly kernel.
var active = fastest()

// Active returns the path in use.
func Active() Path { return active }

// Paths returns the paths that this process can run, slowest first.
func Paths() []Path { return []Path{Portable, AVX2, AVX512}[:fastest()+1] }

// Use switches the whole process to one of Paths and returns a function that
// switches it back. It is for tests and benchmarks: no kernel may be running.
func Use(p Path) (restore func()) {
	if !slices.Contains(Paths(), p) {
		panic("kernel: this processor cannot run the " + p.String() + " path")
	}
	previous := active
	active = p
	return func() { active = previous }
}
