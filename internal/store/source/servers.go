package source

import (
	"maps"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/sql/parse"
)

// brokersOf returns the addresses of each configured cluster.
func brokersOf(cfg *config.Config) map[string][]string {
	brokers := map[string][]string{config.DefaultCluster: cfg.Kafka().Brokers}
	if len(cfg.InputBrokers) > 0 {
		brokers[config.InputCluster] = cfg.InputBrokers
	}
	for _, cluster := range cfg.Clusters {
		brokers[cluster.Name] = cluster.Brokers
	}
	return brokers
}

// ChooseCluster gives a declaration the cluster that its properties.bootstrap.servers names, by the cluster's name or by its addresses.
// It only compares text. So a user can never make skysieve connect to, or even look up, an address. An error is a *diag.Diagnostic.
func (s *Set) ChooseCluster(d *parse.Declaration) error {
	if !d.Servers.IsTyped() {
		return nil
	}
	given := strings.FieldsFunc(d.Servers.Text, func(r rune) bool { return r == ',' || r == ';' || r == ' ' })
	isMeant := func(name string) bool {
		isUnknown := func(address string) bool {
			return !slices.ContainsFunc(s.brokers[name], func(known string) bool { return normalAddress(known) == normalAddress(address) })
		}
		return d.Servers.Is(name) || len(given) > 0 && !slices.ContainsFunc(given, isUnknown)
	}
	names := slices.Sorted(maps.Keys(s.brokers))
	if d.ClusterOffset > 0 { // the option cluster is given too
		if d.Cluster == "" && isMeant(config.DefaultCluster) || d.Cluster != "" && isMeant(d.Cluster) {
			return nil
		}
		return d.Servers.Errorf("these are not the servers of the cluster that the stream names").WithHint("Give only one of the two options.")
	}
	if isMeant(config.DefaultCluster) {
		return nil
	}
	i := slices.IndexFunc(names, isMeant)
	if i < 0 {
		return d.Servers.Errorf("%.100q is not a cluster that the administrator has configured", d.Servers.Text).
			WithHint("Give the addresses of one, or its name: %s. skysieve connects to no other.", strings.Join(names, ", "))
	}
	d.Cluster = names[i]
	return nil
}

// normalAddress takes away the differences in how people write one broker's address.
func normalAddress(address string) string {
	if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme {
		address = rest
	}
	address = strings.ToLower(strings.TrimSpace(address))
	if !strings.Contains(address, ":") {
		address += ":9092"
	}
	if port, isLocal := strings.CutPrefix(address, "localhost:"); isLocal {
		return "127.0.0.1:" + port
	}
	return address
}
