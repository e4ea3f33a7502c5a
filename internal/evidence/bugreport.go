package evidence

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/diagnose"
	"github.com/gpusoak/gpusoak/internal/exhibit"
	"github.com/gpusoak/gpusoak/internal/report"
	"github.com/gpusoak/gpusoak/internal/reproducer"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
	"github.com/gpusoak/gpusoak/kernels"
)

// page is Markdown in the making. Its formats are ours, and their arguments are escaped.
type page struct{ strings.Builder }

func (p *page) say(format string, args ...any) {
	for i, arg := range args {
		args[i] = report.EscapeMarkdown(fmt.Sprint(arg))
	}
	p.WriteString(fmt.Sprintf(format, args...) + "\n\n")
}

func (p *page) block(lines ...string) { p.WriteString(report.MarkdownBlock(lines...) + "\n") }
func (p *page) table(rows [][]string) { p.WriteString(report.MarkdownTable(rows) + "\n") }

// Headline says what the bundle is about.
func (f Facts) Headline() string { return f.Cell.Title + " " + f.Finding.Summary }

// Warnings are what a reader must know before believing the rest.
func (f Facts) Warnings() []string {
	var all []string
	warn := func(applies bool, text string) {
		if applies {
			all = append(all, text)
		}
	}
	warn(f.Simulated, "SIMULATED: this finding was made on gpusoak's simulated driver. It says nothing of any real GPU or driver.")
	warn(f.Cell.Plant != nil, "PLANTED: the workload was made to leak on purpose, as a test of gpusoak. It is no defect of the driver.")
	warn(f.Finding.Kind == result.KindHardware, "This points to one sick GPU, and says nothing of the driver.")
	warn(f.Finding.Kind == result.KindHostDown, "This workload has taken hosts down, which no limit in the reproducer can prevent.")
	warn(!f.SameSource && f.Cell.Exec == nil, "The reproducer is not known to be the very source that ran: pack this with the gpusoak that made the finding.")
	warn(f.Narrowing != nil && f.Narrowing.Recurrences() == 0, "The finding did not recur when it was repeated.")
	warn(f.Confirmation != nil && !f.Confirmation.Holds(), "The reproducer did not confirm the finding when it was tried.")
	return all
}

// Remarks say what cures the finding.
func (f Facts) Remarks() []string {
	var all []string
	either := func(answer *bool, yes, no string) {
		if answer != nil {
			all = append(all, map[bool]string{true: yes, false: no}[*answer])
		}
	}
	either(f.Finding.ResetCures, "cudaDeviceReset cures it: the loop ran again in the same process.", "cudaDeviceReset does not cure it.")
	either(f.ExitFrees, "Process exit gives it back.", "Process exit does not give it back.")
	return all
}

// bugReport follows the order of NVIDIA's form.
func (p *packer) bugReport() string {
	var page page
	page.say("# %s", p.Headline())
	for _, warning := range p.Warnings() {
		page.say("> **%s**", warning)
	}
	p.writeSystem(&page)
	p.writeDescription(&page)
	p.writeSteps(&page)
	page.say("## Bug incidence")
	page.say("%s.", p.Incidence)
	page.say("## %s", diagnose.BugReport)
	if name := folderOf(p.exhibit.Witness()) + "/" + diagnose.BugReport; p.files[name] != nil {
		page.say("Attached as %s, taken right after the failure.", name)
	} else {
		page.say("Not attached; %s says why.", readmeFile)
	}
	p.writeMore(&page)
	return strings.TrimSpace(page.String()) + "\n"
}

func (p *packer) writeSystem(page *page) {
	c, env := p.Cell, cmp.Or(p.Cell.Environment, &result.Environment{})
	section := func(title, main string, details ...string) {
		page.say("## %s", title)
		lines := []string{cmp.Or(main, "not recorded")}
		for pair := range slices.Chunk(details, 2) {
			if pair[1] != "" {
				lines = append(lines, pair[0]+": "+pair[1])
			}
		}
		page.block(lines...)
	}
	section("Driver version", c.Driver, "kernel module", strings.TrimSpace(env.KernelModule+" "+env.ModuleFlavor),
		"libcuda", env.LibCUDA, "CUDA runtime", c.CUDA)
	section("Operating system and version", env.OS)
	section("Kernel release", cmp.Or(env.Uname, env.Kernel))
	section("Hardware: GPU", fmt.Sprintf("%s (UUID: %s)", c.GPU, c.GPUUUID), "VBIOS", env.VBIOS, "GSP firmware", env.Firmware)
}

