package neighbor

import "example.com/freshet/online"

// Shrunken makes a model treat small data as large: it hashes, and an item model
// keeps rows of limit neighbours and pairs items that far apart in a history.
func Shrunken(build func(*online.Schema) online.Model, limit int) func(*online.Schema) online.Model {
	return func(s *online.Schema) online.Model {
		model := build(s)
		if m := itemModelOf(model); m != nil {
			m.limit, m.window, m.alwaysHash = limit, limit, true
		} else {
			model.(*userModel).alwaysHash = true
		}
		return model
	}
}

func itemModelOf(model online.Model) *itemModel {
	if m, ok := model.(learnedModel); ok {
		return m.itemModel
	}
	m, _ := model.(*itemModel)
	return m
}

// RowCapacity is the most neighbours that an item has between events.
const RowCapacity = rowLimit + rowLimit/2

// Window is how far apart two entries of a history may be to be paired online.
const Window = window

// Largest returns the indexes of the k largest values.
func Largest(values []float32, k int) (indexes []int) {
	s := selection{values: values}
	best := s.best(k)
	for i, v := range values {
		if best.passes(v) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
