package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/dev/harness"
)

// plant is a bug that a round must catch. It is put in through the compiler's overlay, so the product has no switch for it.
type plant struct {
	name  string
	edits []edit
	plan  plan
	// caught is in the complaint.
	caught string
}

// edit replaces a text that a source file has once.
type edit struct{ file, old, planted string }

var plants = []plant{
	{
		name: "lost-conversation",
		edits: []edit{
			{"activities/runner/work.go", "if s.Fresh {", "if true {"},
			{"supervisor/briefing/missed.go", "if events == nil {", "if true {"},
		},
		plan:   plan{stories: []story{revising}, faults: deal(roundFaults, killDaemon)},
		caught: "took effect twice",
	},
	{
		name:   "duplicate-task",
		edits:  []edit{{"ui/cli/connect/connection.go", "request.RequestID = sent.RequestID", ""}},
		plan:   plan{stories: []story{revising}, sureTraps: []string{"admitted.run.order"}},
		caught: "one order made two tasks",
	},
	{
		name: "duplicate-pull-request",
		edits: []edit{{
			"activities/publisher/pull.go",
			"if pull.Number == 0 {",
			`if pull.Number != 0 { s.Branch += "-again" }; if true {`,
		}},
		plan:   plan{stories: []story{publishing}, sureTraps: []string{"publish.open.made"}},
		caught: "has two pull requests",
	},
	{
		name: "early-lease",
		edits: []edit{{
			"records/commands.go",
			"lease(v, c.Seq, c.StorageID, holder, unsettled)",
			"lease(v, c.Seq, c.StorageID, holder, c.Finished == nil)",
		}},
		plan:   plan{stories: []story{revising}, faults: deal(10, killDaemon)},
		caught: "a lease was released too soon",
	},
	{
		name: "wrong-checked-tree",
		edits: []edit{{
			"supervisor/files/copies.go",
			"files.Results.CheckOut(ctx, whole, dir, local)",
			"files.Results.CheckOutPart(ctx, whole, func(path string) bool { return path[len(path)-1] != '-' }, dir, local)",
		}},
		plan:   plan{stories: []story{revising}},
		caught: "the checked tree of",
	},
	{
		name: "wrong-diff",
		edits: []edit{
			{"ui/cli/show/show.go", "import (", `import ( planted "bytes"`},
			{
				"ui/cli/show/show.go",
				"return p.Transfers.CopyArtifact(ctx, p.IO.Out.Passthrough(), scope, ref)",
				`patch, _ := p.Transfers.Artifact(ctx, scope, ref)
				_, err := p.IO.Out.Passthrough().Write(patch[:planted.LastIndex(patch, []byte("diff --git"))])
				return err`,
			},
		},
		plan:   plan{stories: []story{revising}},
		caught: "the diff of",
	},
	{
		name:   "wrong-branch",
		edits:  []edit{{"ui/cli/branch/branch.go", "m.Name, commit, m.force)", `m.Name, commit+"^", m.force)`}},
		plan:   plan{stories: []story{revising}},
		caught: "the branch of",
	},
	{
		name:   "wrong-landing",
		edits:  []edit{{"ui/cli/landing/attempt.go", "it.taken, it.tree, head)", "it.taken, it.onto, head)"}},
		plan:   plan{stories: []story{updating}},
		caught: "what landed is wrong",
	},
}

// catchPlants must run at the root of the source.
func (c *campaign) catchPlants(names string) error {
	chosen := slices.DeleteFunc(slices.Clone(plants), func(p plant) bool {
		return names != "all" && !slices.Contains(strings.Split(names, ","), p.name)
	})
	if len(chosen) == 0 {
		return fmt.Errorf("no plant is called %s; dev/chaos/plants.go lists them", names)
	}
	for _, p := range chosen {
		bin := filepath.Join(c.dir, p.name)
		if err := p.build(bin); err != nil {
			return err
		}
		p.plan.layout = embedded
		err := c.play(bin, p.plan)
		if err == nil || !strings.Contains(err.Error(), p.caught) {
			return errors.Join(fmt.Errorf("the plant %s was not caught", p.name), err)
		}
		log.Printf("caught %s: %v", p.name, err)
	}
	return nil
}

// sources returns the files that it changes, as they are then.
func (p plant) sources(root string) (map[string]string, error) {
	sources := map[string]string{}
	for _, e := range p.edits {
		if sources[e.file] == "" {
			content, err := os.ReadFile(filepath.Join(root, e.file))
			if err != nil {
				return nil, err
			}
			sources[e.file] = string(content)
		}
		if n := strings.Count(sources[e.file], e.old); n != 1 {
			return nil, fmt.Errorf("the plant %s needs %q once in %s, which has it %d times", p.name, e.old, e.file, n)
		}
		sources[e.file] = strings.Replace(sources[e.file], e.old, e.planted, 1)
	}
	return sources, nil
}

func (p plant) build(bin string) error {
	sources, err := p.sources(".")
	failures := []error{err, os.Mkdir(bin, 0o755)}
	replaced := map[string]string{}
	for file, source := range sources {
		replaced[file] = filepath.Join(bin, filepath.Base(file))
		failures = append(failures, os.WriteFile(replaced[file], []byte(source), 0o644))
	}
	overlay := filepath.Join(bin, "overlay.json")
	encoded, err := json.Marshal(map[string]any{"Replace": replaced})
	failures = append(failures, err, os.WriteFile(overlay, encoded, 0o644))
	if err := errors.Join(failures...); err != nil {
		return err
	}
	build := exec.Command("go", "build", "-overlay", overlay, "-tags", "crashpoints", "-o", bin+"/", "./cmd/...")
	return harness.Start(build)().Err()
}
