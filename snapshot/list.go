package snapshot

import (
	"math"
	"strconv"
	"unicode/utf8"

	"example.com/freshet/online"
)

// Kind says whose list a key holds.
type Kind string

const (
	// Top is a user's list; its id is the user.
	Top Kind = "top"
	// Similar holds the items most like one; its id is that item.
	Similar Kind = "similar"
	// Popular is what is trending; its id is a tag, or empty for all items.
	Popular Kind = "popular"
)

func appendKey(dst []byte, namespace string, kind Kind, id string) []byte {
	dst = append(append(append(dst, namespace...), ':'), kind...)
	if kind == Popular && id == "" {
		return dst
	}
	return append(append(dst, ':'), id...)
}

// AppendList appends a list as Redis holds it, with scores to four significant
// digits. updated is in Unix milliseconds. It allocates only to grow dst.
func AppendList(dst []byte, items []online.Scored, updated int64) []byte {
	dst = append(dst, `{"items":[`...)
	for i := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, `{"id":"`...)
		dst = appendText(dst, items[i].ID)
		dst = append(dst, `","score":`...)
		dst = appendScore(dst, items[i].Score)
		dst = append(dst, '}')
	}
	dst = append(dst, `],"updated":`...)
	return append(strconv.AppendInt(dst, updated, 10), '}')
}

func appendText(dst []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c-' ' >= utf8.RuneSelf-' ' || c == '"' || c == '\\' {
			return appendEscaped(append(dst, text[:i]...), text[i:])
		}
	}
	return append(dst, text...)
}

func appendEscaped(dst []byte, text string) []byte {
	const hex = "0123456789abcdef"
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

// appendScore rounds by hand in the usual range, because strconv would take most
// of a list's time.
func appendScore(dst []byte, score float32) []byte {
	x := math.Abs(float64(score))
	if x == 0 || math.IsNaN(x) {
		return append(dst, '0')
	}
	if score < 0 {
		dst = append(dst, '-')
	}
	if x < 1e-6 || x >= 999 {
		return strconv.AppendFloat(dst, min(x, 3.4e38), 'g', 4, 64)
	}
	decimals := 1
	for x *= 10; x < 999.95; x *= 10 {
		decimals++
	}
	n := uint32(x + 0.5)
	if n == 10000 {
		n, decimals = 1000, decimals-1
	}
	a, b, c, d := byte('0'+n/1000), byte('0'+n/100%10), byte('0'+n/10%10), byte('0'+n%10)
	switch decimals {
	case 1:
		dst = append(dst, a, b, c, '.', d)
	case 2:
		dst = append(dst, a, b, '.', c, d)
	case 3:
		dst = append(dst, a, '.', b, c, d)
	default:
		dst = append(dst, '0', '.')
		for range decimals - 4 {
			dst = append(dst, '0')
		}
		dst = append(dst, a, b, c, d)
	}
	end := len(dst)
	for dst[end-1] == '0' {
		end--
	}
	if dst[end-1] == '.' {
		end--
	}
	return dst[:end]
}
