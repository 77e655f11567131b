package kafka

import (
	"hash/crc32"
	"hash/fnv"
	"unsafe"
)

// Partitioner maps a key to one of so many partitions, without allocating.
type Partitioner func(key string, partitions int) int

// Partitioners holds the default partitioners of the common clients, by name.
var Partitioners = map[string]Partitioner{"murmur2": Murmur2, "crc32": CRC32, "fnv1a": FNV1a}

// Murmur2 partitions as the Java client and franz-go do. kafka-go has it only
// behind an interface that takes a whole message and a list of partitions.
func Murmur2(key string, partitions int) int {
	const seed, m = 0x9747b28c, 0x5bd1e995
	h := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		k := (uint32(key[0]) | uint32(key[1])<<8 | uint32(key[2])<<16 | uint32(key[3])<<24) * m
		h = h*m ^ (k^k>>24)*m
	}
	if len(key) > 0 {
		for i := range len(key) {
			h ^= uint32(key[i]) << (8 * i)
		}
		h *= m
	}
	h = (h ^ h>>13) * m
	return int((h ^ h>>15) & 0x7fffffff % uint32(partitions))
}

// CRC32 partitions as librdkafka does: kcat and Confluent's Python, Node, Go and .NET clients.
func CRC32(key string, partitions int) int {
	return int(crc32.ChecksumIEEE(bytesOf(key)) % uint32(partitions))
}

// FNV1a partitions as Sarama and kafka-go's Hash balancer do.
func FNV1a(key string, partitions int) int {
	hash := fnv.New32a()
	_, _ = hash.Write(bytesOf(key)) // a hash never fails
	partition := int(int32(hash.Sum32())) % partitions
	return max(partition, -partition)
}

// bytesOf and stringOf lend their argument's memory to a function that only reads it.
func bytesOf(s string) []byte  { return unsafe.Slice(unsafe.StringData(s), len(s)) }
func stringOf(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
