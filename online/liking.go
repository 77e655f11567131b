package online

import "math"

// Liking says how much an entry of the history speaks for items like it: 1 for
// a click or an average rating, more for a stronger event or a higher rating,
// and below 0 for a dislike or a rating at the bottom of the scale.
func (u *User) Liking(e *Entry) float32 {
	liking := e.Weight()
	if liking < 0 {
		return -float32(math.Sqrt(float64(-liking)))
	}
	if liking != 1 {
		liking = float32(math.Sqrt(float64(liking)))
	}
	if e.Rated() {
		liking *= u.Scale.liking(e.Rating)
	}
	return liking
}

// liking falls only near the bottom of the scale: that someone chose an item
// says much about their taste, even if they then found it middling.
func (s Scale) liking(rating float32) float32 {
	const lowest, slope, topBonus = -0.1, 4, 0.25
	switch rating = s.Tame(rating); {
	case rating > s.Mean:
		return 1 + topBonus*(rating-s.Mean)/(s.High-s.Mean)
	case rating < s.Mean:
		return min(1, lowest+slope*(rating-s.Low)/(s.Mean-s.Low))
	}
	return 1
}
