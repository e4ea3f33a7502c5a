// Package result is what gpusoak has to say: verdicts on series, attempts, cells and runs. Its JSON
// form is a contract, so fields are added but never renamed or removed.
package result

import "slices"

// SchemaVersion is the version of every JSON document that gpusoak prints or stores.
const SchemaVersion = 1

// Verdict is the judgement of a series, an attempt, a cell or a run.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "pass"         // ran its full length, results right, nothing keeps growing
	Leak         Verdict = "leak"         // a counter keeps growing, and this workload is the cause
	Fault        Verdict = "fault"        // the thing under test failed
	Error        Verdict = "error"        // the rig failed, so nothing is known
	Inconclusive Verdict = "inconclusive" // it ran, but the data cannot decide
	Skipped      Verdict = "skipped"      // the combination cannot exist
)

// Verdicts lists them from best to worst.
var Verdicts = []Verdict{Skipped, Pass, Inconclusive, Error, Leak, Fault}

// Severity is higher for a worse verdict.
func (v Verdict) Severity() int { return slices.Index(Verdicts, v) }

// Worse returns the worse of v and w.
func (v Verdict) Worse(w Verdict) Verdict {
	if w.Severity() > v.Severity() {
		return w
	}
	return v
}

// IsFinding reports whether v says that the thing under test is at fault.
func (v Verdict) IsFinding() bool { return v == Leak || v == Fault }

// ExitCode is the process's exit code for v. Only a pass is 0.
func (v Verdict) ExitCode() int {
	switch v {
	case Pass:
		return 0
	case Leak, Fault:
		return 1
	case Inconclusive:
		return 4
	default:
		return 3
	}
}
