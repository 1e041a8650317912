// Command gateway is Hermes Gateway. It is installed as hermes, and works under any name.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/sandbox/local"
)

func main() {
	local.Main()
	// What the start allocates would bring a collection on just ahead of the first reply or output.
	usual := debug.SetGCPercent(200)
	time.AfterFunc(settlingTime, func() { debug.SetGCPercent(usual) })

	if err := rootCommand().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "hermes:", err)
		if _, wrong := errors.AsType[usageError](err); wrong {
			os.Exit(2)
		}
		if exit, ok := errors.AsType[exitError](err); ok {
			os.Exit(exit.code)
		}
		os.Exit(1)
	}
}

// A usageError is a command line that cannot be right.
type usageError struct {
	error
}

// An exitError has an exit code of its own.
type exitError struct {
	code int
	error
}

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "hermes",
		Short:         "Use an AI agent with a shell from chat, safely",
		Example:       "  hermes setup         # start here\n  hermes gateway run   # answer on the platforms\n  hermes               # chat in this terminal",
		Args:          cobra.NoArgs,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(wrongFlag)
	yolo := root.PersistentFlags().Bool("yolo", false, "approve every command without asking; the hardline list, approvals.deny and the sandbox still hold")
	chat := chatCommand(yolo)
	root.RunE = chat.RunE
	root.Flags().AddFlagSet(chat.Flags())
	profile := root.PersistentFlags().StringP("profile", "p", "", "use the home profiles/NAME, with its own settings and state")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := useProfile(*profile); err != nil {
			return err
		}
		return enterHome(cmd)
	}
	root.AddCommand(
		chat, gatewayCommand(yolo), statusCommand(), logsCommand(), pairingCommand(), approvalsCommand(yolo), configCommand(),
		sendCommand(), slackCommand(), whatsAppCommand(), skillsCommand(),
		setupCommand(), doctorCommand(), toolsCommand(), updateCommand(), auditCommand(), backupCommand(), restoreCommand(), cronCommand(),
		webhookCommand(), healthCommand(), rollbackCommand(), modelCommand(), mcpCommand(), sessionsCommand(),
	)
	addCompletions(root)
	markUsageErrors(root)
	return root
}

func useProfile(name string) error {
	if name == "" {
		return nil
	}
	home, err := config.Profile(name)
	if err != nil {
		return usageError{err}
	}
	return os.Setenv("HERMES_HOME", home)
}

// group is a command that only holds others. It refuses a word that names none of them.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

// exactly requires n arguments, and shows the usage when it gets another number.
func exactly(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != n {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// release is set by the linker: -ldflags "-X main.release=1.2.3".
var release string

func version() string {
	var v string
	if info, ok := debug.ReadBuildInfo(); ok {
		v = info.Main.Version
	}
	return cmp.Or(release, v, "(devel)")
}
