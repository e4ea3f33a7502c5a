package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
	"github.com/gpusoak/gpusoak/internal/version"
)

// sighting is one finding of one cell.
type sighting struct {
	*record
	finding result.Finding
	waiver  *result.Waiver
}

// signature is what makes two findings of one workload the same.
func signature(f result.Finding) string {
	if f.Kind == result.KindXid || f.Kind == result.KindHardware {
		return fmt.Sprintf("%s %d", f.Kind, f.Code)
	}
	return fmt.Sprintf("%s %s %s", f.Kind, f.Counter, f.Call)
}

// defects gathers the findings, worst first: the driver's before sick GPUs, then the waived, and plants last.
func (d *docket) defects() []result.Defect {
	var sightings []sighting
	tested := map[string][]*record{}
	for _, r := range list.Where(d.cells, (*record).ran) {
		key := r.Workload()
		tested[key] = append(tested[key], r)
	}
	for _, r := range d.cells {
		for i, f := range r.Findings {
			sightings = append(sightings, sighting{r, f, r.waivers[i]})
		}
	}
	defects := []result.Defect{}
	for _, same := range list.GroupBy(sightings, sighting.key) {
		defects = append(defects, gather(same, tested[same[0].Workload()]))
	}
	slices.SortStableFunc(defects, func(a, b result.Defect) int {
		return cmp.Or(class(a)-class(b), b.Verdict.Severity()-a.Verdict.Severity(), b.Hosts-a.Hosts)
	})
	return defects
}

// key files a hardware finding under its GPU, whichever workload met it.
func (s sighting) key() string {
	if s.finding.Kind == result.KindHardware {
		return s.GPUUUID + " " + signature(s.finding)
	}
	return fmt.Sprint(s.Workload(), signature(s.finding), s.waiver)
}

// verdict is the cell's, except that a leak on the way to a fault is still a leak.
func (s sighting) verdict() result.Verdict {
	if s.Verdict == result.Fault && (s.finding.Kind == result.KindLeak || s.finding.Kind == result.KindSlowdown) {
		return result.Leak
	}
	return s.Verdict
}

func class(d result.Defect) int {
	switch {
	case d.Planted:
		return 3
	case d.Waiver != nil:
		return 2
	case d.Kind == result.KindHardware:
		return 1
	default:
		return 0
	}
}

// gather makes one defect of the sightings. tested is every cell that ran the workload.
func gather(sightings []sighting, tested []*record) result.Defect {
	first := sightings[0]
	d := result.Defect{Finding: first.finding, Verdict: first.verdict(), Title: first.Title, Scenario: first.Scenario, Replay: first.Replay, Waiver: first.waiver}
	var showing []*record
	for _, s := range sightings {
		d.Verdict = d.Verdict.Worse(s.verdict())
		showing, d.Cells = append(showing, s.record), append(d.Cells, s.ID)
	}
	d.Cells = slices.Compact(d.Cells)
	d.Drivers, d.CUDAs, d.GPUs = distinct(showing, driverOf), distinct(showing, cudaOf), distinct(showing, gpuOf)
	d.Hosts = len(distinct(showing, hostOf))
	if d.Kind == result.KindHardware {
		d.HostsTested = d.Hosts
		d.Sentence = fmt.Sprintf("%s %s on %s is sick, which says nothing of the driver: %s %s", first.GPU, first.GPUUUID, first.Host, d.Title, d.Summary)
		return d
	}
	peers := list.Where(tested, func(r *record) bool { return slices.Contains(d.Drivers, r.Driver) })
	d.Planted, d.HostsTested = first.Plant != nil, len(distinct(slices.Concat(peers, showing), hostOf))
	d.Sentence = sentence(d, withVerdict(peers, result.Pass))
	return d
}

// sentence says what was found and where. It names runtimes or GPUs only if others passed.
func sentence(d result.Defect, clean []*record) string {
	drivers := "driver"
	if len(d.Drivers) > 1 {
		drivers += "s"
	}
	text := fmt.Sprintf("%s %s; seen on %s of %s with %s %s", d.Title, d.Summary, units.Count(int64(d.Hosts)),
		units.Plural(d.HostsTested, "host"), drivers, strings.Join(d.Drivers, ", "))
	if confined(d.CUDAs, clean, cudaOf) {
		text += ", only with CUDA " + strings.Join(d.CUDAs, ", ")
	}
	if confined(d.GPUs, clean, gpuOf) {
		text += ", only on " + strings.Join(d.GPUs, ", ")
	}
	return text
}

func confined(values []string, clean []*record, axis func(*record) string) bool {
	return slices.ContainsFunc(clean, func(r *record) bool { return !slices.Contains(values, axis(r)) })
}

func distinct(records []*record, axis func(*record) string) []string {
	var values []string
	seen := map[string]bool{}
	for _, r := range records {
		if value := axis(r); !seen[value] {
			seen[value] = true
			values = append(values, value)
		}
	}
	slices.SortStableFunc(values, version.Compare)
	return values
}

func driverOf(r *record) string { return r.Driver }
func cudaOf(r *record) string   { return r.CUDA }
func gpuOf(r *record) string    { return r.GPU }
func hostOf(r *record) string   { return r.Host }
