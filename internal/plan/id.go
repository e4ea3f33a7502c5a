package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/matrix"
	"github.com/gpusoak/gpusoak/internal/scenario"
)

// longestID leaves room for the suffixes of reruns within about 100 characters.
const longestID = 90

// idStem names a combination, as in graph-churn_threads-1_580.178.04_cuda13.0_h200.
func idStem(s scenario.Scenario, c cell.Cell) string {
	parts := append([]string{s.Name}, s.Changed(c.Params)...)
	if c.Plant != nil {
		parts = append(parts, "plant-"+c.Plant.String())
	}
	if c.Exec != nil { // the digest keeps two programs apart whichever of them a matrix lists
		parts = []string{undotted(c.Exec.Title()), digest(c.Exec.String(), 6)}
	}
	if parts = append(parts, c.Driver); c.Module != "" {
		parts = append(parts, "on-"+c.Module)
	}
	parts = append(parts, "cuda"+c.CUDA, undotted(strings.TrimPrefix(c.GPU, "NVIDIA ")))
	return strings.Join(list.Map(parts, slug), "_")
}

// idSet counts the uses of each ID in a plan.
type idSet map[string]int

// issue names one replica. A pinned one is named for its GPU, so that its ID outlives changes to the fleet.
func (ids idSet) issue(stem string, c cell.Cell) string {
	id := stem
	switch {
	case c.Pinned:
		id += "_" + slug(undotted(c.Host)) + "-" + digest(c.GPUUUID, 6)
	case c.Replica > 0:
		id += "_r" + strconv.Itoa(c.Replica)
	}
	if len(id) > longestID {
		id = strings.TrimRight(id[:longestID-11], "._-") + "_" + digest(id, 10)
	}
	// One workload may be listed twice with other settings, and names may differ only in what slug drops.
	for base := id; ids[id] > 0; {
		ids[base]++
		id = base + "_" + strconv.Itoa(ids[base])
	}
	ids[id]++
	return id
}

var unsafeRun = regexp.MustCompile(`[^a-z0-9.]+|\.{2,}`)

func slug(text string) string {
	return strings.Trim(unsafeRun.ReplaceAllString(strings.ToLower(strings.ReplaceAll(text, matrix.Any, "x")), "-"), "-")
}

// undotted is for the parts that can end an ID, where a dot would read as the suffix of a rerun.
func undotted(text string) string { return strings.ReplaceAll(text, ".", "-") }

func digest(text string, digits int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:digits]
}
