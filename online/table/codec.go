package table

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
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
	w.Data = slices.Grow(w.Data, 4*len(values))[:start+4*len(values)]
	out := w.Data[start:]
	for i, v := range values {
		binary.LittleEndian.PutUint32(out[4*i:4*i+4], math.Float32bits(v))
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
func (r *Reader) Text() string { return string(r.take(r.Len(1))) }

// Float reads one value.
func (r *Reader) Float() float32 {
	var v [1]float32
	r.Floats(v[:])
	return v[0]
}

// Floats fills values.
func (r *Reader) Floats(values []float32) {
	in := r.take(4 * len(values))
	for i := range len(in) / 4 {
		values[i] = math.Float32frombits(binary.LittleEndian.Uint32(in[4*i : 4*i+4]))
	}
}
