package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/gateway"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/control"
)

const (
	unreadyOp     = control.Op[none, []string]("health")
	healthTimeout = 5 * time.Second
)

func healthCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "health", Short: "Exit with 0 if the gateway is alive, and with 1 if not", Args: cobra.NoArgs}
	ready := cmd.Flags().Bool("ready", false, "also require a model, a writable database and every platform connected")
	cmd.RunE = func(*cobra.Command, []string) error {
		done := make(chan error, 1)
		go func() { done <- checkHealth(*ready) }()
		select {
		case err := <-done:
			if err == nil {
				fmt.Println("ok")
			}
			return err
		case <-time.After(healthTimeout):
			return fmt.Errorf("the gateway has not answered in %s; restart it", healthTimeout)
		}
	}
	return cmd
}

// checkHealth reads no settings, and leaves the database to a daemon that may be starting.
func checkHealth(ready bool) error {
	home, err := config.Home()
	if err != nil {
		return err
	}
	running, err := control.Dial(home)
	if err != nil {
		return fmt.Errorf("no gateway answers on %s; start one with `hermes gateway run`", home)
	}
	reasons, err := unreadyOp.Call(running, none{})
	if err == nil && ready && len(reasons) > 0 {
		return errors.New("not ready: " + strings.Join(reasons, "; ") + "; see `hermes status`")
	}
	return err
}

// unready is asked only through the socket, so a daemon runs.
func (a admin) unready(none) ([]string, error) { return a.daemon.unready() }

// unready quotes no error, since it is shown to anyone who can reach the monitor.
func (d *daemon) unready() (reasons []string, err error) {
	s, err := d.status()
	for _, p := range s.Platforms {
		if p.State != gateway.Connected {
			reasons = append(reasons, fmt.Sprintf("%s is %s", p.Platform, p.State))
		}
	}
	if s.Storage != "" {
		reasons = append(reasons, "the database cannot be written")
	}
	if len(d.config.Current().Models) == 0 {
		reasons = append(reasons, "no model is set")
	}
	return reasons, err
}
