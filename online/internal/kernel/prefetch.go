package kernel

//go:generate go run -C gen . -family prefetch -pkg kernel -out ../prefetch_amd64.s -stubs ../prefetch_amd64.go

import "unsafe"

// Intent says what memory is fetched for.
type Intent bool

const (
	// ToRead leaves other cores their copies.
	ToRead Intent = false
	// ToWrite takes theirs away at once, which saves a second wait at the write.
	ToWrite Intent = true
)

// Prefetch asks the processor to bring values into its cache. It reads nothing,
// so it needs no lock. Where there is no assembly it does nothing.
func Prefetch[T any](values []T, intent Intent) {
	if len(values) > 0 {
		prefetch(uintptr(unsafe.Pointer(&values[0])), uintptr(len(values))*unsafe.Sizeof(values[0]), bool(intent))
	}
}

// PrefetchOne is Prefetch for reading a single value.
func PrefetchOne[T any](value *T) {
	prefetch(uintptr(unsafe.Pointer(value)), unsafe.Sizeof(*value), false)
}

// PrefetchText is Prefetch for reading a string.
func PrefetchText(text string) {
	Prefetch(unsafe.Slice(unsafe.StringData(text), len(text)), ToRead)
}

// PrefetchShared is Prefetch for what there is of values[from:to], in a slice that another
// goroutine may be replacing. At worst the wrong memory is fetched, which is harmless.
func PrefetchShared[T float32 | uint32](values *[]T, from, to int, intent Intent) {
	prefetchWords(uintptr(unsafe.Pointer(values)), from, to, bool(intent))
}

// PrefetchAt is Prefetch for the start of the value at an index within a slice's capacity, if there is one.
func PrefetchAt[T any](values []T, index int, intent Intent) {
	const start = 96
	if index < cap(values) {
		value := &values[:index+1][index]
		prefetch(uintptr(unsafe.Pointer(value)), min(unsafe.Sizeof(*value), start), bool(intent))
	}
}
