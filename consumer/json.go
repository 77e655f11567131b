package consumer

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// scanner checks a whole record against RFC 8259 in one pass, and notes the
// values at the wanted paths as it goes. It exists because the paths are known
// only at run time, and libraries that allow that either allocate or accept
// malformed JSON.
//
// Its methods take the position of a token and return the position after it, or
// -1 after noting where the record went wrong.
type scanner struct {
	record
	unescaped []byte // holds the strings that had escapes
	failedAt  int
	tooDeep   bool
}

// scan reads data, which must be one object, into the slots of root.
func (s *scanner) scan(data []byte, root *pathNode) bool {
	clear(s.shapes)
	s.unescaped, s.tooDeep = s.unescaped[:0], false
	i := skipSpace(data, 0)
	if at(data, i) != '{' {
		s.fail(i)
		return false
	}
	if i = s.object(data, i, root, 1); i < 0 {
		return false
	}
	s.failedAt = skipSpace(data, i)
	return s.failedAt == len(data)
}

func (s *scanner) fail(i int) int {
	s.failedAt = i
	return -1
}

// at is data[i], or 0 past the end.
func at(data []byte, i int) byte {
	if uint(i) < uint(len(data)) {
		return data[i]
	}
	return 0
}

func skipSpace(data []byte, i int) int {
	const spaces = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\r'
	for uint(i) < uint(len(data)) && data[i] <= ' ' && uint64(spaces)>>data[i]&1 != 0 {
		i++
	}
	return i
}

// value reads any value. node is nil when nothing in it is wanted.
func (s *scanner) value(data []byte, i int, node *pathNode, depth int) int {
	var end int
	var found shape
	switch c := at(data, i); c {
	case '"':
		text, end := s.text(data, i, node != nil)
		s.note(node, text, quoted)
		return end
	case '{', '[':
		if s.tooDeep = depth == MaxDepth; s.tooDeep {
			return s.fail(i)
		}
		if c == '{' {
			end, found = s.object(data, i, node, depth+1), object
		} else {
			end, found = s.array(data, i, node, depth+1), array
		}
	case 't':
		end, found = s.word(data, i, "true"), boolean
	case 'f':
		end, found = s.word(data, i, "false"), boolean
	case 'n':
		end, found = s.word(data, i, "null"), absent
	default:
		end, found = s.number(data, i), number
	}
	if end >= 0 {
		s.note(node, data[i:end], found)
	}
	return end
}

func (s *scanner) note(node *pathNode, text []byte, found shape) {
	if node != nil && node.slot >= 0 {
		s.texts[node.slot], s.shapes[node.slot] = text, found
	}
}

func (s *scanner) object(data []byte, i int, node *pathNode, depth int) int {
	if i = skipSpace(data, i+1); at(data, i) == '}' {
		return i + 1
	}
	for {
		child, start := node.shortChild(data, i)
		if child == nil {
			if child, start = s.key(data, i, node); start < 0 {
				return start
			}
		}
		// A string without escapes, which most values are, is taken here and now.
		if start = skipSpace(data, start); at(data, start) == '"' {
			i = skipPlain(data, start+1)
		}
		if i > start && at(data, i) == '"' {
			s.note(child, data[start+1:i], quoted)
			i++
		} else if i = s.value(data, start, child, depth); i < 0 {
			return i
		}
		if at(data, i) != ',' {
			if i = skipSpace(data, i); at(data, i) == '}' {
				return i + 1
			}
			if at(data, i) != ',' {
				return s.fail(i)
			}
		}
		i = skipSpace(data, i+1)
	}
}

// key reads a member's key and colon, and returns the child of node that it names, if any.
func (s *scanner) key(data []byte, i int, node *pathNode) (*pathNode, int) {
	if at(data, i) != '"' {
		return nil, s.fail(i)
	}
	key, i := s.text(data, i, node != nil)
	if i < 0 {
		return nil, i
	}
	if i = skipSpace(data, i); at(data, i) != ':' {
		return nil, s.fail(i)
	}
	if node == nil {
		return nil, i + 1
	}
	return node.child(key), i + 1
}

