// Package status reports which workers are running, how far behind each stream is, and where clients can read results.
package status

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/skysieve/skysieve/internal/astro/reference"
	"github.com/skysieve/skysieve/internal/format/seal"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/infra/wire"
	"github.com/skysieve/skysieve/internal/service/gwfeed"
	"github.com/skysieve/skysieve/internal/service/tables"
	"github.com/skysieve/skysieve/internal/store/archive"
	"github.com/skysieve/skysieve/internal/store/exposure"
	"github.com/skysieve/skysieve/internal/store/identity"
	"github.com/skysieve/skysieve/internal/store/registry"
	"github.com/skysieve/skysieve/internal/store/source"
	"github.com/skysieve/skysieve/internal/store/usage"
)

// Service reports on the installation.
type Service struct {
	Registry registry.Reader
	// Keys are those with which this server encrypts secrets.
	Keys seal.Keys
	// Problems asks the workers what is wrong in them.
	Problems func(context.Context) ([]registry.Problem, error)
	// ReadLags says how far each of some filters is behind.
	ReadLags func(ctx context.Context, uids []string) (map[string]usage.Lag, error)
	// Dependencies lists the reference data that a filter asks for.
	Dependencies func(now *registry.Snapshot, f *registry.Filter) []reference.Name
	// TNS says how old the copy of the TNS catalogue is.
	TNS      func(ctx context.Context, by *registry.User) (*wire.TNSStatus, error)
	Tables   *tables.Service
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

	standstills standstills
}

// Get reports on the surveys, the user's own streams and the workers' own tasks. An administrator sees every stream.
// If a cluster does not answer, the backlogs that depend on it say so, and the rest are still reported.
func (s *Service) Get(ctx context.Context, by *registry.User) (*wire.Status, error) {
	now := s.Registry.Snapshot()
	streamGroups := s.streamGroups(now, by)
	archiveGroups := s.archiveGroups()
	taskGroups := append(s.taskGroups(now), archiveGroups...)
	ofWorkers := slices.Concat(streamGroups, taskGroups)
	streamGroups = append(streamGroups, s.eventGroups()...)
	all := slices.Concat(streamGroups, taskGroups)
	s.readProgress(ctx, all)
	s.addNotes(ctx, all)
	s.judge(ctx, all, time.Now())

	workers := []string{}
	for _, g := range ofWorkers {
		workers = append(workers, g.backlog.Members...)
	}
	slices.Sort(workers)
	status := &wire.Status{Workers: slices.Compact(workers), Streams: backlogs(streamGroups), Tasks: backlogs(taskGroups)}
	status.Warnings = append(s.warnings(by, status.Streams), s.missingData(now, by)...)
	status.Warnings = append(status.Warnings, s.secretWarnings(now, by)...)
	status.Roles = describeRoles(now)
	if problem := s.Guard.Problem(); problem != nil {
		status.Held = problem.Error()
	}
	s.addProblems(ctx, by, status)
	s.addTables(ctx, now, by, status)
	s.addTNS(ctx, by, status)
	s.addEvents(ctx, status)
	s.addArchive(ctx, by, status, backlogs(archiveGroups))
	var err error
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
	readProgress := kafka.NewProgressReader(ctx, client)
	var tasks errgroup.Group
	tasks.SetLimit(8)
	for _, g := range groups {
		tasks.Go(func() error {
			progress, err := readProgress(g.backlog.Group, g.reads)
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
