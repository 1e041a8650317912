package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/gateway"
	"github.com/hermesgw/hermes/internal/agent"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/control"
	"github.com/hermesgw/hermes/internal/logfile"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

const statusOp = control.Op[none, status]("status")

type status struct {
	Running bool   `json:"running"`
	PID     int    `json:"pid,omitzero"`
	Version string `json:"version"`
	Home    string `json:"home"`
	gateway.Status
	Setup []string `json:"setup"`
}

func (a admin) status(none) (s status, err error) {
	if a.daemon == nil {
		return s, notRunning(a.home)
	}
	s.Running, s.Version, s.Home = true, version(), a.home
	s.PID, s.Setup = os.Getpid(), a.daemon.setup(authz.Terminal, authz.Owner, platforms.Chat{})
	s.Status, err = a.daemon.status()
	return s, err
}

func (d *daemon) status() (s gateway.Status, err error) {
	err = d.db.View(func(tx *store.Tx) { s = d.gateway.Status(tx) })
	return s, err
}

// setup describes the settings in force, for /status. Paths and sources are for owners, in private.
func (d *daemon) setup(conversation string, role authz.Role, chat platforms.Chat) []string {
	s := d.config.Current()
	var model string
	if err := d.db.View(func(tx *store.Tx) { model = agent.ChosenModel(tx, conversation) }); err != nil {
		model = err.Error()
	} else if model == "" && len(s.Models) > 0 {
		model = cmp.Or(s.Channel(chat.Platform, chat.ID, chat.Thread).Model, s.Models[0].Name)
	}
	lines := []string{"Model: " + cmp.Or(model, "none")}
	if !role.May(authz.UseTools) {
		return lines
	}
	lines = append(lines, "Approvals: "+s.Approvals.Mode)
	if s.Terminal.Disabled != "" {
		lines = append(lines, "Tools: off. "+s.Terminal.Disabled)
	} else {
		lines = append(lines, "Sandbox: "+d.backend.Confinement(sandbox.Session{ID: conversation, Owner: role == authz.Owner}).Summary)
	}
	if chat.Group || !role.May(authz.Administer) {
		if s.Approvals.YOLO || d.yoloFlag {
			lines = append(lines, "⚠ YOLO mode is on for the whole gateway")
		}
		return lines
	}
	if err := d.config.Problem(); err != nil {
		lines = append(lines, brokenSettings(err))
	}
	return slices.Concat(lines, d.serverLines(), d.toolbox.mcp.Status(), d.warnings(s))
}

func notRunning(home string) error {
	return errors.New("no gateway is running on " + home + "; start one with `hermes gateway run`")
}

func hasDatabase(home string) bool {
	_, err := os.Lstat(filepath.Join(home, databaseName))
	return !errors.Is(err, fs.ErrNotExist)
}

// readStatus creates nothing, and works while the settings are broken.
func readStatus() (status, error) {
	home, err := config.Home()
	if err != nil {
		return status{}, err
	}
	s := status{Version: version(), Home: home}
	if hasDatabase(home) {
		db, running, err := claim(home)
		if running != nil {
			return statusOp.Call(running, none{})
		}
		if err == nil {
			err = errors.Join(db.View(func(tx *store.Tx) { s.Status = gateway.Backlog(tx) }), db.Close())
		}
		if err != nil {
			s.Storage = err.Error()
		}
	}
	s.Setup = plannedSetup()
	var last strings.Builder
	if logfile.Print(&last, logfile.Path(home), logfile.Query{Last: 1}) == nil && last.Len() > 0 {
		s.Setup = append(s.Setup, "Last in the log: "+plainText(strings.TrimSpace(last.String())))
	}
	return s, nil
}

// plannedSetup says what a gateway would start with.
func plannedSetup() []string {
	app, err := openApp(false)
	if err != nil {
		return []string{"⚠ It would not start: " + err.Error()}
	}
	s := app.config.Current()
	model := "none: " + s.ModelProblem
	if len(s.Models) > 0 {
		model = s.Models[0].Name
	}
	on := channelNames(enabledChannels(s))
	return append([]string{"Platforms: " + cmp.Or(strings.Join(on, ", "), "none"), "Model: " + model, "Approvals: " + s.Approvals.Mode}, app.warnings(s)...)
}

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status", Short: "Show the gateway's health, or what waits for it", Args: cobra.NoArgs,
		Long: "Show the gateway's health. If none runs, show what waits for it and what it would start with, and exit with 1.",
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON, with the text of undelivered messages")
	cmd.RunE = func(*cobra.Command, []string) error {
		s, err := readStatus()
		if err != nil {
			return err
		}
		heading := "Not running"
		if s.PID != 0 {
			heading = fmt.Sprint("PID ", s.PID)
		}
		if *asJSON {
			err = printJSON(s)
		} else {
			fmt.Println(strings.Join(slices.Concat([]string{heading}, s.Lines(), s.Setup), "\n"))
		}
		if err == nil && s.PID == 0 {
			err = notRunning(s.Home)
		}
		return err
	}
	return cmd
}
