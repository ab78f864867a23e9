//go:build mcp

package toolserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

// leftOut has the suite's client scenarios that do not apply, and why. All others are run.
var leftOut = map[string]string{
	"elicitation-sep1034-client-defaults":   "Mosaic offers no elicitation",
	"sep-2322-client-request-state":         "it has a call sent again after input_required, and a call is sent once",
	"auth/basic-cimd":                       "a client ID metadata document needs a public URL, and Mosaic has none",
	"auth/client-credentials-jwt":           "an optional extension",
	"auth/client-credentials-basic":         "an optional extension",
	"auth/enterprise-managed-authorization": "an optional extension",
	"auth/dpop":                             "an optional extension",
	"auth/dpop-nonce":                       "an optional extension",
	"auth/wif-jwt-bearer":                   "an optional extension",
}

// TestMain is also the client that the suite starts, with the server's URL as its last argument.
func TestMain(m *testing.M) {
	if os.Getenv("MCP_CONFORMANCE_SCENARIO") == "" {
		os.Exit(m.Run())
	}
	if err := actAsOwner(os.Args[len(os.Args)-1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// TestMCPConformance runs each scenario in the newest revision that it has, and some in the last old one as well.
func TestMCPConformance(t *testing.T) {
	t.Parallel()
	list, err := node(t, "conformance", "list", "--client").Output()
	check(t, err)
	scenarios := regexp.MustCompile(`(?m)^ +- (\S+) \[(.*)\]$`).FindAllStringSubmatch(string(list), -1)
	if len(scenarios) <= len(leftOut) {
		t.Fatalf("too few scenarios are listed:\n%s", list)
	}
	for scenario := range leftOut {
		mentions(t, string(list), "- "+scenario+" [")
	}
	for _, match := range scenarios {
		scenario, revisions := match[1], strings.Split(match[2], ",")
		if leftOut[scenario] != "" {
			continue
		}
		runs := 1
		if len(revisions) > 1 && (!strings.HasPrefix(scenario, "auth/") || scenario == "auth/metadata-default") {
			runs = 2
		}
		for _, revision := range revisions[len(revisions)-runs:] {
			t.Run(scenario+"@"+revision, func(t *testing.T) {
				t.Parallel()
				conform(t, scenario, revision)
			})
		}
	}
}

func conform(t *testing.T, scenario, revision string) {
	self, err := os.Executable()
	check(t, err)
	suite := node(t, "conformance", "client", "--command", self, "--scenario", scenario, "--spec-version", revision)
	// Some scenarios name hosts that a client must leave alone. A request for one would end here.
	proxy := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the client tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	suite.Env = append(suite.Env, "HTTPS_PROXY="+proxy, "HTTP_PROXY="+proxy, "NO_COLOR=1")
	report, err := suite.CombinedOutput()
	passed := regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed, 0 warnings`).Find(report)
	if err != nil || passed == nil {
		t.Fatalf("%v\n%s", err, report)
	}
	t.Logf("%s", passed)
}

// given is what a scenario tells its client.
type given struct {
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	ToolCalls    []struct {
		Name      schemas.Label   `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"toolCalls"`
}

// actAsOwner uses a server and, as an owner would, signs in when an error says to. It gives up after the second time.
func actAsOwner(url string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 25*time.Second)
	defer cancel()
	var g given
	_ = json.Unmarshal([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")), &g) // most scenarios give nothing
	store := Store{Dir: os.Getenv("HOME")}
	flow := agreeing()
	flow.ClientID, flow.ClientSecret = g.ClientID, g.ClientSecret
	for signIns := 0; ; signIns++ {
		err := useEveryTool(ctx, url, store, g)
		scope := regexp.MustCompile(`wants the scope "(.*)"`).FindStringSubmatch(fmt.Sprint(err))
		if signIns == 2 || scope == nil && !errors.Is(err, ErrWantsSignIn) {
			return err
		}
		if scope != nil {
			flow.Scopes = strings.Fields(scope[1])
		}
		if err := flow.Run(ctx, url, store, name); err != nil {
			return err
		}
	}
}

func useEveryTool(ctx context.Context, url string, store Store, g given) error {
	s, err := OverHTTP(ctx, url, store, name)
	if err != nil {
		return err
	}
	defer s.Close()
	tools, err := s.Tools(ctx)
	if err != nil {
		return err
	}
	for _, asked := range g.ToolCalls {
		if _, err := s.Call(ctx, asked.Name, asked.Arguments); err != nil {
			return err
		}
	}
	if len(g.ToolCalls) > 0 {
		return nil
	}
	for _, tool := range tools {
		arguments := "{}"
		switch {
		case tool.Name == "add_numbers":
			arguments = `{"a":5,"b":3}`
		case strings.Contains(tool.Description, "Echoes back an arbitrary JSON Schema"):
			arguments = `{"schema":` + tools[0].Parameters + `}`
		}
		if err := s.Check(ctx, tool); err != nil {
			return err
		}
		if _, err := s.Call(ctx, tool.Name, []byte(arguments)); err != nil {
			return err
		}
	}
	return nil
}
