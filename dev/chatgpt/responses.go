package chatgpt

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"
)

// Model is the one that the plan lists.
const Model = "gpt-6.2-sol"

const refusedFields = "background conversation max_output_tokens max_tool_calls metadata moderation multi_agent prompt " +
	"prompt_cache_retention prompt_cache_options safety_identifier temperature top_logprobs top_p truncation user " +
	"previous_response_id"

func (s *Service) signedIn(w http.ResponseWriter, r *http.Request) bool {
	if time.Now().Before(s.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]) {
		return true
	}
	reply(w, http.StatusUnauthorized, object{"error": object{"code": "token_invalidated", "message": "Sign in again."}})
	return false
}

func (s *Service) models(w http.ResponseWriter, r *http.Request) {
	if s.signedIn(w, r) {
		models := []object{{"slug": Model, "visibility": "list"}, {"slug": "unlisted", "visibility": "hide"}}
		reply(w, http.StatusOK, object{"models": models})
	}
}

func (s *Service) respond(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err == nil && s.admits(w, r, body) {
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.model.ServeHTTP(w, r)
	}
}

func (s *Service) admits(w http.ResponseWriter, r *http.Request, body []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch flaw := flawOfRequest(body); {
	case !s.signedIn(w, r):
	case flaw != "":
		s.breach(w, flaw)
	case s.conduct.Exhausted:
		limit := object{"code": "subscription_sharing_usage_limit_exceeded", "message": "The usage limit is reached."}
		reply(w, http.StatusTooManyRequests, object{"error": limit})
	default:
		return true
	}
	return false
}

func flawOfRequest(body []byte) string {
	var fields object
	var request struct {
		Store, Stream *bool
		Input, Tools  []struct{ Type, Role string }
	}
	if json.Unmarshal(body, &fields) != nil || json.Unmarshal(body, &request) != nil {
		return "the input is not an array"
	}
	if request.Store == nil || *request.Store || request.Stream == nil || !*request.Stream {
		return "store must be false, and stream true"
	}
	for name := range strings.FieldsSeq(refusedFields) {
		if _, present := fields[name]; present {
			return name + " is not supported"
		}
	}
	for _, item := range request.Input {
		if item.Role == "system" || item.Type == "configuration_update" {
			return "a system message or a configuration update is not supported"
		}
	}
	for _, tool := range request.Tools {
		if tool.Type != "namespace" {
			return "a function is declared in a namespace, or as an additional tool"
		}
	}
	return ""
}
