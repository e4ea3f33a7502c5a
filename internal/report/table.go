package report

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

const gutter = 2

// table is rows of spans in aligned columns.
type table [][]span

func header(names ...string) []span { return toned(faint, names...) }

func toned(t tone, texts ...string) []span {
	row := make([]span, len(texts))
	for i, text := range texts {
		row[i] = span{text, t}
	}
	return row
}

func (t table) widths() []int {
	var widths []int
	for _, row := range t {
		for i, s := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], s.width())
		}
	}
	return widths
}

func (t table) width() int {
	total := -gutter
	for _, width := range t.widths() {
		total += width + gutter
	}
	return total
}

func (p *page) table(t table) {
	widths := t.widths()
	for _, row := range t {
		p.row(row, widths)
	}
}

func (p *page) row(row []span, widths []int) {
	var spans []span
	for i, s := range row {
		spans = append(spans, s, spaces(widths[i]-s.width()+gutter))
	}
	p.line(spans...)
}

// Aligned gives rows of plain text in columns.
func Aligned(rows [][]string) string {
	var padded, text strings.Builder
	table := tabwriter.NewWriter(&padded, 0, 0, gutter, ' ', 0)
	for _, row := range rows {
		for _, field := range row {
			fmt.Fprint(table, Printable(field), "\t")
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // a Builder never fails
	for line := range strings.Lines(padded.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return text.String()
}
