package consumer

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"strconv"
)

// spreadsheetDigits is the length from which spreadsheets round a whole number
// and write it with an exponent.
const spreadsheetDigits = 12

// ones and highs hold the lowest and the highest bit of each byte of a word.
const ones, highs = 0x0101010101010101, 0x8080808080808080

func eightDigits(word uint64) bool {
	word ^= '0' * ones
	return (word|(word+6*ones))&(0xf0*ones) == 0
}

func skipDigits(text []byte, i int) int {
	for uint(i) < uint(len(text)) && text[i]-'0' <= 9 {
		i++
	}
	return i
}

// leadingInteger reads up to 19 digits, which always fit, and says how many it read.
func leadingInteger(text []byte) (value uint64, n int) {
	text = text[:min(len(text), 19)]
	if len(text) >= 8 { // times: their first eight digits take three multiplications
		if w := binary.LittleEndian.Uint64(text); eightDigits(w) {
			w ^= '0' * ones
			w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
			w = (w*100 + w>>16) & 0x0000ffff0000ffff
			value, n = (w*10000+w>>32)&0xffffffff, 8
		}
	}
	for n < len(text) && text[n]-'0' <= 9 {
		value = value*10 + uint64(text[n]-'0')
		n++
	}
	return value, n
}

var powersOfTen = [...]float32{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6}

// parseNumber reads a finite decimal number, with a point or a comma.
func parseNumber(text []byte, f field, style *style) (float32, *Rejection) {
	if value, ok := parsePlainNumber(text); ok {
		return value, nil
	}
	return parseUnusualNumber(bytes.TrimSpace(text), f, style)
}

// parsePlainNumber reads the likes of 4 and 4.5.
func parsePlainNumber(text []byte) (float32, bool) {
	var digits uint32
	places := -1
	for _, c := range text {
		switch {
		case c-'0' <= 9 && places < 0:
			digits = digits*10 + uint32(c-'0')
		case c-'0' <= 9:
			digits, places = digits*10+uint32(c-'0'), places+1
		case (c == '.' || c == ',') && places < 0:
			places = 0
		default:
			return 0, false
		}
	}
	// Three places may be thousands. Seven digits are exact in a float32, so one division rounds correctly.
	if len(text) == 0 || len(text) > 7 || places == 0 || places == 3 {
		return 0, false
	}
	return float32(digits) / powersOfTen[max(places, 0)], true
}

// thousands matches a number whose separator may be decimal or may group digits.
var thousands = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)

func parseUnusualNumber(text []byte, f field, style *style) (float32, *Rejection) {
	hasComma := bytes.IndexByte(text, ',') >= 0
	if hasComma != style.decimalComma && thousands.Match(text) {
		return 0, reject(ReasonBadValue, "%s %s is ambiguous: the separator may mark decimals or thousands; "+
			"write numbers with a decimal point and no grouping", f, quote(text))
	}
	pointed := text
	if hasComma {
		pointed = bytes.Replace(text, []byte(","), []byte("."), 1)
	}
	value, err := strconv.ParseFloat(string(pointed), 32)
	// ParseFloat also takes NaN, Inf, hexadecimal and underscores.
	if err != nil || bytes.ContainsAny(text, "nNxX_") {
		return 0, reject(ReasonBadValue, "%s %s is not a finite number", f, quote(text))
	}
	return float32(value), nil
}

// plainDecimal appends a positive number without its exponent or trailing
// decimal zeros, digit for digit: 1.960e2 gives 196. It also says how many zeros
// the exponent added, which are digits that the text did not hold.
func plainDecimal(dst, text []byte) (plain []byte, zeros int, ok bool) {
	point := skipDigits(text, 0)
	dst = append(dst, text[:point]...)
	end := point
	if at(text, end) == '.' {
		end = skipDigits(text, point+1)
		dst = append(dst, text[point+1:end]...)
	}
	if point == 0 {
		return nil, 0, false
	}
	if end < len(text) {
		exponent, err := strconv.ParseInt(string(text[end+1:]), 10, 8)
		if point += int(exponent); text[end]|0x20 != 'e' || err != nil || point < 1 {
			return nil, 0, false
		}
	}
	for ; len(dst) < point; zeros++ {
		dst = append(dst, '0')
	}
	if dst = dst[:point+len(bytes.TrimRight(dst[point:], "0"))]; len(dst) > point {
		dst = append(dst, 0)
		copy(dst[point+1:], dst[point:])
		dst[point] = '.'
	}
	return dst, zeros, true
}
