package online

// Kind says what an event does to the engine.
type Kind uint8

const (
	// Click is any interaction without a rating: a view, a purchase, a dislike.
	Click Kind = iota
	// Rating is an interaction whose Value says how much the user liked the item.
	Rating
	// ItemUpdate changes the item's entry in the catalogue.
	ItemUpdate
	// Forget removes the user.
	Forget
)

// Event is one record of the stream. The engine copies the text that it keeps,
// so the strings may be slices of a large buffer.
type Event struct {
	// User is empty for anonymous traffic, which feeds trends only.
	User string
	Item string
	// Type is the name that the producer gave, such as "purchase". Learning
	// ignores it: Kind, Weight and Repeatable carry its meaning.
	Type string
	// Time is in Unix milliseconds, or 0 when unknown.
	Time int64
	// ID is a hash of the producer's event id, or 0 when there is none.
	ID uint64
	// Details is set for an ItemUpdate.
	Details *Details
	// Value is the rating.
	Value float32
	// Weight is the strength of the interaction: 1 for a click, below 0 for a
	// dislike. 0 stands for 1.
	Weight float32
	Kind   Kind
	// Repeatable leaves the item eligible for this user's list.
	Repeatable bool
}

// Details are the catalogue fields that an item event carries. A nil field is
// left as it was; an empty one is cleared.
type Details struct {
	Title     *string
	Tags      []string
	Features  []float32
	Available *bool
	// Published is in Unix milliseconds.
	Published *int64
}

// MaxTime is the latest time that an event may carry: the end of the year 2199.
const MaxTime = 7_258_118_400_000 - 1
