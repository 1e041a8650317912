package main

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/gateway"
	"github.com/hermesgw/hermes/internal/agent"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/llm/anthropic"
	"github.com/hermesgw/hermes/internal/llm/openai"
	"github.com/hermesgw/hermes/internal/llm/responses"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/platforms"
)

func (d *daemon) newAgent() *agent.Agent {
	client := llm.NewClient()
	d.agentSettings = derive(d.config, func(s *config.Settings) *agent.Settings {
		out := &agent.Settings{
			Model: d.models(s, client), MaxSteps: s.Agent.MaxTurns, Compression: agent.Compression(s.Compression),
			NoShell: s.Terminal.Disabled, NoTranscription: s.TranscriptionProblem,
			ApprovalTimeout: s.Approvals.Timeout, ReportFailedEdits: s.FileMutationVerifier,
			Personalities: s.Personalities(),
			Channel:       func(c platforms.Chat) agent.Channel { return agent.Channel(s.Channel(c.Platform, c.ID, c.Thread)) },
			OffersFiles:   func(c tools.Caller) bool { return offersFiles(s, c) },
		}
		standard, _ := out.Model("") // its Provider is nil if none is set
		out.Tools, out.Briefers = d.toolbox.offer(s, standard.Provider)
		if t := s.Transcription; t.BaseURL != "" {
			out.Transcribe = func(ctx context.Context, name string, audio io.Reader) (string, error) {
				return openai.Transcribe(ctx, llm.Endpoint{BaseURL: t.BaseURL, APIKey: t.APIKey, Model: t.Model, Client: client}, name, audio)
			}
		}
		return out
	})
	return &agent.Agent{
		DB: d.db, Runner: d.backend, Files: d.backend, Redactor: d.redactor, Log: d.log, Settings: d.agentSettings,
		Budgets: d.budgets(), Trail: d.trail, Undo: d.undo,
		Policy: d.policy(d.defaultProvider), Remember: d.remember,
		Skills: d.toolbox.skills, Keepers: d.toolbox.keepers(), GaveUp: d.role.TurnFailed,
		Orders: map[string]agent.Order{"reload-mcp": d.toolbox.reloadMCP, "cron": d.jobs().Order, "rollback": d.undo.Rollback, "memory": d.toolbox.listMemory},
	}
}

// defaultProvider is nil if no model is set.
func (d *daemon) defaultProvider() llm.Provider {
	model, _ := d.agentSettings().Model("")
	return model.Provider
}

// models gives the operator's model with its fallbacks, or the one that a conversation chose.
func (d *daemon) models(s *config.Settings, client *http.Client) func(choice string) (agent.Model, error) {
	chain := func(models ...config.Model) agent.Model {
		var providers []llm.Provider
		for _, m := range models {
			providers = append(providers, connectModel(m, client))
		}
		return agent.Model{Provider: talliedModel{llm.Chain(d.log, providers...), &d.tally}, Name: models[0].Name, ContextLength: models[0].ContextLength}
	}
	var standard agent.Model
	missing := errors.New(s.ModelProblem + "\n" + withoutModel)
	if len(s.Models) > 0 {
		standard, missing = chain(s.Models...), nil
	}
	return func(choice string) (agent.Model, error) {
		if choice == "" {
			return standard, missing
		}
		chosen, err := s.Choose(choice)
		if err != nil {
			return agent.Model{}, err
		}
		return chain(chosen), nil
	}
}

func connectModel(m config.Model, client *http.Client) llm.Provider {
	connect := openai.New
	switch m.API {
	case "anthropic":
		connect = anthropic.New
	case "responses":
		connect = responses.New
	}
	return connect(llm.Endpoint{BaseURL: m.BaseURL, APIKey: m.APIKey, Model: m.Name, Headers: m.Headers, Client: client})
}

// agentShim joins the gateway and the agent, which do not import each other.
type agentShim struct {
	*agent.Agent
	origin approval.Origin
	tally  *tally
}

func (s agentShim) Run(ctx context.Context, t *gateway.Turn) error {
	s.tally.turnsWorking.Add(1)
	defer s.tally.turnsWorking.Add(-1)
	origin := s.origin
	switch {
	case t.Task == nil:
	case t.Task.Source == task.Cron:
		origin = approval.Cron
	case t.Task.Source == task.Background:
		origin = approval.Background
	default:
		origin = approval.Unattended
	}
	return s.Agent.Run(ctx, agent.Turn{
		Conversation: t.Conversation, Chat: t.Chat, User: t.From, Origin: origin, Person: t,
		Text: t.Text, Attachments: t.Attachments, Direct: t.Direct, Order: t.Order, Task: t.Task, Workspace: t.Workspace,
	})
}
