package table

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Writer appends values to a buffer: numbers as varints, floats as little-endian bits.
type Writer struct{ Data []byte }

// Uint writes an unsigned number.
func (w *Writer) Uint(n uint64) { w.Data = binary.AppendUvarint(w.Data, n) }

// Int writes a signed number.
func (w *Writer) Int(n int64) { w.Data = binary.AppendVarint(w.Data, n) }

// Len writes a length.
func (w *Writer) Len(n int) { w.Uint(uint64(n)) }

// Bool writes 0 or 1.
func (w *Writer) Bool(b bool) {
	if b {
		w.Uint(1)
	} else {
		w.Uint(0)
	}
}

// Text writes a string after its length.
func (w *Writer) Text(s string) {
	w.Len(len(s))
	w.Data = append(w.Data, s...)
}

// Float writes one value.
func (w *Writer) Float(v float32) {
	w.Data = binary.LittleEndian.AppendUint32(w.Data, math.Float32bits(v))
}

// Floats writes values, without their number.
func (w *Writer) Floats(values []float32) {
	start := len(w.Data)
	w.Data = append(w.Data, bytesOf(values)...)
	toLittleEndian(w.Data[start:])
}

func bytesOf(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}

// toLittleEndian converts floats between this processor's byte order and the stored one.
func toLittleEndian(floats []byte) {
	if cpu.IsBigEndian {
		for float := range slices.Chunk(floats, 4) {
			slices.Reverse(float)
		}
	}
}

// ErrMalformed says that encoded data is cut short or holds an impossible value.
var ErrMalformed = errors.New("malformed data")

// Reader reads what a Writer wrote. After the first fault it returns zeros, so
// a caller checks Err once for a whole record.
type Reader struct {
	Data []byte
	Err  error
	at   int
}

// Rest returns what has not been read.
func (r *Reader) Rest() []byte { return r.Data[r.at:] }

// Fail stops the reader.
func (r *Reader) Fail() { r.at, r.Err = len(r.Data), ErrMalformed }

// Uint reads an unsigned number.
func (r *Reader) Uint() uint64 {
	if r.at < len(r.Data) && r.Data[r.at] < 0x80 {
		r.at++
		return uint64(r.Data[r.at-1])
	}
	return r.longUint()
}

func (r *Reader) longUint() uint64 {
	// Lengths are unpredictable, so up to eight bytes are read without branching on them.
	if len(r.Data)-r.at >= 8 {
		word := binary.LittleEndian.Uint64(r.Data[r.at:])
		if ends := ^word & 0x8080808080808080; ends != 0 {
			r.at += bits.TrailingZeros64(ends)/8 + 1
			word &= ends ^ (ends - 1)
			word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
			word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
			return word&0x000000000fffffff | word&0x0fffffff00000000>>4
		}
	}
	n, size := binary.Uvarint(r.Rest())
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.at += size
	return n
}

// Int reads a signed number.
func (r *Reader) Int() int64 {
	n := r.Uint()
	return int64(n>>1) ^ -int64(n&1)
}

// Below reads a number that must be less than limit.
func (r *Reader) Below(limit int) int {
	n := r.Uint()
	if n >= uint64(limit) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Len reads the number of things that follow, each of at least size bytes. A
// damaged length therefore cannot ask for more memory than the data fills.
func (r *Reader) Len(size int) int { return r.Below(len(r.Rest())/size + 1) }

// Bool reads 0 or 1.
func (r *Reader) Bool() bool { return r.Below(2) == 1 }

func (r *Reader) take(n int) []byte {
	if n > len(r.Rest()) {
		r.Fail()
		return nil
	}
	r.at += n
	return r.Data[r.at-n : r.at]
}

// Text reads a string.
func (r *Reader) Text() string { return strings.Clone(r.Borrow()) }

// Borrow reads a string without copying it. It lasts only while Data is unchanged.
func (r *Reader) Borrow() string {
	text := r.take(int(min(r.Uint(), math.MaxInt32)))
	return unsafe.String(unsafe.SliceData(text), len(text))
}

// Float reads one value.
func (r *Reader) Float() float32 {
	var v [1]float32
	r.Floats(v[:])
	return v[0]
}

// Floats fills values.
func (r *Reader) Floats(values []float32) {
	copy(bytesOf(values), r.take(4*len(values)))
	toLittleEndian(bytesOf(values))
}
