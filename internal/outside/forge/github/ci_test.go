package github_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/internal/outside/forge/github"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestATokenThatCannotReadChecksStillSeesEveryFailedRun(t *testing.T) {
	answers := map[string]string{
		"commits/c/status": `{"statuses": []}`,
		"actions/runs": `{"workflow_runs": [
			{"id": 1, "name": "lint", "conclusion": "success"},
			{"id": 2, "name": "tests", "conclusion": "failure"},
			{"id": 3, "name": "invalid", "conclusion": "failure"},
			{"id": 4, "name": "unstarted", "conclusion": "startup_failure"}]}`,
		"actions/runs/2/jobs": `{"jobs": [{"id": 20, "name": "unit", "conclusion": "failure"}]}`,
		"actions/runs/3/jobs": `{"jobs": []}`,
		"actions/runs/4/jobs": `{"jobs": []}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		answer, ok := answers[strings.TrimPrefix(r.URL.Path, "/api/v3/repos/acme/shop/")]
		if !ok {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.WriteString(w, answer)
	}))
	defer server.Close()
	address := schemas.ForgeAddress{Kind: schemas.GitHub, URL: schemas.Label(server.URL), Repository: "acme/shop"}
	client, err := github.New(address, "token", forge.NewTransport(server.URL))
	if err != nil {
		t.Fatal(err)
	}

	got, err := client.Jobs(t.Context(), 1, "c")
	want := []forge.Job{
		{Name: "lint", State: schemas.CIPassed},
		{ID: 20, Name: "unit", State: schemas.CIFailed},
		{Name: "invalid", State: schemas.CIFailed},
		{Name: "unstarted", State: schemas.CIFailed},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
