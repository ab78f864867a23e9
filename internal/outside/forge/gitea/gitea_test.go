package gitea_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/internal/outside/forge/gitea"
	"github.com/mosaic-agents/mosaic/schemas"
)

type object = map[string]any

// pageOf gives a part of 120 items, as Gitea does after 1.25 even if no page is asked for.
func pageOf(r *http.Request, item func(id int) object) (items []object) {
	page, _ := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	limit = min(cmp.Or(limit, 30), 50)
	for id := max(page-1, 0)*limit + 1; id <= min(max(page, 1)*limit, 120); id++ {
		if found := item(id); found != nil {
			items = append(items, found)
		}
	}
	return items
}

func longListings(t *testing.T) forge.Client {
	t.Helper()
	mux := http.NewServeMux()
	serve := func(path string, answer func(r *http.Request) any) {
		mux.HandleFunc("/api/v1/repos/acme/shop/"+path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(answer(r))
		})
	}
	serve("issues/1/timeline", func(r *http.Request) any {
		return pageOf(r, func(id int) object {
			switch {
			case id == 120:
				return object{"id": id, "type": "label", "body": "1", "label": object{"name": "mosaic"}}
			case id%2 == 0:
				return nil // hidden from this reader, which leaves its page short
			}
			return object{"id": id, "type": "comment"}
		})
	})
	serve("actions/runs", func(r *http.Request) any {
		return object{"total_count": 120, "workflow_runs": pageOf(r, func(id int) object { return object{"id": id} })}
	})
	serve("actions/runs/{run}/jobs", func(r *http.Request) any {
		if r.PathValue("run") != "110" {
			return object{"total_count": 0}
		}
		return object{"total_count": 120, "jobs": pageOf(r, func(id int) object {
			return object{"id": id, "head_sha": "c", "html_url": fmt.Sprint("/acme/shop/actions/runs/110/jobs/", id)}
		})}
	})
	serve("actions/jobs/{job}/logs", func(r *http.Request) any { return r.PathValue("job") })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	address := schemas.ForgeAddress{Kind: schemas.Gitea, URL: schemas.Label(server.URL), Repository: "acme/shop"}
	client, err := gitea.New(address, "token", forge.NewTransport(server.URL))
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestALabelIsSeenAtTheEndOfALongIssue(t *testing.T) {
	got, err := longListings(t).Labellings(t.Context(), 1)
	if err != nil || len(got) != 1 || got[0].ID != 120 {
		t.Errorf("got %v, %v; want the labelling 120", got, err)
	}
}

func TestALogIsFoundAmongManyRunsAndJobs(t *testing.T) {
	got, err := longListings(t).Log(t.Context(), "c", forge.Job{URL: "/acme/shop/actions/runs/110/jobs/99"})
	if err != nil || got != "\"99\"\n" {
		t.Errorf("got %q, %v; want the log of job 99", got, err)
	}
}
