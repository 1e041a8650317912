package config

import "cmp"

// OwnServer is the Service that the user gives the address of.
const OwnServer = "own"

// A Service is somewhere that a model can be chosen from.
type Service struct {
	ID, URL, DefaultModel string
	// KeyVariable holds its key, or would.
	KeyVariable, URLVariable string
	NeedsKey                 bool
}

// Services lists the built-in providers as the settings have them, and then OwnServer.
func (s *Settings) Services() []Service {
	var all []Service
	for _, p := range s.loaded.providers {
		all = append(all, Service{
			ID: p.ids[0], URL: p.url(), DefaultModel: p.defaultModel, URLVariable: p.urlVariable,
			KeyVariable: cmp.Or(s.loaded.byName[p.keyVariables[0]].name, p.keyVariables[0]), NeedsKey: p.isHosted(p.url()),
		})
	}
	own := Service{ID: OwnServer, KeyVariable: "OWN_SERVER_API_KEY"}
	if declared := s.loaded.declared[OwnServer]; declared != nil {
		own.URL = declared.baseURL
	}
	return append(all, own)
}

// Serves reports whether m is at the service's address.
func (v Service) Serves(m Model) bool { return v.URL != "" && sameOrigin(v.URL, m.BaseURL) }

// MainModel is the first of Models, unless that is only a fallback.
func (s *Settings) MainModel() (Model, error) {
	if s.loaded.mainProblem != nil {
		return Model{}, s.loaded.mainProblem
	}
	return s.Models[0], nil
}

// NameModel gives the change that names the main model, in the place where the user has named it.
func (s *Settings) NameModel(name string) Changes {
	if used := s.loaded.byName["HERMES_MODEL"].name; used == "HERMES_MODEL" || used == "model.model" {
		return Changes{used: name}
	}
	return Changes{"model.default": name}
}

// ChooseModel gives the changes that make this the main model. key may be empty.
func (s *Settings) ChooseModel(from Service, name, key string) Changes {
	c := s.NameModel(name)
	c["model.provider"] = from.ID
	if len(s.Models) == 0 || !from.Serves(s.Models[0]) || from.ID == OwnServer {
		s.leaveAddress(c)
	}
	if key != "" {
		if present, saved := s.Variable(from.KeyVariable); present != key || !saved { // a line such as NAME=${OTHER} stays
			c[from.KeyVariable] = key
		}
		s.unset(c, "model.api_key", "model.key_env")
	}
	if from.ID == OwnServer {
		const own = "providers." + OwnServer
		c[own+".base_url"] = from.URL
		if declared := s.loaded.declared[OwnServer]; declared != nil && !sameOrigin(declared.baseURL, from.URL) {
			s.unset(c, own+".api_key", own+".extra_headers", own+".api_mode", own+".context_length")
		}
		if s.unset(c, own+".key_env"); key != "" {
			c[own+".key_env"] = from.KeyVariable
			s.unset(c, own+".api_key")
		}
	}
	return c
}

// leaveAddress unsets what was written for the main model's address, which must not go to another.
func (s *Settings) leaveAddress(c Changes) {
	s.unset(c, "model.base_url", "model.api_key", "model.key_env", "model.api_mode", "model.extra_headers", "model.context_length")
}

// unset adds to c the removal of those paths that are set.
func (s *Settings) unset(c Changes, paths ...string) {
	for _, path := range paths {
		if k := s.loaded.byName[path]; k != nil && k.name == path {
			c[path] = ""
		}
	}
}
