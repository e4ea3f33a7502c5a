package plan

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/matrix"
	"github.com/gpusoak/gpusoak/internal/units"
	"github.com/gpusoak/gpusoak/kernels"
)

var (
	catalog = kernels.Scenarios()
	now     = time.Date(2026, 3, 1, 22, 0, 0, 0, time.UTC)
)

// host has CUDA 12.9, and 13.0 with cuSOLVER.
func host(name, driver string, gpus ...string) fleet.Host {
	h := fleet.Host{Name: name, Driver: driver, Seen: now,
		Runtimes: []fleet.Runtime{{Version: "12.9"}, {Version: "13.0", Libraries: []string{"cusolver"}}}}
	for i, gpu := range gpus {
		h.GPUs = append(h.GPUs, fleet.GPU{UUID: fmt.Sprint(name, "/", i), Name: "NVIDIA " + gpu, Compute: "9.0"})
	}
	return h
}

func changed(h fleet.Host, change func(*fleet.Host)) fleet.Host {
	h.GPUs = slices.Clone(h.GPUs)
	change(&h)
	return h
}

func gone(h *fleet.Host)    { h.Seen = now.Add(-3 * time.Hour) }
func drained(h *fleet.Host) { h.Drained = "new fans" }

func parse(t testing.TB, text string) *matrix.Matrix {
	t.Helper()
	m, err := matrix.Parse("m.yaml", []byte(text), catalog)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func mustMake(t testing.TB, text string, hosts ...fleet.Host) *Plan {
	t.Helper()
	p, err := Make(parse(t, text), hosts, catalog, now)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func expect(t *testing.T, p *Plan, show func(Cell) string, want ...string) {
	t.Helper()
	if d := cmp.Diff(want, list.Map(p.Cells, show)); d != "" {
		t.Error(d)
	}
}

func idAndStatus(c Cell) string { return c.ID + " " + string(c.Status) }
func gpuOf(c Cell) string       { return c.GPUUUID }

func TestExpansion(t *testing.T) {
	hosts := []fleet.Host{
		host("a", "575.57.08", "H100"), host("b", "580.178.04", "H200"),
		changed(host("c", "580.178.04", "V100"), func(h *fleet.Host) { h.GPUs[0].Compute = "7.0" }),
	}
	for name, tt := range map[string]struct {
		matrix string
		want   []string
	}{
		"wildcards give the pairs that exist": {"{}", []string{
			"575.57.08_cuda12.9_h100 ready", "575.57.08_cuda13.0_h100 skipped", "580.178.04_cuda12.9_h200 ready",
			"580.178.04_cuda13.0_h200 ready", "580.178.04_cuda12.9_v100 ready", "580.178.04_cuda13.0_v100 skipped"}},
		"a named value is never lost": {`{driver: ["580.*", "590.*"], cuda: [12.9, 12.10], gpu: h200}`, []string{
			"580.178.04_cuda12.9_h200 ready", "580.178.04_cuda12.10_h200 no-host", "590.x_cuda12.9_h200 no-host", "590.x_cuda12.10_h200 no-host"}},
		"patterns can be impossible too": {`{driver: "535.*", cuda: 13.0}`, []string{"535.x_cuda13.0_x skipped"}},
		"overlapping patterns count once": {`{driver: ["*", 580], cuda: [12.9, "12.*"], gpu: [H200, h200]}`, []string{
			"580.178.04_cuda12.9_h200 ready"}},
		"exclude, then include": {`{driver: [580, "535.*"], exclude: [{driver: 535}, {cuda: 12}, {gpu: V100}, {scenario: eigen-loop}],
			include: [{cuda: 12.9, gpu: V100}, {scenario: eigen-loop}]}`, []string{
			"580.178.04_cuda13.0_h200 ready", "580.178.04_cuda12.9_v100 ready"}},
		"include alone": {`{include: {gpu: H100, cuda: 12.9}}`, []string{"575.57.08_cuda12.9_h100 ready"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := mustMake(t, "scenarios: [texture-loop, texture-loop]\nmatrix: "+strings.ReplaceAll(tt.matrix, "\t", " "), hosts...)
			expect(t, p, func(c Cell) string { return strings.TrimPrefix(idAndStatus(c), "texture-loop_") }, tt.want...)
		})
	}
}

func TestSweepsAndPlantsAreNamed(t *testing.T) {
	p := mustMake(t, `
matrix: {cuda: 13.0}
scenarios:
  - {name: graph-churn, params: {graphs: [9, 2], threads: [1, 8]}}
  - {name: graph-churn, duration: 1h}
  - {name: async-copy, plant: {kind: host, amount: 240}, replicas: 2}`, host("a", "580.1", "H200"))
	expect(t, p, func(c Cell) string { return strings.Replace(c.ID, "_580.1_cuda13.0_h200", "", 1) },
		"graph-churn_threads-1", "graph-churn_threads-1_graphs-2", "graph-churn", "graph-churn_graphs-2", "graph-churn_2",
		"async-copy_plant-host-240_r1", "async-copy_plant-host-240_r2")
	if p.Wall != 2*3600 || p.GPUHours != 2 {
		t.Errorf("wall %v, %v GPU-hours; want 2 h and 2", p.Wall, p.GPUHours)
	}
}

func TestReasons(t *testing.T) {
	a := host("gpu-a", "580.1", "H200")
	broken := fleet.Host{Name: "laptop", Seen: now, Problem: "no NVIDIA driver is loaded"}
	for _, tt := range []struct {
		matrix string
		hosts  []fleet.Host
		status Status
		reason string
	}{
		{"", nil, NoHost, "the fleet has no host"},
		{"", []fleet.Host{broken}, NoHost, "host laptop cannot soak: no NVIDIA driver is loaded"},
		{"", []fleet.Host{changed(a, func(h *fleet.Host) { h.Runtimes, h.Problem = nil, "no libcudart" })}, NoHost, "cannot soak: no libcudart"},
		{"hosts: gpu_a", []fleet.Host{a}, NoHost, `no host is named "gpu_a"; did you mean "gpu-a"?`},
		{"hosts: {pool: x}", []fleet.Host{a}, NoHost, "no host has the labels pool=x"},
		{"matrix: {driver: 590}", []fleet.Host{a, broken}, NoHost, "no host has driver 590; the choice is 580.1; host laptop cannot soak"},
		{"matrix: {gpu: H20}", []fleet.Host{a}, NoHost, "no host has a GPU named H20; the choice is NVIDIA H200"},
		{"matrix: {cuda: 12.4}", []fleet.Host{a}, NoHost, "has CUDA 12.4, only 12.9, 13.0"},
		{"matrix: {cuda: 12.9}", []fleet.Host{a}, NoHost, "eigen-loop needs libcusolver"},
		{`matrix: {cuda: "12.*"}`, []fleet.Host{a}, Skipped, "needs libcusolver, which CUDA 12"},
		{`matrix: {cuda: ["12.*", 12.9]}`, []fleet.Host{a}, NoHost, "eigen-loop needs libcusolver"},
		{"matrix: {cuda: 13.0}", []fleet.Host{host("a", "575.1", "H200")}, Skipped, "CUDA 13.0 needs driver 580 or newer, not 575.1"},
		{"matrix: {cuda: 13.0}", []fleet.Host{changed(a, gone)}, NoHost, "host gpu-a has not reported for 3 h"},
		{"matrix: {cuda: 13.0}", []fleet.Host{changed(a, drained)}, NoHost, "host gpu-a is drained: new fans"},
		{"matrix: {cuda: 13.0}", []fleet.Host{changed(a, func(h *fleet.Host) { h.GPUs[0].OutOfService = "Xid 79" })}, NoHost, "out of service: Xid 79"},
	} {
		cells := mustMake(t, "scenarios: eigen-loop\n"+tt.matrix, tt.hosts...).Cells
		if c := cells[0]; len(cells) != 1 || c.Status != tt.status || !strings.Contains(c.Reason, tt.reason) || c.Host != "" {
			t.Errorf("%s: %d cells, %s on %q: %s\nwant %s: %s", tt.matrix, len(cells), c.Status, c.Host, c.Reason, tt.status, tt.reason)
		}
	}
}

const oneCombination = "scenarios: texture-loop\nmatrix: {cuda: 13.0}\n"

func TestReplicasGoToDistinctPresentHosts(t *testing.T) {
	hosts := []fleet.Host{host("a", "580.1", "H200", "H200"), host("b", "580.1", "H200", "H200"), changed(host("c", "580.1", "H200"), gone)}
	hosts[0].GPUs[0].LastTested = now
	hosts[1].GPUs[0].Running = "another run"
	p := mustMake(t, oneCombination+"replicas: 5", hosts...)
	expect(t, p, gpuOf, "a/1", "b/1", "a/0", "b/0", "a/1")
	if len(p.Missing) != 1 || p.Missing[0].GPUUUID != "c/0" {
		t.Errorf("missing: %+v", p.Missing)
	}
}

func TestReplicasAllPinsEveryGPU(t *testing.T) {
	a, b := changed(host("a", "580.1", "H200"), drained), host("b", "580.1", "H200", "H200")
	p := mustMake(t, oneCombination+"replicas: all", a, b)
	expect(t, p, func(c Cell) string { return fmt.Sprint(c.GPUUUID, " ", c.Pinned, " ", c.Status) },
		"a/0 true no-host", "b/0 true ready", "b/1 true ready")
	expect(t, mustMake(t, oneCombination+"replicas: all", b), idAndStatus, list.Map(p.Cells[1:], idAndStatus)...)
}

func TestRenamedHostDoesNotDoubleItsGPU(t *testing.T) {
	old := changed(host("a", "575.1", "H200"), gone)
	renamed := changed(old, func(h *fleet.Host) { h.Name, h.Driver, h.Seen = "b", "580.1", now })
	expect(t, mustMake(t, oneCombination+"replicas: all", old, renamed), func(c Cell) string { return c.Host }, "b")
}

func TestTooManyOrNoCells(t *testing.T) {
	hosts := []fleet.Host{host("a", "580.1", "H100", "H200")}
	if _, err := Make(parse(t, "scenarios: texture-loop\nreplicas: 25001"), hosts, catalog, now); !errors.Is(err, matrix.ErrTooLarge) {
		t.Errorf("100,004 cells: %v", err)
	}
	if _, err := Make(parse(t, "scenarios: texture-loop\nmatrix: {exclude: {driver: 580}}"), hosts, catalog, now); err == nil {
		t.Error("a plan without cells was made")
	}
}

func TestWindow(t *testing.T) {
	a, b := host("a", "580.1", "H200"), host("b", "580.1", "H200")
	const three = "matrix: {cuda: 13.0}\nscenarios: [texture-loop, {name: graph-churn, duration: 1h}, {name: async-copy, duration: 30s}]\nduration: 4h\n"
	lengths := func(c Cell) string { return c.Duration.Flag() + " " + c.ExtendTo.Flag() }
	expect(t, mustMake(t, three+"window: 2d\nextend_to: 6h", a), lengths, "4h 6h", "1h 6h", "30s 6h")
	expect(t, mustMake(t, three+"window: 10h\nextend_to: 6h", a), lengths, "4h 5h19m50s", "1h 2h19m50s", "30s 1h20m20s")
	expect(t, mustMake(t, three+"window: 1h\nextend_to: 6h", a), lengths, "42m48s 0s", "10m42s 0s", "30s 0s")
	expect(t, mustMake(t, three+"window: 3m", a), lengths, "1m12s 0s", "1m 0s", "30s 0s")

	a.GPUs[0].LastTested = now
	p := mustMake(t, three+"window: 1m\nreplicas: all", a, b)
	expect(t, p, func(c Cell) string { return c.Host + " " + c.Duration.Flag() + " " + string(c.Status) },
		"a 4h left-out", "b 1m ready", "a 1m ready", "b 1h left-out", "a 30s left-out", "b 30s left-out")
}

func TestShippedMatrixFitsOneGPUInANight(t *testing.T) {
	m, err := matrix.Load("../../matrix.yaml", catalog)
	if err != nil {
		t.Fatal(err)
	}
	h := changed(host("a", "580.1", "H200"), func(h *fleet.Host) { h.Runtimes = append(h.Runtimes, fleet.Runtime{Version: "11.8"}) })
	p, err := Make(m, []fleet.Host{h}, catalog, now)
	if err != nil || p.Count(Ready)+p.Count(Skipped) != len(p.Cells) || p.Wall > 8*3600 || p.Wall < 7*3600 {
		t.Fatalf("%v: %+v", err, p)
	}
}

func TestShippedMatricesHaveEveryScenario(t *testing.T) {
	h := host("a", "580.1", "H200")
	for i := range h.Runtimes {
		h.Runtimes[i].Libraries = []string{"cublas", "cufft", "cusolver", "nccl"}
	}
	for file, hours := range map[string]float64{"matrices/smoke.yaml": 5.0 / 60, "matrix.yaml": 8, "matrices/qualification.yaml": 6 * 24} {
		m, err := matrix.Load("../../"+file, catalog)
		if err != nil {
			t.Fatal(err)
		}
		p, err := Make(m, []fleet.Host{h}, catalog, now)
		if err != nil || p.Count(Ready) != len(p.Cells) || float64(p.Wall) > hours*3600 {
			t.Fatalf("%s takes %s: %v", file, p.Wall, err)
		}
		for _, name := range catalog.Names() {
			if !slices.ContainsFunc(p.Cells, func(c Cell) bool { return c.Scenario == name }) {
				t.Errorf("%s lacks %s", file, name)
			}
		}
	}
}

func TestOnlyTheChosenLibraryIsNeeded(t *testing.T) {
	h := changed(host("a", "580.1", "H200"), func(h *fleet.Host) { h.Runtimes = []fleet.Runtime{{Version: "13.0", Libraries: []string{"cufft"}}} })
	p := mustMake(t, "scenarios: [{name: library-handles, params: {library: [cublas, cufft]}}]", h)
	expect(t, p, func(c Cell) string { return string(c.Params["library"]) + " " + string(c.Status) }, "cublas skipped", "cufft ready")
}

// randomFleet has long and awkward names, and some hosts away.
func randomFleet(random *rand.Rand) []fleet.Host {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var hosts []fleet.Host
	for i := range 1 + random.IntN(12) {
		gpus := slices.Repeat([]string{pick("H200", "H200 NVL", "H200/NVL", "A100 MIG 1g.5gb")}, 1+random.IntN(3))
		h := host(fmt.Sprint(pick("../a", "ü ", strings.Repeat("long.", 30)), i), pick("575.1", "580.1", "580.10"), gpus...)
		h.Runtimes = h.Runtimes[:1+random.IntN(2)]
		hosts = append(hosts, changed(h, []func(*fleet.Host){gone, drained, func(*fleet.Host) {}}[min(random.IntN(8), 2)]))
	}
	return hosts
}

func TestAnyPlanIsSound(t *testing.T) {
	safe := regexp.MustCompile(`^[a-z][a-z0-9._-]{1,99}$`)
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		hosts := randomFleet(random)
		text := fmt.Sprintf("scenarios: [eigen-loop, {name: graph-churn, params: {threads: [1, 8]}}]\nreplicas: %s\nwindow: %dm",
			[]string{"1", "3", "all"}[seed%3], 2+random.IntN(60))
		p := mustMake(t, text, hosts...)
		ids, load := map[string]bool{}, map[string]units.Seconds{}
		for _, c := range p.Cells {
			if ids[c.ID] || !safe.MatchString(c.ID) || strings.Contains(c.ID, "..") || (c.Status == Ready) != (c.Reason == "") {
				t.Fatalf("seed %d: bad or repeated cell %+v", seed, c)
			}
			if ids[c.ID] = true; c.Status != Ready {
				continue
			}
			load[c.GPUUUID] += c.Estimate
			if placed, why := Place(c.Cell, p.Hosts, hosts, nil, catalog, now); why != "" || placed.GPUUUID != c.GPUUUID || load[c.GPUUUID] > p.Window {
				t.Fatalf("seed %d: %s does not belong on its GPU (%s), or overruns the window", seed, c.ID, why)
			}
		}
		slices.Reverse(hosts)
		if again := mustMake(t, text, hosts...); !reflect.DeepEqual(p, again) {
			t.Fatalf("seed %d: the order of hosts matters:\n%s", seed, cmp.Diff(p, again))
		}
	}
}

func bigFleet(size int) []fleet.Host {
	var hosts []fleet.Host
	for i := range size {
		hosts = append(hosts, host(fmt.Sprint("host-", i), "580.1", slices.Repeat([]string{"H200"}, 8)...))
	}
	return hosts
}

func TestLoadIsEven(t *testing.T) {
	p := mustMake(t, "scenarios: [texture-loop, {name: graph-churn, duration: 2h}]\nduration: 1h\nreplicas: 24", bigFleet(6)...)
	if p.Wall != 3*3600 || p.GPUHours != 144 {
		t.Errorf("144 GPU-hours on 48 GPUs were planned as %v, taking %v", p.GPUHours, p.Wall)
	}
}

func BenchmarkMake(b *testing.B) {
	for _, size := range []int{100, 1000} {
		b.Run(fmt.Sprint(size*10, " cells"), func(b *testing.B) {
			m, hosts := parse(b, fmt.Sprint("scenarios: texture-loop\nwindow: 15m\nreplicas: ", size*5)), bigFleet(size)
			for b.Loop() {
				if _, err := Make(m, hosts, catalog, now); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
