package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/tools/mcp"
)

func mcpCommand() *cobra.Command {
	withSettings := func(run func(*app, context.Context, []string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			app, err := openSettings()
			if err != nil {
				return err
			}
			return run(app, cmd.Context(), args)
		}
	}
	return group("mcp", "Add, try and remove MCP servers", mcpAddCommand(),
		&cobra.Command{
			Use: "list", Aliases: []string{"ls"}, Short: "List the servers, and start none", Args: cobra.NoArgs,
			RunE: withSettings(func(a *app, _ context.Context, _ []string) error { return listServers(a.config.Current()) }),
		},
		&cobra.Command{
			Use: "remove NAME", Aliases: []string{"rm"}, Short: "Remove a server, and the secrets that were saved for it", Args: exactly(1),
			RunE: withSettings(func(a *app, _ context.Context, args []string) error { return a.removeServer(args[0]) }),
		},
		&cobra.Command{
			Use: "test NAME", Short: "Connect to a server, and list its tools", Args: exactly(1),
			RunE: withSettings(func(a *app, ctx context.Context, args []string) error {
				return a.tryServer(ctx, a.config.Current(), args[0])
			}),
		},
	)
}

func listServers(s *config.Settings) error {
	servers := s.MCPServers()
	if len(servers) == 0 {
		fmt.Println("No MCP server is set up. `hermes mcp add` adds one.")
		return nil
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "NAME\tSTATE\tCOMMAND OR ADDRESS")
	for _, server := range servers {
		fmt.Fprintf(w, "%s\t%s\t%s\n", plainText(server.Name), server.State, plainText(server.Target))
	}
	return w.Flush()
}

// findServer takes a server in any state. Letter case does not tell names apart, as with any key.
func findServer(s *config.Settings, name string) (config.MCPServer, error) {
	for _, server := range s.MCPServers() {
		if strings.EqualFold(server.Name, name) {
			return server, nil
		}
	}
	return config.MCPServer{}, fmt.Errorf("there is no MCP server %s; `hermes mcp list` shows them", plainText(name))
}

func (a *app) removeServer(name string) error {
	server, err := findServer(a.config.Current(), name)
	if err != nil {
		return err
	}
	p, err := a.config.ProposeUnset(server.Path)
	if err != nil {
		return err
	}
	return a.carryOut(p, server.Path, "Removed "+name+" from")
}

// tryServer connects as a gateway with the settings s would, and prints the tools that it would offer.
func (a *app) tryServer(ctx context.Context, s *config.Settings, name string) error {
	i := slices.IndexFunc(s.MCP, func(server mcp.Server) bool { return strings.EqualFold(server.Name, name) })
	if i < 0 {
		server, err := findServer(s, name)
		if err != nil {
			return err
		}
		return fmt.Errorf("%s is %s", plainText(name), server.State)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Printf("Connecting to %s…\n", plainText(name))
	redactor := redact.New(func() []string { return s.Secrets })
	summary, offered, err := mcp.Try(ctx, s.MCP[i], a.mcpOptions(redactor, slog.New(slog.DiscardHandler)))
	if err != nil {
		return fmt.Errorf("%s is %w", plainText(name), err)
	}
	fmt.Println(plainText("✓ " + name + ": " + summary))
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, tool := range offered {
		fmt.Fprintf(w, "  %s\t%s\n", plainText(tool.Name), plainText(prose.Cut(prose.OneLine(tool.Description), 80)))
	}
	return w.Flush()
}