func (s *scanner) array(data []byte, i int, node *pathNode, depth int) int {
	if i = skipSpace(data, i+1); at(data, i) == ']' {
		return i + 1
	}
	for index := int64(0); ; index++ {
		var child *pathNode
		if node != nil && len(node.children) > 0 {
			var digits [20]byte
			child = node.child(strconv.AppendInt(digits[:0], index, 10))
		}
		if i = s.value(data, i, child, depth); i < 0 {
			return i
		}
		switch i = skipSpace(data, i); at(data, i) {
		case ']':
			return i + 1
		case ',':
			i = skipSpace(data, i+1)
		default:
			return s.fail(i)
		}
	}
}

func (s *scanner) word(data []byte, i int, word string) int {
	if end := i + len(word); end <= len(data) && string(data[i:end]) == word {
		return end
	}
	return s.fail(i)
}

func (s *scanner) number(data []byte, i int) int {
	if at(data, i) == '-' {
		i++
	}
	if at(data, i) == '0' {
		i++
	} else if i = s.digits(data, i); i < 0 {
		return i
	}
	if at(data, i) == '.' {
		i = s.digits(data, i+1)
	}
	if at(data, i)|0x20 == 'e' {
		if i++; at(data, i) == '+' || at(data, i) == '-' {
			i++
		}
		i = s.digits(data, i)
	}
	return i
}

func (s *scanner) digits(data []byte, i int) int {
	end := i
	if i+8 <= len(data) && eightDigits(binary.LittleEndian.Uint64(data[i:])) {
		end += 8
	}
	if end = skipDigits(data, end); end > i {
		return end
	}
	return s.fail(i)
}

// text reads a string and returns its content, if that is wanted.
func (s *scanner) text(data []byte, i int, wanted bool) ([]byte, int) {
	start := i + 1
	if i = skipPlain(data, start); at(data, i) == '"' {
		return data[start:i], i + 1
	}
	mark := len(s.unescaped)
	for {
		s.unescaped = append(s.unescaped, data[start:i]...)
		if at(data, i) != '\\' {
			break
		}
		if start = s.escape(data, i); start < 0 {
			return nil, start
		}
		i = skipPlain(data, start)
	}
	if at(data, i) != '"' {
		return nil, s.fail(i)
	}
	if !wanted {
		s.unescaped = s.unescaped[:mark]
	}
	return s.unescaped[mark:], i + 1
}

// skipPlain finds the next quote, backslash or control character, eight bytes at a time.
func skipPlain(data []byte, i int) int {
	for ; i+8 <= len(data); i += 8 {
		w := binary.LittleEndian.Uint64(data[i:])
		// Subtracting sets the high bit of a byte that was smaller. The borrow can
		// only mislead about later bytes, and the first is all that is needed.
		if hits := ((w ^ ones*'"' - ones) | (w ^ ones*'\\' - ones) | (w - ones*' ')) &^ w & highs; hits != 0 {
			return i + bits.TrailingZeros64(hits)/8
		}
	}
	for i < len(data) && data[i] != '"' && data[i] != '\\' && data[i] >= ' ' {
		i++
	}
	return i
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func (s *scanner) escape(data []byte, i int) int {
	if c := shortEscapes[at(data, i+1)]; c != 0 {
		s.unescaped = append(s.unescaped, c)
		return i + 2
	}
	r, ok := codeUnit(data, i)
	if !ok {
		return s.fail(i)
	}
	if utf16.IsSurrogate(r) {
		low, _ := codeUnit(data, i+6)
		if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
			// Half a pair stays invalid: a replacement character would merge distinct ids.
			s.unescaped = append(s.unescaped, 0xff)
			return i + 6
		}
		i += 6
	}
	s.unescaped = utf8.AppendRune(s.unescaped, r)
	return i + 6
}

// codeUnit reads \uXXXX.
func codeUnit(data []byte, i int) (rune, bool) {
	if i+6 > len(data) || data[i] != '\\' || data[i+1] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(data[i+2:i+6]), 16, 16)
	return rune(unit), err == nil
}

// elements returns the values of an array that has already been checked.
func elements(data []byte, limit int) (texts [][]byte, shapes []shape) {
	s := scanner{record: record{texts: make([][]byte, 1), shapes: make([]shape, 1)}}
	var first pathNode
	for i := skipSpace(data, 1); i < len(data)-1 && len(texts) <= limit; {
		i = skipSpace(data, s.value(data, i, &first, 1))
		texts, shapes = append(texts, s.texts[0]), append(shapes, s.shapes[0])
		i = skipSpace(data, i+1)
	}
	return texts, shapes
}