func (p *packer) writeDescription(page *page) {
	page.say("## Describe the bug")
	if summary := p.exhibit.Scenario.Summary; p.Cell.Exec == nil {
		page.say("**The loop:** %s.", summary)
	}
	if p.exhibit.Grows() {
		page.say("**Expected:** after a warm-up, %s stays level from one iteration to the next.", p.Finding.Counter)
	} else {
		page.say("**Expected:** the loop runs for as long as it is left to, with right results and in bounded memory.")
	}
	page.say("**Observed:** it %s.", p.Finding.Summary)
	if s := p.exhibit.SeriesIn(p.Cell); p.exhibit.Grows() && s.Name != "" {
		if p.Finding.Kind == result.KindLeak {
			s.Slope = *p.Finding.Slope // which a run alone may have measured
		}
		page.say("**Slope** of %s per %s, with its 95%% interval: %s. It went from %s to %s over %s.",
			s.Name, s.Slope.Per, report.SlopeText(s), counter.Amount(s.Unit, s.First), counter.Amount(s.Unit, s.Last), units.Plural(s.Samples, "sample"))
	}
	if len(p.Finding.Also) > 0 {
		page.say("It also shows in %s.", strings.Join(p.Finding.Also, ", "))
	}
	if remarks := p.Remarks(); len(remarks) > 0 {
		page.say("%s", strings.Join(remarks, " "))
	}
	rows := [][]string{{"Driver", "CUDA", "GPU", "The same workload"}}
	for _, c := range p.Combinations {
		rows = append(rows, []string{c.Driver, c.CUDA, c.GPU, c.outcome()})
	}
	page.table(rows)
	if n := p.Narrowing; n != nil && len(n.Parameters) > 0 {
		page.say("With one parameter varied at a time:")
		page.table(n.Table())
	}
}

func (p *packer) writeSteps(page *page) {
	page.say("## To reproduce")
	if program := p.Cell.Exec; program != nil {
		if program.Named != "" {
			page.say("The workload is the program that its worker knows as %s.", program.Named)
		} else {
			page.say("The workload is this command, one argument to a line:")
			page.block(program.Command...)
		}
		page.say("To watch it as gpusoak did:")
		page.block(p.Cell.Replay)
		return
	}
	page.say("The attached archive has a C program that needs only make, gcc and the CUDA libraries. Its loop is `iterate` in %s.",
		reproducerFolder+"/"+reproducer.LoopFile(p.Cell.Scenario))
	page.block("cd "+p.root+"/"+reproducerFolder, "make", "./reproduce")
	page.say("It runs up to %s and prints the counters as it goes. It exits 1 if the bug shows, 0 if not, and 3 if it cannot tell.",
		units.Plural(int(p.exhibit.Loop().Iterations), "iteration"))
	if p.Cell.Module != "" {
		page.say("Put the forward-compatibility libcuda %s first on LD\\_LIBRARY\\_PATH.", p.Cell.Driver)
	}
	if p.Finding.Kind == result.KindXid || p.Finding.Kind == result.KindHardware {
		page.say("It sees only failures of its own calls, so watch `dmesg` for the Xid.")
	}
	if len(p.smaller) > 0 {
		page.say("The smallest setting that still showed it:")
		page.block("./reproduce " + strings.Join(p.smaller, " "))
	}
	if c := p.Confirmation; c != nil {
		writeCheck(page, "Affected", &c.Affected)
		writeCheck(page, "For comparison", c.Unaffected)
	}
}

func writeCheck(page *page, role string, c *exhibit.Check) {
	if c == nil {
		return
	}
	page.say("**%s:** %s with %s.", role, c.Cell.Title, report.Place(c.Cell))
	if c.Source != "" && c.Source != kernels.SourceHash() {
		page.say("That host's gpusoak was built from other C than the attached.")
	}
	page.block(strings.Split(strings.TrimRight(c.Output, "\n"), "\n")...)
}

func (p *packer) writeMore(page *page) {
	page.say("## More info")
	for _, other := range p.Cell.Findings[1:] {
		page.say("In the same attempt it also %s.", other.Summary)
	}
	for _, note := range report.Notes(p.Cell.Measurements) {
		page.say("**%s:** %s", note.Label, note.Text)
	}
	if env := p.Cell.Environment; env != nil && len(env.Libraries) > 0 {
		rows := [][]string{{"Loaded library", "SHA-256"}}
		for _, library := range env.Libraries {
			rows = append(rows, []string{path.Base(library.Path), library.SHA256})
		}
		page.table(rows)
	}
	page.say("Found by gpusoak in run %s, cell %s.", p.RunID, p.Cell.ID)
}
