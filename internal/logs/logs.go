// Package logs reads the memory logs that other tools write, as people save them, into series of
// bytes. It streams, so a log of any length fits in bounded memory, and it judges nothing.
package logs

import (
	"errors"
	"io"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/samples"
)

// Options settles what a log leaves open. A column is given by its name, or its number from 1.
type Options struct {
	X    string   // the column of time or iterations
	Y    []string // the columns of memory
	Unit string   // of memory values that state none, such as "MiB"
}

// Log is what one file holds.
type Log struct {
	Series []*Series // in the order of their first samples
	// Samples is set if the file is gpusoak's own. Series then has each of its counters.
	Samples *samples.Table
	Notes   []string // what was assumed or left out
}

// unknownUnit is the unit of values that are given as they were written, because nothing names theirs.
const unknownUnit = "unknown"

// Series is the memory of one GPU or process.
type Series struct {
	counter.Counter        // its Scope is empty if the log does not say whose memory it is
	Owner           string // "GPU 0" or "PID 2297, python"; empty if the log names none
	Shared          bool   // the log shows several programs on this GPU

	// These describe every sample, however the points were thinned.
	Samples     int
	First, Last float64
	SpanSeconds *float64 // nil if the log has no clock

	Per  string
	X, Y []float64 // X never falls; seconds and samples count from 0
}

// format is one tool's way of writing a log. It is recognised by the first lines of a file.
type format struct {
	recognise func(head []line) bool
	read      func(*reader) error
}

// The first format that recognises a file reads it. A job's output often has one nvidia-smi table
// above the log proper, so the tables come late.
var formats = []format{
	{isMprof, readMprof},
	{pidstat.recognise, pidstat.read},
	{dmon.recognise, dmon.read},
	{dcgmi.recognise, dcgmi.read},
	{hasToolHeader, readCSV},
	{isSMITables, readSMITables},
	{isList, readList},
	{func([]line) bool { return true }, readCSV},
}

// reader is one file in the course of being read.
type reader struct {
	Options
	*lines
	collector
	remarks
	unit    float64 // Options.Unit in bytes, or 0
	samples *samples.Table
}

// Read recognises a log and reads it. An error names the line, and the flag or command that would help.
func Read(file io.Reader, o Options) (*Log, error) {
	r := &reader{Options: o, collector: newCollector(), unit: sizeUnits[squash(o.Unit)]}
	if o.Unit != "" && r.unit == 0 {
		return nil, errors.New("--unit must be one of B, KiB, MiB, GiB and TiB")
	}
	if err := r.readAny(file); err != nil {
		return nil, err
	}
	if err := r.refusal(r.count); err != nil {
		return nil, err
	}
	series := r.finish(&r.remarks)
	return &Log{Series: series, Samples: r.samples, Notes: r.allNotes()}, nil
}

func (r *reader) readAny(file io.Reader) error {
	text, err := decode(file)
	if err != nil {
		return err
	}
	if isJSON(text) {
		return readPrometheus(r, text)
	}
	r.lines = newLines(text)
	head := r.peek()
	if r.err != nil {
		return r.err
	}
	if len(head) == 0 {
		return errors.New("the file is empty")
	}
	for _, f := range formats {
		if f.recognise(head) {
			err = f.read(r)
			break
		}
	}
	if r.truncated {
		r.note("the gzip data is cut short; what came before the cut was read")
	}
	if r.err != nil {
		return r.err
	}
	return err
}
