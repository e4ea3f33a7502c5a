// Package analysis judges whole programs that were sampled by the clock. Such a series has no
// checkpoints and no rests: it begins before the program, climbs through its start-up, and drops at
// its exit. So it finds the stretches in which a program ran, and judges each with package slope.
package analysis

import (
	"cmp"
	"io"
	"slices"

	"github.com/gpusoak/gpusoak/internal/judge"
	"github.com/gpusoak/gpusoak/internal/logs"
	"github.com/gpusoak/gpusoak/internal/result"
)

// Series describes a whole series, and has the shape, slope and verdict of its worst stretch.
type Series struct {
	result.Series
	File      string    `json:"file,omitempty"`
	Stretches []Stretch `json:"stretches,omitempty"`
	// X and Y are the points to draw, thinned if the series is long. X counts what Slope.Per names.
	X []float64 `json:"-"`
	Y []float64 `json:"-"`
}

// File is the judgement of one log.
type File struct {
	Name    string
	Verdict result.Verdict
	Reason  string // a sentence
	Series  []Series
	Notes   []string // what was assumed or left out in reading it
}

// Log reads and judges one log. An error means that it cannot be read, or not in one way only.
func Log(name string, r io.Reader, o logs.Options) (*File, error) {
	log, err := logs.Read(r, o)
	if err != nil {
		return nil, err
	}
	f := &File{Name: name, Notes: log.Notes}
	if log.Samples != nil {
		f.judgeSamples(log)
	} else {
		f.judgePrograms(log)
	}
	for i := range f.Series {
		f.Series[i].File = name
	}
	return f, nil
}

func (f *File) judgePrograms(log *logs.Log) {
	for _, s := range log.Series {
		judged := Program(Trace{Counter: s.Counter, Per: s.Per, X: s.X, Y: s.Y, Shared: s.Shared})
		judged.Samples, judged.SpanSeconds = s.Samples, s.SpanSeconds
		if s.Owner != "" {
			judged.Name += " (" + s.Owner + ")"
		}
		f.Series = append(f.Series, judged)
	}
	worst := slices.MaxFunc(f.Series, func(a, b Series) int {
		return cmp.Or(a.Verdict.Severity()-b.Verdict.Severity(), cmp.Compare(a.Slope.Value, b.Slope.Value), cmp.Compare(a.Last, b.Last))
	})
	f.Verdict, f.Reason = worst.Verdict, worst.Name+" "+worst.Reason
}

// judgeSamples gives gpusoak's own samples the verdict that the soak gave them.
func (f *File) judgeSamples(log *logs.Log) {
	j := Samples(log.Samples, judge.Options{})
	f.Verdict, f.Reason = j.Verdict, "the workload "+j.Reason
	for _, judged := range j.Series {
		s := Series{Series: judged}
		if i := slices.IndexFunc(log.Series, func(read *logs.Series) bool { return read.Name == judged.Name }); i >= 0 {
			read := log.Series[i]
			s.Samples, s.X, s.Y = read.Samples, read.X, read.Y
		}
		f.Series = append(f.Series, s)
	}
}
