// Package status reports which workers are running, how far behind each stream is, and where clients can read results.
package status

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/infra/wire"
	"github.com/skysieve/skysieve/internal/service/access"
	"github.com/skysieve/skysieve/internal/service/gwfeed"
	"github.com/skysieve/skysieve/internal/store/archive"
	"github.com/skysieve/skysieve/internal/store/exposure"
	"github.com/skysieve/skysieve/internal/store/identity"
	"github.com/skysieve/skysieve/internal/store/registry"
	"github.com/skysieve/skysieve/internal/store/source"
	"github.com/skysieve/skysieve/internal/store/trigger"
	"github.com/skysieve/skysieve/internal/store/usage"
)

// Service reports on the installation.
type Service struct {
	Registry registry.Reader
	// Problems asks the workers what is wrong in them.
	Problems func(context.Context) ([]registry.Problem, error)
	// ReadLags says how far each of some filters is behind.
	ReadLags func(ctx context.Context, uids []string) (map[string]usage.Lag, error)
	// TNS says how old the copy of the TNS catalogue is.
	TNS      func(ctx context.Context, by *registry.User) (*wire.TNSStatus, error)
	Guard    *identity.Guard
	Surveys  []*source.Source
	Exposure *exposure.Checker
	Cluster  *kafka.Cluster
	// Kafka is a client of the main cluster.
	Kafka *kgo.Client
	// Events is the feed of gravitational-wave alerts.
	Events *gwfeed.Feed
	// DiskBudget reports on the data directory of `skysieve up`. It is nil in any other server.
	DiskBudget func() (*wire.DiskBudget, error)
	// Archive is nil if there is none. ArchiveLimit is its size in bytes, or zero if it keeps everything.
	Archive      *archive.Archive
	ArchiveLimit int64
}

// group is a consumer group whose progress is to be read into a backlog.
type group struct {
	backlog *wire.Backlog
	cluster *kafka.Cluster
	reads   func(topic string) bool
}

// newGroup returns the group that has a name on a cluster. title is how the status refers to it.
func newGroup(title, name string, cluster *kafka.Cluster, reads func(topic string) bool) group {
	progress := kafka.Progress{Group: cluster.Group(name), Members: []string{}, Partitions: []kafka.Partition{}}
	return group{backlog: &wire.Backlog{Name: title, Cluster: cluster.Name(), Progress: progress}, cluster: cluster, reads: reads}
}

// only returns a test that accepts one topic.
func only(topic string) func(string) bool {
	return func(other string) bool { return other == topic }
}

// topicsOf returns a test that accepts a survey's topics.
func topicsOf(src *source.Source) func(string) bool {
	return func(topic string) bool { return src.Reads(topic) && !kafka.IsOwnTopic(topic) }
}

// Get reports on the surveys, the user's own streams and the workers' own tasks. An administrator sees every stream.
// If a cluster does not answer, the backlogs that depend on it say so, and the rest are still reported.
func (s *Service) Get(ctx context.Context, by *registry.User) (*wire.Status, error) {
	now := s.Registry.Snapshot()
	streamGroups, err := s.streamGroups(now, by)
	if err != nil {
		return nil, err
	}
	archiveGroups := s.archiveGroups()
	taskGroups := append(s.taskGroups(now), archiveGroups...)
	ofWorkers := slices.Concat(streamGroups, taskGroups)
	streamGroups = append(streamGroups, s.eventGroups()...)
	all := slices.Concat(streamGroups, taskGroups)
	s.readProgress(ctx, all)
	s.addNotes(ctx, all)

	workers := []string{}
	for _, g := range ofWorkers {
		workers = append(workers, g.backlog.Members...)
	}
	slices.Sort(workers)
	status := &wire.Status{Workers: slices.Compact(workers), Streams: backlogs(streamGroups), Tasks: backlogs(taskGroups)}
	status.Warnings = append(s.warnings(by, status.Streams), missingCatalogues(now, by)...)
	status.Roles = describeRoles(now)
	if problem := s.Guard.Problem(); problem != nil {
		status.Held = problem.Error()
	}
	s.addProblems(ctx, by, status)
	s.addTNS(ctx, by, status)
	s.addEvents(ctx, status)
	s.addArchive(ctx, by, status, backlogs(archiveGroups))
	status.Data, err = s.diskBudget(by)
	return status, err
}

// addTNS reports on the TNS catalogue, if there is a copy or the server fetches one.
func (s *Service) addTNS(ctx context.Context, by *registry.User, status *wire.Status) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	tns, err := s.TNS(ctx, by)
	switch {
	case err != nil && by.Admin:
		status.Warnings = append(status.Warnings, "the age of the TNS catalogue is not known: "+err.Error())
	case err == nil && (tns.Fetching || tns.Summary != ""):
		status.TNS = tns
	}
}

