package consumer

import (
	"encoding/binary"
	"unsafe"
)

const arenaBlockBytes = 32 << 10

// arena makes strings in blocks, so that thousands of ids cost one allocation.
// Bytes before used belong to strings and are never written again.
type arena struct {
	block []byte
	used  int
}

// room returns space for at least n bytes, which take then claims.
func (a *arena) room(n int) []byte {
	if a.used+n > len(a.block) {
		// Blocks start small, for decoders that read only a record or two.
		a.block, a.used = make([]byte, n+min(2*len(a.block), arenaBlockBytes)), 0
	}
	return a.block[a.used:]
}

func (a *arena) take(n int) string {
	a.used += n
	return unsafe.String(&a.block[a.used-n], n)
}

// keep copies text, which must not be empty.
func (a *arena) keep(text []byte) string {
	return a.take(copy(a.room(len(text)), text))
}

// keepASCII is keep for text that it finds to be ASCII. It works in whole words,
// so it may also decline because of what follows the text, or because nothing does.
func (a *arena) keepASCII(text []byte) (kept string, ok bool) {
	words := (len(text) + 7) &^ 7
	if words > cap(text) {
		return "", false
	}
	from, to := text[:words], a.room(words)
	var all uint64
	for i := 0; i < words; i += 8 {
		word := binary.LittleEndian.Uint64(from[i:])
		binary.LittleEndian.PutUint64(to[i:], word)
		all |= word
	}
	return a.take(len(text)), all&highs == 0
}
