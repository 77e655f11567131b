package table

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// maxPackedBits lets any packed number be read with one load.
const maxPackedBits = 56

// Packed writes numbers that differ by less than 2^56, without saying how many.
// Each takes as many bits as the greatest needs above the least: none, if they
// are all the same. That is several times as quick to read as varints are.
func (w *Writer) Packed(numbers []int64) {
	if len(numbers) == 0 {
		return
	}
	least, most := numbers[0], numbers[0]
	for _, n := range numbers {
		least, most = min(least, n), max(most, n)
	}
	width := uint(bits.Len64(uint64(most - least)))
	w.Int(least)
	w.Uint(uint64(width))
	if width == 0 {
		return
	}
	at, size := len(w.Data), packedSize(len(numbers), width)
	w.Data = slices.Grow(w.Data, size+8)[:at+size]
	out := w.Data[:at+size+8]
	var word uint64
	var used uint
	for _, n := range numbers {
		word |= uint64(n-least) << (used & 63)
		binary.LittleEndian.PutUint64(out[at:], word)
		used += width
		at, word, used = at+int(used/8), word>>(used&56), used%8
	}
}

func packedSize(n int, width uint) int { return (n*int(width) + 7) / 8 }

// Packed fills numbers.
func (r *Reader) Packed(numbers []int64) {
	if len(numbers) == 0 {
		return
	}
	least, width := r.Int(), uint(r.Below(maxPackedBits+1))
	data, size := r.Rest(), packedSize(len(numbers), width)
	if r.take(size); r.Err != nil || width == 0 {
		for i := range numbers {
			numbers[i] = least
		}
		return
	}
	if len(data) < size+8 {
		data = append(data[:size:size], make([]byte, 8)...)
	}
	mask, bit := uint64(1)<<width-1, uint(0)
	for i := range numbers {
		numbers[i] = least + int64(binary.LittleEndian.Uint64(data[bit/8:bit/8+8])>>(bit%8)&mask)
		bit += width
	}
}
