package scenarios

import (
	"time"

	"github.com/haru/haru/bench/report"
	"github.com/haru/haru/bench/rig"
)

// The metrics that targets refer to.
const (
	mailRate      = "mails/s"
	medianLatency = "median ms"
	p99Latency    = "p99 ms"
	seconds       = "seconds"
)

const megabyte = 1e6

func metric(name string) report.Metric { return report.Metric{Name: name} }

func figure(name string, value float64) report.Figure {
	return report.Figure{Metric: metric(name), Value: value}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func latencies(ms []float64) report.Sample {
	return report.Sample{figure(medianLatency, report.Median(ms)), figure(p99Latency, report.P99(ms))}
}

// costs gives the CPU time that each of count units took, and the peak memory.
func costs(usage rig.Usage, count int, unit string) (sample report.Sample) {
	add := func(table, name string, value float64) {
		sample = append(sample, report.Figure{Metric: report.Metric{Table: table, Name: name}, Value: value})
	}
	cpuTable, total := "CPU, µs per "+unit, 0.0
	for _, part := range rig.Parts() {
		each := float64(usage.CPU[part].Microseconds()) / float64(count)
		add(cpuTable, string(part), each)
		total += each
	}
	add(cpuTable, "all", total)
	for _, part := range rig.Parts() {
		if peak, ok := usage.PeakBytes[part]; ok {
			add("Peak memory, MB", string(part), float64(peak)/megabyte)
		}
	}
	return sample
}
