package kafka

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync"

	kafkago "github.com/segmentio/kafka-go"
)

// claim is what a member tells the group's leader when it joins.
type claim struct {
	Exclusive  bool  `json:"exclusive"`
	Generation int   `json:"generation"` // in which it had the partitions
	Partitions []int `json:"partitions"`
}

// balancer deals out partition numbers: whoever has a number has that partition
// of every topic. Members keep what they had as far as balance allows, because
// a partition's users move with it.
type balancer struct {
	mu    sync.Mutex
	claim claim
	dealt map[string]int // partitions for each topic, if this member led the latest round
}

func (b *balancer) ProtocolName() string { return "freshet" }

func (b *balancer) UserData() ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.dealt = nil
	return json.Marshal(b.claim)
}

// settle records this member's share. It returns what the member dealt, or nil if another did.
func (b *balancer) settle(generation int, partitions []int) map[string]int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.claim.Generation, b.claim.Partitions = generation, slices.Clone(partitions)
	return b.dealt
}

func (b *balancer) AssignGroups(members []kafkago.GroupMember, partitions []kafkago.Partition) kafkago.GroupMemberAssignments {
	counts, numbers := make(map[string]int), 0
	for _, p := range partitions {
		counts[p.Topic] = max(counts[p.Topic], p.ID+1)
		numbers = max(numbers, p.ID+1)
	}
	b.mu.Lock()
	b.dealt = counts
	b.mu.Unlock()

	slices.SortFunc(members, func(a, b kafkago.GroupMember) int { return cmp.Compare(a.ID, b.ID) })
	claims := make([]claim, len(members))
	for i, member := range members {
		_ = json.Unmarshal(member.UserData, &claims[i]) // an unreadable claim is no claim
	}
	assignments := make(kafkago.GroupMemberAssignments)
	for i, share := range deal(numbers, claims) {
		topics := make(map[string][]int)
		for _, topic := range members[i].Topics {
			topics[topic] = slices.DeleteFunc(slices.Clone(share), func(number int) bool { return number >= counts[topic] })
		}
		assignments[members[i].ID] = topics
	}
	return assignments
}

// deal returns each member's share of the numbers from 0 to numbers-1.
func deal(numbers int, claims []claim) [][]int {
	owners := make([]int, numbers) // the member with the newest claim, or -1
	for number := range owners {
		owners[number] = -1
	}
	for member, c := range claims {
		for _, number := range c.Partitions {
			if number >= 0 && number < numbers && (owners[number] < 0 || claims[owners[number]].Generation < c.Generation) {
				owners[number] = member
			}
		}
	}
	shares := make([][]int, len(claims))
	var spare []int
	for number, owner := range owners {
		if owner < 0 {
			spare = append(spare, number)
		} else {
			shares[owner] = append(shares[owner], number)
		}
	}
	quotas := quotas(numbers, shares, slices.ContainsFunc(claims, func(c claim) bool { return c.Exclusive }))
	for member, share := range shares {
		keep := min(len(share), quotas[member])
		spare, shares[member] = append(spare, share[keep:]...), share[:keep]
	}
	for member, share := range shares {
		need := quotas[member] - len(share)
		spare, shares[member] = spare[need:], append(share, spare[:need]...)
	}
	return shares
}

// quotas says how many numbers each member gets. Those that hold the most get the larger ones.
func quotas(numbers int, held [][]int, exclusive bool) []int {
	ranking := make([]int, len(held))
	for member := range ranking {
		ranking[member] = member
	}
	slices.SortStableFunc(ranking, func(a, b int) int { return cmp.Compare(len(held[b]), len(held[a])) })
	if exclusive {
		ranking = ranking[:1]
	}
	quotas := make([]int, len(held))
	for number := range numbers {
		quotas[ranking[number%len(ranking)]]++
	}
	return quotas
}
