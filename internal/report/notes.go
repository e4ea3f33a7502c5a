package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
)

// Note is a remark with a label.
type Note struct{ Label, Text string }

// Notes gives what an attempt saw besides its series.
func Notes(m result.Measurements) []Note {
	var notes []Note
	for _, names := range list.GroupBy(slices.Sorted(maps.Keys(m.Absent)), func(name string) string { return m.Absent[name] }) {
		notes = append(notes, Note{"Not read", strings.Join(names, ", ") + ": " + m.Absent[names[0]]})
	}
	notes = append(notes, Note{"Held after exit", held(m.HeldAfterExit)}, Note{"Health", health(m.Health)}, Note{"Unfit for more work", m.Unfit})
	return slices.DeleteFunc(notes, func(n Note) bool { return n.Text == "" })
}

func held(amounts map[string]float64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		if c, _ := counter.Named(name); amounts[name] > 0 {
			parts = append(parts, name+" "+counter.Amount(c.Unit, amounts[name]))
		}
	}
	if len(amounts) > 0 && len(parts) == 0 {
		parts = []string{"nothing"}
	}
	return strings.Join(parts, ", ")
}

func health(h *result.Health) string {
	if h == nil {
		return ""
	}
	var parts []string
	for _, same := range list.GroupBy(h.Xids, func(x result.Xid) int { return x.Code }) {
		text := fmt.Sprintf("Xid %d (%s) after %s", same[0].Code, same[0].Class, units.Seconds(same[0].Seconds))
		if len(same) > 1 {
			text += ", " + count(len(same)) + " times in all"
		}
		parts = append(parts, text)
	}
	for _, events := range []struct {
		n    *int64
		noun string
	}{{h.ECCCorrected, "corrected ECC error"}, {h.ECCUncorrected, "uncorrected ECC error"}, {h.RemappedRows, "remapped row"}} {
		if events.n != nil {
			parts = append(parts, units.Plural(int(*events.n), events.noun))
		}
	}
	if len(h.Throttled) > 0 {
		parts = append(parts, "throttled by "+strings.Join(h.Throttled, ", "))
	}
	for _, g := range h.Series {
		parts = append(parts, fmt.Sprintf("%s %s to %s", g.Name, units.Number(g.Min), units.Number(g.Max)))
	}
	return strings.Join(parts, "; ")
}
