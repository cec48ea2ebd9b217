package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/skysieve/skysieve/worker"
)

func (a *app) worker() *cobra.Command {
	return &cobra.Command{
		Use:   "worker",
		Short: "Filter alerts from a running Kafka; start more to share the load",
		Args:  cobra.NoArgs,
		RunE: a.service(func(ctx context.Context, _ []string) error {
			paceCollector(ctx, workerGarbageBytes)
			return worker.Run(ctx, a.cfg)
		}),
	}
}
