package factor

import "math"

// levels are the biases that everyone shares. Like every parameter in this
// package they are in units of the ratings' spread, measured from their mean.
type levels struct {
	mean    float32
	newItem float32 // how an item with few ratings tends to differ
	newUser float32 // how a user with few ratings tends to differ
	steady  float32 // 0 where users have moods of the usual size, near 1 where they have none
	ratings float32 // how many they have been learned from
}

// rater is what the biases know of a user.
type rater struct {
	bias        float32
	sensitivity float32 // how much more than others the user follows the item's bias
	niche       float32 // how much the user prefers obscure items
	novelty     float32
}

// standing is what the biases know of an item.
type standing struct {
	bias      float32
	novelty   float32
	obscurity float32
}

// novelty falls from 1 to 0 as ratings gather.
func novelty(ratings float32) float32 { return 1 / sqrt(1+ratings) }

func standingOf(bias, ratings float32) standing {
	n := novelty(ratings)
	// Obscurity is 0 at about 25 ratings, and stays between -1.8 and 2.2.
	return standing{bias: bias, novelty: n, obscurity: 4*sqrt(n) - 1.8}
}

// expect returns b_ui.
func (l levels) expect(u rater, i standing) float32 {
	return l.mean + l.newUser*u.novelty + u.bias +
		l.newItem*i.novelty + (1+u.sensitivity)*i.bias + u.niche*i.obscurity
}

// norm is the weight of each term in a sum over n items.
func norm(n int) float32 { return 1 / sqrt(float32(max(n, 1))) }

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }
