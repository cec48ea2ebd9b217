package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skysieve/skysieve/internal/client"
	"github.com/skysieve/skysieve/internal/control"
	"github.com/skysieve/skysieve/internal/shell"
)

func (a *app) filter() *cobra.Command {
	command := group("filter", "Manage stored filters",
		a.filterAdd(), a.filterList(), a.filterShow(), a.filterEdit(),
		a.filterPause("pause", "Stop running a filter; alerts that pass meanwhile are not matched later", true),
		a.filterPause("resume", "Run a paused filter again", false),
		a.filterRemove(), a.filterTail())
	command.Long = "Manage stored filters, through the server at SKYSIEVE_URL. Another user's filter is named OWNER.NAME."
	return command
}

// filterPath returns the route of NAME, OWNER.NAME or OWNER/NAME.
func filterPath(name string, rest ...string) string {
	owner := "-"
	if i := strings.IndexAny(name, "./"); i > 0 && i < len(name)-1 {
		owner, name = name[:i], name[i+1:]
	}
	return client.Path(append([]string{"filters", owner, name}, rest...)...)
}

func saved(f *control.Filter) {
	warn(f.Warnings)
	say("%s", f.SavedMessage())
}

func (a *app) filterAdd() *cobra.Command {
	var query queryFlags
	var req control.NewFilter
	command := &cobra.Command{
		Use: "add NAME", Short: "Check and store a filter", Args: cobra.ExactArgs(1),
		Example: `  skysieve filter add bright --stream ztf --sql "SELECT objectId, magpsf FROM alerts WHERE magpsf < 17"`,
		RunE: a.action(func(ctx context.Context, args []string) (err error) {
			req.Name, req.Stream = args[0], query.stream
			if req.SQL, err = query.text(); err != nil {
				return err
			}
			var f control.Filter
			if err = a.client().Call(ctx, http.MethodPost, client.Path("filters"), req, &f); err == nil {
				saved(&f)
			}
			return err
		}),
	}
	query.register(command)
	command.Flags().StringVar(&req.Description, "description", "", "what the filter is for")
	command.Flags().BoolVar(&req.Public, "public", false, "let every user see it and subscribe to it")
	command.Flags().BoolVar(&req.Paused, "paused", false, "store it without running it")
	return command
}

func (a *app) filterEdit() *cobra.Command {
	var query queryFlags
	var description string
	var public, private bool
	command := &cobra.Command{Use: "edit NAME", Short: "Save a new version of a filter, or change who may see it", Args: cobra.ExactArgs(1)}
	flags := command.Flags()
	command.RunE = a.action(func(ctx context.Context, args []string) (err error) {
		change := control.FilterChange{Query: control.Query{Stream: query.stream}}
		if query.given() {
			if change.SQL, err = query.text(); err != nil {
				return err
			} else if change.SQL == "" {
				return usagef("%s is empty", query.file)
			}
		}
		if flags.Changed("description") {
			change.Description = &description
		}
		if flags.Changed("public") {
			change.Public = &public
		} else if flags.Changed("private") {
			change.Public = new(!private)
		}
		if change == (control.FilterChange{}) {
			return usagef("say what to change: --sql, --file, --stream, --description, --public or --private")
		}
		var f control.Filter
		if err = a.client().Call(ctx, http.MethodPatch, filterPath(args[0]), change, &f); err == nil {
			saved(&f)
		}
		return err
	})
	query.register(command)
	flags.StringVar(&description, "description", "", "what the filter is for")
	flags.BoolVar(&public, "public", false, "let every user see it and subscribe to it")
	flags.BoolVar(&private, "private", false, "hide it from other users")
	command.MarkFlagsMutuallyExclusive("public", "private")
	return command
}

func (a *app) filterPause(verb, short string, paused bool) *cobra.Command {
	return &cobra.Command{
		Use: verb + " NAME", Short: short, Args: cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			var f control.Filter
			err := a.client().Call(ctx, http.MethodPatch, filterPath(args[0]), control.FilterChange{Paused: &paused}, &f)
			if err == nil {
				say("Filter %s is %s.", f.Name, state(&f))
			}
			return err
		}),
	}
}

func (a *app) filterRemove() *cobra.Command {
	return &cobra.Command{
		Use: "rm NAME", Short: "Remove a filter and its versions; its topic stays", Args: cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			err := a.client().Call(ctx, http.MethodDelete, filterPath(args[0]), nil, nil)
			if err == nil {
				say("Filter %s removed. Its topic stays.", args[0])
			}
			return err
		}),
	}
}

func state(f *control.Filter) string {
	if f.Paused {
		return "paused"
	}
	return "running"
}

func visibility(public bool) string {
	if public {
		return "public"
	}
	return "private"
}

func jsonFlag(command *cobra.Command, asJSON *bool) *cobra.Command {
	command.Flags().BoolVar(asJSON, "json", false, "print JSON")
	return command
}

func (a *app) filterList() *cobra.Command {
	var asJSON bool
	return jsonFlag(&cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List your filters and the public ones", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			var filters []*control.Filter
			if err := a.client().Call(ctx, http.MethodGet, client.Path("filters"), nil, &filters); err != nil {
				return err
			}
			if asJSON {
				return printJSON(filters)
			}
			var rows [][]string
			for _, f := range filters {
				rows = append(rows, []string{f.Owner, f.Name, f.Stream, strconv.Itoa(f.Version.Version), state(f), visibility(f.Public), fmt.Sprintf("%.70s", f.Description)})
			}
			return shell.Table(os.Stdout, []string{"owner", "name", "stream", "version", "state", "access", "description"}, rows)
		}),
	}, &asJSON)
}

func (a *app) filterShow() *cobra.Command {
	var asJSON, all bool
	command := &cobra.Command{
		Use: "show NAME", Short: "Show a filter, and its latest failure if it has had one", Args: cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			var shown struct {
				control.Filter
				Versions []control.Version `json:"versions,omitempty"`
			}
			err := a.client().Call(ctx, http.MethodGet, filterPath(args[0]), nil, &shown.Filter)
			if all && err == nil {
				err = a.client().Call(ctx, http.MethodGet, filterPath(args[0], "versions"), nil, &shown.Versions)
			}
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(shown)
			case !all:
				shown.Versions = []control.Version{shown.Version}
			}
			_, err = fmt.Print(shell.Printable(describeFilter(&shown.Filter, shown.Versions)))
			return err
		}),
	}
	command.Flags().BoolVar(&all, "versions", false, "show every version")
	return jsonFlag(command, &asJSON)
}

func describeFilter(f *control.Filter, versions []control.Version) string {
	var b strings.Builder
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&b, "%-14s%s\n", label, text)
		}
	}
	line("Filter", f.Name)
	line("Description", f.Description)
	line("Owner", f.Owner)
	line("State", state(f)+", "+visibility(f.Public))
	line("Kafka topic", f.Topic)
	line("NATS subject", f.Subject)
	if failure := f.LastFailure; failure != nil {
		line("Last failure", fmt.Sprintf("%s: version %d gave no answer for %s: %s", when(failure.Time), failure.Version, plural(failure.Alerts, "alert"), failure.Error))
	}
	for _, v := range versions {
		fmt.Fprintf(&b, "\nVersion %d, on %s, saved %s by %s:\n  %s\n", v.Version, v.Stream, when(v.Saved), v.SavedBy, strings.ReplaceAll(v.SQL, "\n", "\n  "))
	}
	return b.String()
}
