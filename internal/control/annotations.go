package control

import (
	"context"
	"time"

	"github.com/skysieve/skysieve/internal/annotation"
	"github.com/skysieve/skysieve/internal/reference"
	"github.com/skysieve/skysieve/internal/registry"
)

// NewAnnotator asks for an annotator's topic.
type NewAnnotator struct {
	Name        string `json:"name" doc:"The topic: up to 64 letters, digits, hyphens and underscores."`
	Description string `json:"description,omitempty" maxLength:"2000"`
	Public      bool   `json:"public,omitempty" doc:"Whether every user's filters can read its annotations."`
}

// AddAnnotator gives a user a topic to post annotations to.
func (s *Service) AddAnnotator(ctx context.Context, by *registry.User, req NewAnnotator) (*Dataset, error) {
	if err := annotation.CheckTopic(req.Name); err != nil {
		return nil, refuse(ErrInvalid, "%v", err)
	}
	d, err := s.claimAnnotator(ctx, by, req, func(old *registry.Dataset) error {
		return refuse(ErrConflict, "there is a topic %s already", old.ID)
	})
	if err != nil {
		return nil, err
	}
	return describeDataset(d), nil
}

// claimAnnotator creates a topic, or returns the one that is there unless exists objects to it.
func (s *Service) claimAnnotator(ctx context.Context, by *registry.User, req NewAnnotator, exists func(*registry.Dataset) error) (*registry.Dataset, error) {
	const kind = string(reference.Annotator)
	if old := s.Registry.Snapshot().Dataset(kind, req.Name); old != nil {
		return old, exists(old)
	}
	return s.Registry.ChangeDataset(ctx, kind, req.Name, func(old *registry.Dataset) (*registry.Dataset, error) {
		if old != nil {
			return old, exists(old)
		}
		now := time.Now().UTC()
		return &registry.Dataset{
			Kind: kind, ID: req.Name, Name: req.Name, Owner: by.Name, Description: req.Description, Public: req.Public,
			Content: registry.NewUID(), Created: now, Updated: now,
		}, nil
	})
}

// Annotate stores annotations, or none if a topic is somebody else's. A topic that nobody has becomes the user's, and private.
func (s *Service) Annotate(ctx context.Context, by *registry.User, all []annotation.Annotation) error {
	contents, now := map[string]string{}, time.Now().UTC()
	for i := range all {
		a := &all[i]
		if contents[a.Topic] == "" {
			d, err := s.claimAnnotator(ctx, by, NewAnnotator{Name: a.Topic}, func(old *registry.Dataset) error {
				if old.Owner != by.Name {
					return refuse(ErrForbidden, "the topic %s is another user's, and only its owner may post to it", old.ID)
				}
				return nil
			})
			if err != nil {
				return err
			}
			contents[a.Topic] = d.Content
		}
		a.Topic, a.Time = contents[a.Topic], now
	}
	return s.Registry.Annotate(ctx, all)
}
