package worker

import "encoding/json"

// Skipping returns the state of a rebuilt home whose workers are to pass over
// the events before a time, in Unix milliseconds, up to an offset of each topic.
func Skipping(until map[string]int64, before int64) []byte {
	h := homeLedger{Sources: map[string]*source{}}
	for topic, offset := range until {
		h.Sources[topic] = &source{SkipUntil: offset, SkipBefore: before}
	}
	state, _ := json.Marshal(h) // It holds nothing that JSON cannot.
	return state
}
