package server

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func (s *server) metricsHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics{s}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// metrics reads the counters that each part keeps anyway, so that a request pays nothing for them.
type metrics struct{ *server }

// Describe sends nothing, which lets the collector be registered before the server is ready.
func (metrics) Describe(chan<- *prometheus.Desc) {}

func (m metrics) Collect(out chan<- prometheus.Metric) {
	emit := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("wsfsd_"+name, help, nil, labels), kind, value)
	}
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	for proto, f := range m.frontEnds {
		stats, labels := f.Stats(), prometheus.Labels{"protocol": string(proto)}
		emit(gauge, "connections", "Open connections.", float64(stats.Connections), labels)
		emit(counter, "connections_accepted_total", "Connections accepted.", float64(stats.Accepted), labels)
		emit(counter, "connections_refused_total", "Connections closed for a limit.", float64(stats.Refused), labels)
		emit(counter, "requests_deferred_total", "Requests that had to wait on a worker.", float64(stats.Deferred), labels)
		emit(counter, "request_panics_total", "Requests that panicked.", float64(stats.Panics), labels)
		for op, n := range stats.Requests {
			emit(counter, "requests_total", "Requests.", float64(n), prometheus.Labels{"protocol": string(proto), "operation": op})
		}
	}
	stats, healthy := m.sessions.Stats(), 0.0
	if m.sessions.Health() == nil {
		healthy = 1
	}
	emit(gauge, "healthy", "1 while the health check passes.", healthy, nil)
	emit(gauge, "sessions", "Open sessions.", float64(stats.Sessions), nil)
	emit(gauge, "session_nodes", "Files and directories made, changed or removed, in all sessions.", float64(stats.Nodes), nil)
	emit(gauge, "session_live_bytes", "Bytes written to sessions and still there. Forks count in full.", float64(stats.LiveBytes), nil)
	emit(gauge, "journal_bytes", "Disk used by the sessions.", float64(stats.DiskBytes), nil)
	emit(counter, "journal_syncs_total", "Syncs of the journal.", float64(stats.Syncs), nil)
	emit(counter, "journal_compactions_total", "Compactions of the journal.", float64(stats.Compactions), nil)
}
