// Package scenario describes the workloads as plain data: their parameters, plants and least length.
// The table itself lives beside the loops, in package kernels.
package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/suggest"
	"github.com/gpusoak/gpusoak/internal/units"
)

// Scenario is one workload.
type Scenario struct {
	Name          string   `json:"name"`
	Summary       string   `json:"summary"`
	MinIterations int64    `json:"min_iterations"`
	Rate          float64  `json:"-"`                   // iterations a second to expect with the defaults, for estimates
	Libraries     []string `json:"libraries,omitempty"` // all that it may need besides libcudart, as in "cusolver"
	Forks         bool     `json:"-"`                   // it starts processes that use the GPU too
	Params        []Param  `json:"params"`
	Plants        []Plant  `json:"plants"`
}

// Param is a whole number from Min to Max, or one of Choices.
type Param struct {
	Name    string     `json:"name"`
	Summary string     `json:"summary"`
	Default cell.Value `json:"default"`
	Min     int64      `json:"min,omitempty"`
	Max     int64      `json:"max,omitempty"`
	Bytes   bool       `json:"bytes,omitempty"` // the number is a size, so "512KiB" is accepted
	Choices []string   `json:"choices,omitempty"`
	Library bool       `json:"-"` // the choices are libraries, of which only the chosen one is needed
}

// Range says what values p takes.
func (p Param) Range() string {
	switch {
	case p.Choices != nil:
		return strings.Join(p.Choices, ", ")
	case p.Bytes:
		return units.Bytes(float64(p.Min)) + " to " + units.Bytes(float64(p.Max))
	default:
		return units.Count(p.Min) + " to " + units.Count(p.Max)
	}
}

// Plant is a kind of deliberate leak.
type Plant struct {
	Kind    string  `json:"kind"`
	Summary string  `json:"summary"`
	Bytes   bool    `json:"bytes,omitempty"` // the amount is a size; otherwise it counts objects
	Default float64 `json:"default"`         // amount per iteration
}

// Catalog is the table of scenarios.
type Catalog []Scenario

// Names lists the scenarios' names.
func (c Catalog) Names() []string {
	return list.Map(c, func(s Scenario) string { return s.Name })
}

// Find returns the named scenario, or an error that suggests one.
func (c Catalog) Find(name string) (Scenario, error) {
	if i := slices.Index(c.Names(), name); i >= 0 {
		return c[i], nil
	}
	return Scenario{}, fmt.Errorf("unknown scenario %q; %s", name, suggest.Hint(name, c.Names()))
}

// Param returns the named parameter, or an error that suggests one.
func (s Scenario) Param(name string) (Param, error) {
	known := list.Map(s.Params, func(p Param) string { return p.Name })
	if i := slices.Index(known, name); i >= 0 {
		return s.Params[i], nil
	}
	return Param{}, fmt.Errorf("%s has no parameter %q; %s", s.Name, name, suggest.Hint(name, known))
}

// Parse checks text as a value of p and returns its canonical form.
func (p Param) Parse(text string) (cell.Value, error) {
	if p.Choices != nil {
		if choice := strings.ToLower(text); slices.Contains(p.Choices, choice) {
			return cell.Value(choice), nil
		}
		return "", fmt.Errorf("%s cannot be %q; %s", p.Name, text, suggest.Hint(text, p.Choices))
	}
	n, err := parseAmount(text, p.Bytes)
	if err != nil || n != math.Trunc(n) || n < float64(p.Min) || n > float64(p.Max) {
		return "", fmt.Errorf("%s cannot be %q; give a whole number from %d to %d", p.Name, text, p.Min, p.Max)
	}
	return cell.Value(strconv.FormatInt(int64(n), 10)), nil
}

// WithDefaults returns given, completed with the default of every other parameter.
func (s Scenario) WithDefaults(given cell.Params) cell.Params {
	all := cell.Params{}
	for _, p := range s.Params {
		all[p.Name] = p.Default
	}
	maps.Copy(all, given)
	return all
}

// Needs lists the libraries that it loads with these parameters, besides libcudart.
func (s Scenario) Needs(params cell.Params) []string {
	needs := slices.Clone(s.Libraries)
	for _, p := range s.Params {
		if chosen := string(cmp.Or(params[p.Name], p.Default)); p.Library {
			needs = slices.DeleteFunc(needs, func(name string) bool { return name != chosen && slices.Contains(p.Choices, name) })
		}
	}
	return needs
}

// Changed lists, as name=value, the parameters that differ from their defaults.
func (s Scenario) Changed(params cell.Params) []string {
	var changed []string
	for _, p := range s.Params {
		if v, ok := params[p.Name]; ok && v != p.Default {
			changed = append(changed, p.Name+"="+string(v))
		}
	}
	return changed
}

// Title names a workload for people: the scenario and whatever differs from its defaults.
func (s Scenario) Title(params cell.Params, plant *cell.Plant) string {
	title := strings.Join(append([]string{s.Name}, s.Changed(params)...), " ")
	if plant != nil {
		title += " (planted: " + plant.Kind + ")"
	}
	return title
}

// ParsePlant checks a kind of plant and its amount per iteration; an empty amount means the default.
func (s Scenario) ParsePlant(kind, amount string) (*cell.Plant, error) {
	known := list.Map(s.Plants, func(p Plant) string { return p.Kind })
	i := slices.Index(known, kind)
	if i < 0 {
		return nil, fmt.Errorf("%s has no plant %q; %s", s.Name, kind, suggest.Hint(kind, known))
	}
	if amount == "" {
		return &cell.Plant{Kind: kind, Amount: s.Plants[i].Default}, nil
	}
	n, err := parseAmount(amount, s.Plants[i].Bytes)
	if err != nil || !(n > 0 && n <= 1<<30) || s.Plants[i].Bytes && n < 1 {
		return nil, fmt.Errorf("the amount of a %s plant cannot be %q; give what to leak per iteration, such as %s",
			kind, amount, strconv.FormatFloat(s.Plants[i].Default, 'f', -1, 64))
	}
	return &cell.Plant{Kind: kind, Amount: n}, nil
}

func parseAmount(text string, bytes bool) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil && bytes {
		size, err := humanize.ParseBytes(text)
		return float64(size), err
	}
	return n, err
}
