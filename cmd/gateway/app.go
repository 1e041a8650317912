package main

import (
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/budget"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/install"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/pairing"
)

// An app is a home and its live settings, turned into what each package takes.
type app struct {
	home     string
	config   *config.Live
	yoloFlag bool
	redactor *redact.Redactor
	trail    *audit.Trail
	log      *slog.Logger
	// installer is nil in a process that would not stay for a download.
	installer *install.Background
}

func openApp(yolo bool) (*app, error) {
	home, err := config.Home()
	if err != nil {
		return nil, err
	}
	live, err := config.Open(home)
	if err != nil {
		return nil, err
	}
	redactor := redact.New(func() []string { return live.Current().Secrets })
	return &app{
		home: home, config: live, yoloFlag: yolo, redactor: redactor, trail: &audit.Trail{Redact: redactor.Output, Retention: auditRetention(live)},
		log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}, nil
}

// derive gives a function that returns what build makes of the present settings. It builds
// again only when they have changed.
func derive[T any](live *config.Live, build func(*config.Settings) T) func() T {
	var (
		mu    sync.Mutex
		from  *config.Settings
		value T
	)
	return func() T {
		mu.Lock()
		defer mu.Unlock()
		if now := live.Current(); now != from {
			from, value = now, build(now)
		}
		return value
	}
}

func (a *app) authorizer(db *store.DB) authz.Authorizer {
	return authz.Authorizer{Grants: pairing.Grants{View: db.View}, Rules: derive(a.config, func(s *config.Settings) authz.Rules {
		rules := authz.Rules{AllowAll: s.Access.AllowAll, Allowed: s.Access.Allowed, Owners: s.Access.Owners, Platforms: map[string]authz.PlatformRules{}}
		for name, platform := range s.Access.Platforms {
			rules.Platforms[name] = authz.PlatformRules(platform)
		}
		return rules
	})}
}

func (a *app) policy(reviewer func() llm.Provider) *approval.Policy {
	return &approval.Policy{Host: a.host(), Reviewer: reviewer, Log: a.log, Rules: derive(a.config, func(s *config.Settings) *approval.Rules {
		approvals, tirith := s.Approvals, s.Security.Tirith
		return approval.Compile(approval.Settings{
			Mode: approval.Mode(approvals.Mode), YOLO: approvals.YOLO || a.yoloFlag, SmartPolicy: approvals.SmartPolicy, OwnersApprove: approvals.Approvers == "owners",
			Deny: approvals.Deny, Ask: approvals.Ask, Allowlist: approvals.Allowlist, Outside: s.Terminal.Sandbox.Outside,
			Approves: map[approval.Origin]bool{
				approval.Cron: approvals.CronApprove, approval.SingleQuery: approvals.SingleQueryApprove, approval.Unattended: approvals.UnattendedApprove,
			},
			Tirith: approval.Tirith{
				Enabled: tirith.Enabled, Path: tirith.Path, Timeout: tirith.Timeout, FailOpen: tirith.FailOpen, Home: filepath.Join(a.home, "tirith"),
				Fallback: a.tirithFallback(s),
			},
		})
	})}
}

// host describes this process to the classifier.
func (a *app) host() shell.Env {
	return shell.Env{
		HermesHome: a.home, PID: os.Getpid(), Program: filepath.Base(os.Args[0]),
		Supervised: supervised(), MacOS: runtime.GOOS == "darwin",
	}
}

// supervised reports whether a service manager runs the gateway. Desktop terminals inherit
// the managers' variables too, so these count only where no terminal is attached.
func supervised() bool {
	marks := []string{"INVOCATION_ID", "XPC_SERVICE_NAME", "SUPERVISOR_ENABLED", "RC_SVCNAME", "KUBERNETES_SERVICE_HOST", "HERMES_SUPERVISED"}
	return os.Getpid() == 1 || !term.IsTerminal(int(os.Stdin.Fd())) && slices.ContainsFunc(marks, func(name string) bool {
		return os.Getenv(name) != "" && os.Getenv(name) != "0"
	})
}

// remember saves the answer "always".
func (a *app) remember(allowlist, outside []string) error {
	if len(allowlist) > 0 {
		if err := a.config.Append(config.AllowlistKey, allowlist...); err != nil {
			return err
		}
	}
	if len(outside) > 0 {
		return a.config.Append(config.OutsideKey, outside...)
	}
	return nil
}

func (a *app) budgets() budget.Budgets {
	return budget.Budgets{
		Limits: func(account budget.Account) budget.Limits {
			return budget.Limits(a.config.Current().Budget(account.Name, account.Role.String()))
		},
		Zone: func() *time.Location { return a.config.Current().Cron.Zone },
	}
}

// userHome falls back on the gateway's home for a service account that has none.
func userHome(hermesHome string) string {
	if home, err := os.UserHomeDir(); err == nil {
		return home
	}
	return hermesHome
}
