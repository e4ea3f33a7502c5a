package cli

import (
	"encoding/json"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/gpusoak/gpusoak/internal/report"
	"github.com/gpusoak/gpusoak/internal/result"
)

// versioned begins every JSON document that has no type of its own.
type versioned struct {
	SchemaVersion int `json:"schema_version"`
}

var current = versioned{result.SchemaVersion}

// emit prints a verb's result: the document under --json, and otherwise what text writes.
func (a *app) emit(document any, text func(io.Writer, report.Style) error) error {
	if a.json {
		return writeJSON(a.stdout, document)
	}
	return text(a.stdout, styleOf(a.stdout))
}

// emitLine is emit for a result of one sentence.
func (a *app) emitLine(document any, line string) error {
	return a.emit(document, func(w io.Writer, _ report.Style) error {
		_, err := io.WriteString(w, report.Printable(line)+"\n")
		return err
	})
}

// conclude is emit for a result with a verdict, which becomes the exit code.
func (a *app) conclude(verdict result.Verdict, document any, text func(io.Writer, report.Style) error) error {
	if err := a.emit(document, text); err != nil {
		return err
	}
	return exitWith(verdict)
}

func writeJSON(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

// terminalSize is zero if w is no terminal.
func terminalSize(w io.Writer) (columns, rows int) {
	if file, ok := w.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		columns, rows, _ = term.GetSize(int(file.Fd()))
	}
	return columns, rows
}

func styleOf(w io.Writer) report.Style {
	columns, _ := terminalSize(w)
	return report.Style{Color: columns > 0 && os.Getenv("NO_COLOR") == "", Width: columns}
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = report.Printable(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

func writeTable(w io.Writer, rows [][]string) error {
	_, err := io.WriteString(w, report.Aligned(rows))
	return err
}
