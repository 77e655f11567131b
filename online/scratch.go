package online

// Scratch is a goroutine's memory to work in.
type Scratch struct{ values []float32 }

// Zeros returns n zeros, valid until the call that the Scratch was passed to returns.
func (s *Scratch) Zeros(n int) []float32 {
	used := len(s.values)
	if used+n > cap(s.values) {
		s.values, used = make([]float32, 0, 2*(cap(s.values)+n)), 0
	}
	s.values = s.values[:used+n]
	values := s.values[used : used+n : used+n]
	clear(values)
	return values
}

func (s *Scratch) reset() { s.values = s.values[:0] }
