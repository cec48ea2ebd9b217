package main

import (
	"context"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/skysieve/skysieve/internal/client"
	"github.com/skysieve/skysieve/internal/shell"
)

func (a *app) sql() *cobra.Command {
	var query queryFlags
	session := shell.Shell{Out: os.Stdout, Err: os.Stderr}
	command := &cobra.Command{
		Use:   "sql",
		Short: "Run statements on the server: declare streams, store filters, follow a SELECT",
		Long: "Run statements on the server, from --sql, --file or standard input. On a terminal it is a shell.\n" +
			"A bare SELECT prints its rows as JSON lines until Ctrl-C.",
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			session.Client, session.Stream = a.client(), query.stream
			if query.given() || !query.isScript() || query.payload != "" {
				q, err := query.one("")
				if err != nil {
					return err
				} else if query.isScript() && query.payload == "" {
					return session.Run(ctx, q.SQL)
				}
				return session.Tail(ctx, q.Query)
			}
			if !isTerminal(os.Stdin) {
				return session.Pipe(ctx, os.Stdin)
			}
			if err := session.Client.Call(ctx, http.MethodGet, client.Path("me"), nil, nil); err != nil {
				return err
			}
			return session.Interact(ctx, os.Stdin)
		}),
	}
	query.register(command)
	command.Flags().BoolVar(&session.FromStart, "from-start", false, "make a SELECT begin with the oldest records in Kafka, and not the next")
	return command
}
