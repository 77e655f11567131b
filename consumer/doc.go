// Package consumer turns records into events. One Decoder stands behind Kafka
// records, HTTP bodies, JSON Lines and delimited rows, so that an event means
// the same thing however it arrives.
//
// A record is first split into values (json.go, columns.go). The values are
// then read as ids, a type, a rating and a time (decode.go). A record that
// gives no event gives a Rejection, which a Tally counts.
package consumer

// Limits on input. A record past one of them is rejected.
const (
	// MaxRecordBytes bounds a Kafka record, a line and a quoted row.
	MaxRecordBytes = 1 << 20
	// MaxDepth bounds the nesting of JSON objects and arrays.
	MaxDepth = 64
	// MaxIDBytes bounds a user id, an item id and a tag.
	MaxIDBytes = 1024
	// MaxTitleBytes bounds an item's title.
	MaxTitleBytes = 4096
	// MaxTags bounds the tags of one item.
	MaxTags = 256
	// MaxFeatures bounds the numeric features of one item.
	MaxFeatures = 4096
	// MaxRating bounds the size of a rating, on either side of zero.
	MaxRating = 1e9
	// MaxWeight bounds the size of a type's weight, on either side of zero.
	MaxWeight = 100
)
