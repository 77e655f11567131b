package kernel

//go:generate go run -C gen . -family prefetch -pkg kernel -out ../prefetch_amd64.s -stubs ../prefetch_amd64.go

import "unsafe"

// Prefetch asks the processor to bring values into its cache. It reads nothing,
// so it needs no lock. Where there is no assembly it does nothing.
func Prefetch[T any](values []T) {
	if len(values) > 0 {
		prefetch(uintptr(unsafe.Pointer(&values[0])), uintptr(len(values))*unsafe.Sizeof(values[0]))
	}
}

// PrefetchShared is Prefetch for a slice that another goroutine may be
// replacing. At worst the wrong memory is fetched, which is harmless.
func PrefetchShared[T float32 | uint32](values *[]T) { prefetchWords(uintptr(unsafe.Pointer(values))) }