// diskBudget returns nil unless the server is part of `skysieve up`.
func (s *Service) diskBudget(by *registry.User) (*wire.DiskBudget, error) {
	if s.DiskBudget == nil {
		return nil, nil
	}
	budget, err := s.DiskBudget()
	if err == nil && budget.Refusal != "" && !by.Admin {
		// The full reason may name another user's topic.
		budget.Refusal = "new input is refused, because the disk budget is used up: an administrator's status says why"
	}
	return budget, err
}

// warnings tells an administrator of the proprietary topics that are open to all.
func (s *Service) warnings(by *registry.User, streams []*wire.Backlog) []string {
	if !by.Admin {
		return nil
	}
	var topics []string
	for _, stream := range streams {
		for _, p := range stream.Partitions {
			topics = append(topics, p.Topic)
		}
	}
	return s.Exposure.Warnings(topics, time.Now())
}

// streamGroups returns the groups that read the surveys, and those that read the declared streams which the user may see.
func (s *Service) streamGroups(now *registry.Snapshot, by *registry.User) ([]group, error) {
	var groups []group
	for _, src := range s.Surveys {
		if src.Topics == "" {
			continue
		}
		groups = append(groups, newGroup(src.Stream.Name, src.Stream.Name, s.Cluster.Of(src.Cluster), topicsOf(src)))
	}
	for _, stream := range now.Streams() {
		if !access.Manages(by, stream.Owner) {
			continue
		}
		declaration, err := source.Declaration(stream)
		if err != nil {
			return nil, err
		}
		cluster := s.Cluster.Of(declaration.Cluster)
		groups = append(groups, newGroup(stream.Owner+"."+stream.Name, kafka.StreamGroup(stream.UID), cluster, only(declaration.Topic)))
	}
	return groups, nil
}

// taskGroups returns the groups with which workers read skysieve's own topics.
func (s *Service) taskGroups(now *registry.Snapshot) []group {
	task := func(name, topic string) group { return newGroup(name, name, s.Cluster, only(topic)) }
	groups := []group{task(kafka.RelayGroup, kafka.NoticesTopic), task(kafka.UsageGroup, kafka.UsageTopic)}
	isStateful := func(f *registry.Filter) bool { return f.Current.Graph != nil }
	isChangelog := func(stream *registry.Stream) bool { return stream.Changelog }
	if slices.ContainsFunc(now.Filters(), isStateful) || slices.ContainsFunc(now.Streams(), isChangelog) {
		groups = append(groups, task(kafka.StateGroup, s.Cluster.StateTopic()))
	}
	if trigger.HasListeners(now) {
		for _, src := range s.Surveys {
			groups = append(groups, task(kafka.TriggersGroup(src.Stream.Name), kafka.TriggersTopic))
		}
	}
	return groups
}

// readProgress fills in the backlog of each group, or the error that kept it from being read.
// Clusters are asked side by side, so that one which is down does not use up the time of the others.
func (s *Service) readProgress(ctx context.Context, groups []group) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	byCluster := map[*kafka.Cluster][]group{}
	for _, g := range groups {
		byCluster[g.cluster] = append(byCluster[g.cluster], g)
	}
	var clusters sync.WaitGroup
	for cluster, groups := range byCluster {
		clusters.Go(func() { s.readCluster(ctx, cluster, groups) })
	}
	clusters.Wait()
}

// readCluster fills in the backlogs of the groups on one cluster.
func (s *Service) readCluster(ctx context.Context, cluster *kafka.Cluster, groups []group) {
	client := s.Kafka
	if !cluster.IsOwn() {
		var err error
		client, err = cluster.Connect(ctx)
		if err != nil {
			for _, g := range groups {
				g.backlog.Error = err.Error()
			}
			return
		}
		defer client.Close()
	}
	var tasks errgroup.Group
	tasks.SetLimit(8)
	for _, g := range groups {
		tasks.Go(func() error {
			progress, err := kafka.ReadProgress(ctx, client, g.backlog.Group, g.reads)
			g.backlog.Progress = progress
			if err != nil {
				g.backlog.Error = err.Error()
			}
			return nil
		})
	}
	_ = tasks.Wait() // each backlog holds its own error
}

// addNotes adds what skysieve's own record of offsets says about each group.
func (s *Service) addNotes(ctx context.Context, groups []group) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var all []*kafka.Progress
	for _, g := range groups {
		all = append(all, &g.backlog.Progress)
	}
	if err := s.Cluster.AddNotes(ctx, all); err != nil {
		for _, p := range all {
			p.Note = "any notes on its offsets are missing: " + err.Error()
		}
	}
}

func backlogs(groups []group) []*wire.Backlog {
	all := make([]*wire.Backlog, len(groups))
	for i, g := range groups {
		all[i] = g.backlog
	}
	return all
}
