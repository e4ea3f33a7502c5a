package plan

import (
	"cmp"
	"container/heap"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/units"
)

// assign splits the jobs into cells and gives each a GPU. The cells come in the jobs' order.
func assign(jobs []job) []Cell {
	total := 0
	for _, j := range jobs {
		total += j.size()
	}
	cells := make([]Cell, 0, total)
	var free []share
	ids := idSet{}
	for _, j := range jobs {
		first := len(cells)
		cells = j.split(cells, ids)
		if j.status == Ready && !j.pinned() {
			free = append(free, share{j.queue, cells[first:]})
		}
	}
	// Those with the least choice choose first, and long ones before short ones, which fill the gaps.
	slices.SortStableFunc(free, func(a, b share) int {
		return cmp.Or(cmp.Compare(a.queue.Len(), b.queue.Len()), cmp.Compare(b.replicas[0].Estimate, a.replicas[0].Estimate))
	})
	for _, s := range free {
		s.queue.deal(s.replicas)
	}
	return cells
}

// share is the replicas of one job with the GPUs that they may have.
type share struct {
	queue    *queue
	replicas []Cell
}

// split appends the job's cells. Only pinned ones have their GPU yet.
func (j job) split(cells []Cell, ids idSet) []Cell {
	stem := idStem(j.work.Scenario, j.cell)
	for i := range j.size() {
		c := Cell{Cell: j.cell, Status: j.status, Reason: j.reason}
		if j.status != Skipped {
			c.Estimate = estimate(j.work.Scenario, c.Duration)
		}
		if j.size() > 1 {
			c.Replica = i + 1
		}
		if j.pinned() {
			s := j.slots[i]
			s.take(&c)
			if c.Pinned = true; !s.usable() {
				c.Status, c.Reason = NoHost, s.away
			}
		}
		c.ID = ids.issue(stem, c.Cell)
		cells = append(cells, c)
	}
	return cells
}

func (s *slot) take(c *Cell) {
	c.Host, c.GPUUUID = s.host.Name, s.gpu.UUID
	s.load += c.Estimate
}

// queue is a heap of GPUs, with the next to be given a cell on top. Queues share GPUs, so a ticket's
// load may be out of date; as loads only grow, it is enough to renew a ticket when it surfaces.
type queue []ticket

type ticket struct {
	*slot
	loadThen units.Seconds
}

func newQueue(slots []*slot) *queue {
	q := queue(list.Map(slots, func(s *slot) ticket { return ticket{s, s.load} }))
	heap.Init(&q)
	return &q
}

// deal gives the replicas to distinct hosts, and goes round again when it runs out of hosts.
func (q *queue) deal(replicas []Cell) {
	for len(replicas) > 0 {
		var drawn []ticket
		used := map[string]bool{}
		for len(replicas) > 0 && q.Len() > 0 {
			t := q.draw()
			drawn = append(drawn, t)
			if !used[t.host.Name] {
				used[t.host.Name] = true
				t.take(&replicas[0])
				replicas = replicas[1:]
			}
		}
		for _, t := range drawn {
			heap.Push(q, ticket{t.slot, t.load})
		}
	}
}

func (q *queue) draw() ticket {
	for top := &(*q)[0]; top.loadThen != top.load; {
		top.loadThen = top.load
		heap.Fix(q, 0)
	}
	return heap.Pop(q).(ticket)
}

// Less puts the least loaded first, then the idle, then the least recently tested. Among equals it
// takes one GPU of each host before a second, since soaks that share a host blur its counters.
func (q queue) Less(i, j int) bool {
	a, b := q[i], q[j]
	if a.loadThen != b.loadThen {
		return a.loadThen < b.loadThen
	}
	if idle := a.gpu.Running == ""; idle != (b.gpu.Running == "") {
		return idle
	}
	return cmp.Or(a.gpu.LastTested.Compare(b.gpu.LastTested), a.index-b.index, strings.Compare(a.host.Name, b.host.Name)) < 0
}

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(t any)   { *q = append(*q, t.(ticket)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
