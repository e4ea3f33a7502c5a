// Package waiver decides which findings a matrix accepts as known issues, and says what became of each waiver.
package waiver

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/matrix"
	"github.com/gpusoak/gpusoak/internal/result"
)

// Book holds waivers as they stand on one day, and remembers which were asked for.
type Book struct {
	waivers  []result.Waiver
	today    string
	used     map[int]bool
	exceeded map[int]string
}

// Open returns the book of the waivers at that time.
func Open(waivers []result.Waiver, now time.Time) *Book {
	return &Book{waivers, now.UTC().Format(time.DateOnly), map[int]bool{}, map[int]string{}}
}

// Cover returns the first waiver that accepts the cell's finding, or nil. Plants are never waived.
func (b *Book) Cover(c result.Cell, f result.Finding) *result.Waiver {
	exceeded := map[int]string{}
	for i, w := range b.waivers {
		if b.expired(w) || !matches(w, c, f) {
			continue
		}
		if exceeded[i] = excess(w, c, f); exceeded[i] == "" {
			b.used[i] = true
			return &b.waivers[i]
		}
	}
	maps.Copy(b.exceeded, exceeded)
	return nil
}

func (b *Book) expired(w result.Waiver) bool { return w.Expires < b.today }

func matches(w result.Waiver, c result.Cell, f result.Finding) bool {
	rule := matrix.Rule{Scenarios: w.Scenarios, Drivers: w.Drivers, CUDAs: w.CUDAs, GPUs: w.GPUs}
	if c.Plant != nil || f.Kind != w.Kind || !rule.Covers(c.Scenario) || !rule.Matches(matrix.Target{Driver: c.Driver, CUDA: c.CUDA, GPU: c.GPU}) {
		return false
	}
	return f.Kind != result.KindLeak || slices.ContainsFunc(f.Roots(), func(name string) bool { return ceilingFor(w, name) != "" })
}

// ceilingFor is the name under which the waiver limits a counter, if it does.
func ceilingFor(w result.Waiver, name string) string {
	for _, limited := range append([]string{name}, slices.Sorted(maps.Keys(w.UpTo))...) {
		if _, ok := w.UpTo[limited]; ok && counter.Alike(limited, name) {
			return limited
		}
	}
	return ""
}

// excess says how a leak goes beyond the waiver, if it does. Leaks that begin together are one finding, so
// each of its counters needs a ceiling, or a known leak would shelter a new one.
func excess(w result.Waiver, c result.Cell, f result.Finding) string {
	if f.Kind != result.KindLeak {
		return ""
	}
	for _, name := range f.Roots() {
		ceiling, limited := w.UpTo[ceilingFor(w, name)]
		if !limited {
			return name + " leaks too, and up_to does not name it"
		}
		s, _ := c.SeriesOf(name)
		slopes := []*result.Slope{&s.Slope, s.PerHour}
		if name == f.Counter {
			slopes = []*result.Slope{f.Slope, f.PerHour}
		}
		i := slices.IndexFunc(slopes, func(s *result.Slope) bool { return s != nil && s.Per == ceiling.Per })
		if i < 0 {
			return fmt.Sprintf("%s was not measured per %s", name, ceiling.Per)
		}
		if most := max(slopes[i].High, -slopes[i].Low); most > ceiling.Amount { // a counter may leak by falling
			return fmt.Sprintf("%s leaks up to %s, over its ceiling of %s", name, Rate(name, most, ceiling.Per), Rate(name, ceiling.Amount, ceiling.Per))
		}
	}
	return ""
}

// Rate writes the growth of a counter, as in "240 B/iteration".
func Rate(name string, amount float64, per string) string {
	c, _ := counter.Named(name)
	return counter.Amount(c.Unit, amount) + "/" + per
}

// Uses says what each waiver has done so far.
func (b *Book) Uses() []result.WaiverUse {
	var uses []result.WaiverUse
	for i, w := range b.waivers {
		status, what := result.WaiverUnused, "matched nothing; remove it if the issue is fixed"
		switch {
		case b.expired(w):
			status, what = result.WaiverExpired, "expired on "+w.Expires+"; renew or remove it"
		case b.exceeded[i] != "":
			status, what = result.WaiverExceeded, "is exceeded: "+b.exceeded[i]
		case b.used[i]:
			status, what = result.WaiverUsed, "is in use until "+w.Expires
		}
		sentence := fmt.Sprintf("the %s waiver for %s (%s) %s", w.Kind, strings.Join(w.Scenarios, " or "), w.Reason, what)
		uses = append(uses, result.WaiverUse{Waiver: w, Status: status, Sentence: sentence})
	}
	return uses
}
