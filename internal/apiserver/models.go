package apiserver

import (
	"net/http"

	"github.com/hermesgw/hermes/internal/httpd"
)

func (s *Server) describeModel() object {
	return object{"id": s.Settings().Model, "object": "model", "created": s.started.Unix(), "owned_by": "hermes"}
}

func (s *Server) models(w http.ResponseWriter, _ *http.Request) *problem {
	httpd.JSON(w, http.StatusOK, object{"object": "list", "data": []object{s.describeModel()}})
	return nil
}

func (s *Server) model(w http.ResponseWriter, r *http.Request) *problem {
	if name := s.Settings().Model; r.PathValue("id") != name {
		return refuse(http.StatusNotFound, "model_not_found", "the only model here is %s", name)
	}
	httpd.JSON(w, http.StatusOK, s.describeModel())
	return nil
}

func (s *Server) capabilities(w http.ResponseWriter, _ *http.Request) *problem {
	httpd.JSON(w, http.StatusOK, object{
		"object": "hermes.api_server.capabilities", "platform": "hermes-agent", "model": s.Settings().Model,
		"auth": object{"type": "bearer", "required": true},
		"features": map[string]bool{
			"chat_completions": true, "chat_completions_streaming": true, "responses_api": true, "responses_streaming": true,
			"run_submission": false, "run_status": false, "run_events_sse": false, "run_stop": false,
			"tool_progress_events": false, "reasoning_streaming": false,
		},
	})
	return nil
}
