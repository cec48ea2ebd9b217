package streams

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/service/access"
	"github.com/skysieve/skysieve/internal/service/queries"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/store/registry"
	"github.com/skysieve/skysieve/internal/store/source"
)

// checkCluster refuses a declaration that names no known cluster, or a topic which is not open to the user on that cluster.
//
// A stream is read with the installation's credentials. So each named cluster has its own list of open topics, which is empty by default.
func (s *Service) checkCluster(by *registry.User, statement *parse.Statement) error {
	d := statement.Declaration
	if err := s.Checker.Sources.ChooseCluster(d); err != nil {
		return err
	}
	cluster, found := s.Config.Cluster(cmp.Or(d.Cluster, config.DefaultCluster))
	if !found {
		names := []string{config.DefaultCluster, config.InputCluster}
		for _, named := range s.Config.Clusters {
			names = append(names, named.Name)
		}
		return statement.Source.At(d.ClusterOffset, "there is no cluster %s", d.Cluster).
			WithHint("The clusters are %s. An administrator adds this one with %s_BROKERS.", strings.Join(names, ", "), cluster.Prefix)
	}
	open, _ := regexp.MatchString("^(?:"+cluster.StreamTopics+")$", d.Topic) // the pattern was checked when the settings were loaded
	if by.Admin || open {
		return nil
	}
	variable := cluster.Prefix + "_STREAM_TOPICS"
	if cluster.Name == config.DefaultCluster || cluster.Name == config.InputCluster {
		variable = "SKYSIEVE_STREAM_TOPICS"
	}
	return access.Forbidden("you may not read the topic %s: an administrator allows topics with %s", d.Topic, variable)
}

// chosenCluster returns the cluster that a declaration's bootstrap servers have chosen, or "".
func chosenCluster(d *parse.Declaration) string {
	if !d.Servers.IsTyped() {
		return ""
	}
	return d.Cluster
}

// clusterOf returns the name of the cluster from which a stream is read, or "" if its declaration cannot be read.
func (s *Service) clusterOf(stream *registry.Stream) string {
	d, err := source.Declaration(stream)
	if err != nil {
		return ""
	}
	cluster, _ := s.Config.Cluster(cmp.Or(d.Cluster, config.DefaultCluster))
	return cluster.Name
}

// clearMissed forgets what the filters of a stream have missed in its topic, since on another cluster those offsets are of other records.
// It returns the names of the filters that had missed any.
func (s *Service) clearMissed(ctx context.Context, old *registry.Stream) (cleared []string, _ error) {
	d, unreadable := source.Declaration(old)
	for _, f := range queries.Readers(s.Registry.Snapshot(), old.Owner, "", old.Name) {
		missed, err := s.Usage.ReadMissed(ctx, f.UID)
		if err != nil {
			return nil, err
		}
		missed = slices.DeleteFunc(missed, func(r batch.Range) bool { return unreadable == nil && r.Topic != d.Topic })
		if len(missed) == 0 {
			continue
		}
		if err := s.Usage.ChangeMissed(ctx, f.UID, missed, nil); err != nil {
			return nil, err
		}
		cleared = append(cleared, f.Name)
	}
	return cleared, nil
}
