package matrix

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/suggest"
	"github.com/gpusoak/gpusoak/internal/units"
)

// The forms of values. The schema hands the same expressions to editors.
const (
	numberForm   = `(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)`
	driverForm   = `^[0-9*]+(?:\.[0-9*]+){0,3}$`
	cudaForm     = `^[0-9*]+(?:\.[0-9*]+)?(?:\.\*)?$`
	durationForm = `^(?:0|(?:` + numberForm + ` ?(?:d|h|ms|min|m|s) ?)+)$`
	budgetForm   = `^(` + numberForm + `) *([A-Za-z]*) */ *([a-z]+)$`

	durationForms = "give a time with its unit, such as 90s, 30m, 4h or 2d"
	longest       = 365 * 24 * time.Hour
)

var (
	driverPattern   = regexp.MustCompile(driverForm)
	cudaPattern     = regexp.MustCompile(cudaForm)
	durationPattern = regexp.MustCompile(durationForm)
	budgetPattern   = regexp.MustCompile(budgetForm)
	durationPart    = regexp.MustCompile(`(` + numberForm + `) ?([a-z]+)`)
	versionInside   = regexp.MustCompile(`[0-9]+(?:\.[0-9*]+)*`)

	secondsIn = map[string]float64{"d": 86400, "h": 3600, "min": 60, "m": 60, "s": 1, "ms": 0.001}
)

// ParseDuration reads a length of time such as "90s", "1h30m" or "2d". It may be zero.
func ParseDuration(text string) (units.Seconds, error) {
	if !durationPattern.MatchString(text) {
		return 0, fmt.Errorf("%q is not a length of time; %s", text, durationForms)
	}
	total := 0.0
	for _, part := range durationPart.FindAllStringSubmatch(text, -1) {
		n, _ := strconv.ParseFloat(part[1], 64) // out of range is infinite, and refused below
		total += n * secondsIn[part[2]]
	}
	if total > longest.Seconds() {
		return 0, fmt.Errorf("%q is more than a year; %s", text, durationForms)
	}
	return units.Seconds(total), nil
}

func parsePositiveDuration(text string) (units.Seconds, error) {
	d, err := ParseDuration(text)
	if err == nil && d == 0 {
		return 0, fmt.Errorf("%q is no time at all; %s", text, durationForms)
	}
	return d, err
}

// ParseBudget reads the tolerated growth of the named counter, such as "64 B/iteration" or "2/hour".
func ParseBudget(name, text string) (cell.Budget, error) {
	c, err := findCounter(name)
	if err != nil {
		return cell.Budget{}, err
	}
	example := `"0.01/iteration" or "2/hour"`
	if c.Unit == counter.Bytes {
		example = `"64 B/iteration" or "10 MiB/hour"`
	}
	malformed := fmt.Errorf("the budget of %s cannot be %q; give a rate such as %s", name, text, example)
	parts := budgetPattern.FindStringSubmatch(text)
	if parts == nil {
		return cell.Budget{}, malformed
	}
	amount, err := strconv.ParseFloat(parts[1], 64)
	scale, ok := unitSize(c, parts[2])
	if err != nil || !ok || amount*scale > 1<<60 {
		return cell.Budget{}, malformed
	}
	per, err := oneOf("a budget's period", result.PerIteration, result.PerHour)(parts[3])
	return cell.Budget{Amount: amount * scale, Per: per}, err
}

func findCounter(name string) (counter.Counter, error) {
	c, ok := counter.Named(name)
	if !ok {
		return c, fmt.Errorf("unknown counter %q; %s", name, suggest.Hint(name, counter.Names()))
	}
	return c, nil
}

// unitSize is how many of the counter's own units make one unit.
func unitSize(c counter.Counter, unit string) (size float64, ok bool) {
	if unit == "" || unit == c.Unit {
		return 1, true
	}
	bytes, err := humanize.ParseBytes("1" + unit)
	return float64(bytes), err == nil && c.Unit == counter.Bytes
}

func parseDriver(text string) (string, error) {
	return parseVersion("driver", text, driverPattern, `"580.178.04", "580.*" or "*"`)
}

func parseCUDA(text string) (string, error) {
	if parts := strings.Split(text, "."); driverPattern.MatchString(text) && !cudaPattern.MatchString(text) {
		return "", fmt.Errorf("cuda cannot be %q: a runtime is known by its major and minor version; did you mean %q?",
			text, parts[0]+"."+parts[1])
	}
	return parseVersion("cuda", text, cudaPattern, `"12.9", "12.*" or "*"`)
}

func parseVersion(axis, text string, form *regexp.Regexp, examples string) (string, error) {
	if form.MatchString(text) {
		return text, nil
	}
	// Guess only at decoration, as in "R580" or "12.x": ">=580" or "12,9" means something else.
	guess := strings.ReplaceAll(strings.ToLower(text), ".x", ".*")
	if found := versionInside.FindAllString(guess, -1); len(found) == 1 && !strings.ContainsAny(text, "<>+-") {
		return "", fmt.Errorf("%s cannot be %q; did you mean %q?", axis, text, found[0])
	}
	return "", fmt.Errorf("%s cannot be %q; give a version or a pattern, such as %s, or a list of them", axis, text, examples)
}

func parseGPU(text string) (string, error) {
	if len(words(text)) == 0 || strings.Contains(text, ",") {
		return "", fmt.Errorf(`gpu cannot be %q; give a word of the GPU's name, such as H100, or a list, such as [H100, H200]`, text)
	}
	return text, nil
}

func parseName(text string) (string, error) {
	if len(text) > 100 || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("name cannot be %.40q; give one line of at most 100 characters", text)
	}
	return text, nil
}

func parseReplicas(text string) (int, error) {
	if strings.EqualFold(text, "all") {
		return All, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > MaxCells {
		return 0, fmt.Errorf("replicas cannot be %q; give a whole number from 1 to %s, or all", text, units.Count(MaxCells))
	}
	return n, nil
}

func parseShare(text string) (share float64, ok bool) {
	number, percent := strings.CutSuffix(text, "%")
	if number = strings.TrimSpace(number); percent {
		number += "e-2" // rounds once, where dividing would round twice
	}
	share, err := strconv.ParseFloat(number, 64)
	return share, err == nil && share > 0 && share <= 1
}

func parseCoverage(text string) (float64, error) {
	share, ok := parseShare(text)
	if !ok {
		return 0, fmt.Errorf("min_coverage cannot be %q; give a share of the GPUs, such as 0.95 or 95%%", text)
	}
	return share, nil
}

func trueOrFalse(what string) func(string) (bool, error) {
	return func(text string) (bool, error) {
		choice, err := oneOf(what, "true", "false")(text)
		return choice == "true", err
	}
}

func oneOf(what string, choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if choice := strings.ToLower(text); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("%s cannot be %q; %s", what, text, suggest.Hint(text, choices))
	}
}
