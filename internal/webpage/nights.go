package webpage

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/internal/report"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/version"
)

// mostRows bounds a Night, and a table of them.
const mostRows = 120

// Night is as much of a run as the index shows. It is stored, so its JSON only ever gains fields.
type Night struct {
	SchemaVersion int            `json:"schema_version"`
	RunID         string         `json:"run_id"`
	Name          string         `json:"name"`
	Verdict       result.Verdict `json:"verdict"`
	Reason        string         `json:"reason"`
	Simulated     bool           `json:"simulated"`
	PartOf        string         `json:"part_of,omitempty"` // a step of a qualification or a bisection is no night
	Started       time.Time      `json:"started"`
	Tested        int            `json:"gpus_tested"`
	Findings      int            `json:"findings_total"`
	New           int            `json:"findings_new"`
	Rows          []Worst        `json:"worst_cells"`
	Truncated     bool           `json:"truncated,omitempty"` // Rows lacks the mildest
}

// Worst is the worst cell of one workload on one driver.
type Worst struct {
	Row
	Cell    string         `json:"id"`
	Verdict result.Verdict `json:"verdict"`
	New     bool           `json:"new,omitempty"`
	Waived  bool           `json:"waived,omitempty"`
}

// Row is a row of the index.
type Row struct {
	Title  string `json:"title"`
	Driver string `json:"driver"`
}

// compare puts the newest driver first.
func (a Row) compare(b Row) int {
	return cmp.Or(version.Compare(b.Driver, a.Driver), cmp.Compare(a.Title, b.Title))
}

// weight puts a waived finding just above a pass, so that it hides nothing that fails the run.
func (w Worst) weight() int {
	if w.Waived {
		return 2*result.Pass.Severity() + 1
	}
	return 2 * w.Verdict.Severity()
}

// Summarise gives a run's Night.
func Summarise(r *result.Report) Night {
	n := Night{SchemaVersion: result.SchemaVersion, RunID: r.RunID, Name: r.Name, Verdict: r.Verdict, Reason: brief(report.Headline(r)),
		Simulated: r.Simulated, PartOf: r.PartOf, Started: r.Started, Tested: r.Coverage.Tested, Findings: len(r.Defects)}
	for _, d := range r.Defects {
		if d.Status == result.New {
			n.New++
		}
	}
	worst, fresh := map[Row]Worst{}, report.NewCells(r)
	for _, c := range r.Cells {
		this := Worst{Row{c.Title, c.Driver}, c.ID, c.Verdict, fresh[c.ID], c.Waived}
		if other, ok := worst[this.Row]; !ok || this.weight() > other.weight() {
			worst[this.Row] = this
		}
	}
	n.Rows, n.Truncated = worstRows(worst)
	return n
}

func worstRows(all map[Row]Worst) (rows []Worst, truncated bool) {
	rows = slices.SortedFunc(maps.Values(all), func(a, b Worst) int { return cmp.Or(b.weight()-a.weight(), a.compare(b.Row)) })
	rows = rows[:min(len(rows), mostRows)]
	slices.SortFunc(rows, func(a, b Worst) int { return a.compare(b.Row) })
	return rows, len(rows) < len(all)
}

// season is the nights of one matrix. Simulated ones are never beside real ones.
type season struct {
	Nights    []Night
	Rows      []seasonRow
	Truncated bool
}

type seasonRow struct {
	Row
	Nights []*Worst // nil where a night has no such row
}

// Index writes the page that shows nights, given newest first, side by side.
func Index(w io.Writer, nights []Night) error {
	var seasons []*season
	for _, n := range nights {
		i := slices.IndexFunc(seasons, func(s *season) bool { return s.Nights[0].Name == n.Name && s.Nights[0].Simulated == n.Simulated })
		if i < 0 {
			i, seasons = len(seasons), append(seasons, &season{})
		}
		seasons[i].Nights = append(seasons[i].Nights, n)
	}
	for _, s := range seasons {
		s.tabulate()
	}
	return frame{Title: "gpusoak runs", Subject: "All runs"}.write(w, "nights", seasons)
}

func (s *season) tabulate() {
	worst, byRow := map[Row]Worst{}, map[Row][]*Worst{}
	for i, n := range s.Nights {
		s.Truncated = s.Truncated || n.Truncated
		for _, this := range n.Rows {
			if byRow[this.Row] == nil {
				byRow[this.Row] = make([]*Worst, len(s.Nights))
			}
			byRow[this.Row][i] = &this
			if other, ok := worst[this.Row]; !ok || this.weight() > other.weight() {
				worst[this.Row] = this
			}
		}
	}
	rows, truncated := worstRows(worst)
	s.Truncated = s.Truncated || truncated
	for _, r := range rows {
		s.Rows = append(s.Rows, seasonRow{r.Row, byRow[r.Row]})
	}
}
