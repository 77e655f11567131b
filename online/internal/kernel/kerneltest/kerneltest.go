// Package kerneltest runs tests and benchmarks on every kernel path.
package kerneltest

import "example.com/freshet/online/internal/kernel"

// Runner is *testing.T or *testing.B.
type Runner[T any] interface {
	Run(name string, f func(T)) bool
}

// EachPath runs f as a subtest for each path that the processor has. The path
// belongs to the whole process, so the test must not be parallel.
func EachPath[T Runner[T]](t T, f func(T)) {
	for _, path := range kernel.Paths() {
		t.Run(path.String(), func(t T) {
			defer kernel.Use(path)()
			f(t)
		})
	}
}
