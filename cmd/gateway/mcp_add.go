package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/internal/config"
)

// serverFlags describe an MCP server to add.
type serverFlags struct {
	name, command, url, auth, connectTimeout string
	args, env                                []string
	noCheck                                  bool
}

func mcpAddCommand() *cobra.Command {
	flags := &serverFlags{}
	cmd := &cobra.Command{
		Use: "add NAME", Short: "Connect to a new server, and save it if it answers; secrets go to .env",
		Example: "  hermes mcp add files --command npx --args -y @modelcontextprotocol/server-filesystem /srv/shared\n" +
			"  hermes mcp add wiki --url https://mcp.example.com/mcp --auth header <token.txt",
		// What follows --args is the program's. Args parses the rest, which is in time for --profile.
		DisableFlagParsing: true, Args: flags.parse,
	}
	f := cmd.Flags()
	f.StringVar(&flags.command, "command", "", "the `PROGRAM` to start")
	f.Bool("args", false, "all that follows is the program's arguments")
	f.StringArrayVar(&flags.env, "env", nil, "give the program `NAME[=VALUE]`; a missing value is read from standard input")
	f.StringVar(&flags.url, "url", "", "the server's `ADDRESS`, in place of a program")
	f.StringVar(&flags.auth, "auth", "", "with `header`, send a bearer token, which is read from standard input")
	f.StringVar(&flags.connectTimeout, "connect-timeout", "", "the `SECONDS` that it may take to start, if not 60")
	f.BoolVar(&flags.noCheck, "no-check", false, "save it without connecting")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if f.Changed("help") {
			return cmd.Help()
		}
		app, err := openSettings()
		if err != nil {
			return err
		}
		p, err := flags.propose(cmd.Context(), app)
		if err != nil {
			return fmt.Errorf("nothing was saved: %w", err)
		}
		if err := app.carryOut(p, p.Name, "Saved "+flags.name+" in"); err != nil {
			return err
		}
		fmt.Println("It runs outside the sandbox, for owners only. A gateway that is running takes it up at /reload-mcp.")
		return nil
	}
	return cmd
}

func (f *serverFlags) parse(cmd *cobra.Command, words []string) error {
	if i := slices.Index(words, "--args"); i >= 0 {
		if words, f.args = words[:i], words[i+1:]; len(f.args) > 0 && f.args[0] == "--" {
			f.args = f.args[1:]
		}
	}
	if err := cmd.Flags().Parse(words); err != nil || cmd.Flags().Changed("help") {
		return err
	}
	if words = cmd.Flags().Args(); len(words) > 0 {
		f.name, words = words[0], words[1:]
	}
	isBare := func(word string) bool { return !strings.Contains(word, "=") }
	switch {
	case f.name == "" || len(words) > 0 && (len(f.env) == 0 || slices.ContainsFunc(words, isBare)) || cmd.Flags().Changed("args"):
		return errors.New("give one name, and put --args and the program's arguments last")
	case (f.command == "") == (f.url == ""):
		return errors.New("give either --command or --url")
	case f.url != "" && len(f.args)+len(f.env) > 0:
		return errors.New("--args and --env go with --command")
	case f.auth != "" && (f.auth != "header" || f.url == ""):
		return errors.New("--auth takes only header, and goes with --url; OAuth is not supported")
	}
	f.env = append(f.env, words...) // Hermes Agent takes --env A=1 B=2
	return nil
}

// values gives the server's keys, and reads the secrets that the command line leaves out.
func (f *serverFlags) values() (values map[string]string, err error) {
	values = map[string]string{"command": f.command, "url": f.url, "connect_timeout": f.connectTimeout}
	if strings.HasPrefix(f.command, "./") || strings.HasPrefix(f.command, "../") { // it will start in another folder
		if values["command"], err = filepath.Abs(f.command); err != nil {
			return nil, err
		}
	}
	for _, pair := range f.env {
		name, value, given := strings.Cut(pair, "=")
		if !given {
			if value, err = readValue(name); err != nil {
				return nil, err
			}
		}
		if strings.TrimSpace(value) == "" {
			return nil, errors.New("a variable of --env has no value") // its name may be a misplaced secret
		}
		values["env."+name] = value
	}
	if f.auth != "" {
		token, err := readValue("the token")
		if err != nil {
			return nil, err
		}
		words := strings.Fields(token)
		if len(words) > 0 && strings.EqualFold(words[0], "bearer") {
			words = words[1:]
		}
		if len(words) != 1 {
			return nil, errors.New("--auth header needs a token, as one word on standard input")
		}
		values["headers.Authorization"] = "Bearer " + words[0]
	}
	return values, nil
}

func (f *serverFlags) propose(ctx context.Context, a *app) (p config.Proposal, err error) {
	if _, err := findServer(a.config.Current(), f.name); err == nil {
		return p, errors.New("a server has that name already; change it with `hermes config set`, or remove it first")
	}
	values, err := f.values()
	if err != nil {
		return p, err
	}
	if p, err = a.config.ProposeServer(f.name, values, f.args); err != nil || f.noCheck {
		return p, err
	}
	return p, a.tryServer(ctx, p.After, f.name)
}
