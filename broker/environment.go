package broker

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/schemas/strict"
)

// withDefaultChecks gives the project's checks to a task that has none of its own.
func withDefaultChecks(v *records.View, project schemas.Scope, criteria []schemas.Criterion) []schemas.Criterion {
	projectPolicy := policy.ProjectPolicyOrZero(v.Records, project)
	if len(projectPolicy.Checks) == 0 || policy.Verify(criteria, nil) != schemas.Unchecked {
		return criteria
	}
	checks := schemas.Criteria(projectPolicy.Checks, nil)
	for i := range checks {
		checks[i].ID = "project-" + checks[i].ID
	}
	return append(checks, slices.DeleteFunc(slices.Clone(criteria), func(c schemas.Criterion) bool {
		return c.Text == schemas.DoesWhatItSays
	})...)
}

// bringFromCheckout adds to a seed the ignored files of its checkout, and brings that one's packages.
func (b *Broker) bringFromCheckout(
	ctx context.Context, actor schemas.Actor, scope schemas.Scope, from checkout.Checkout, seed *schemas.Seed,
) error {
	project, err := records.Get(ctx, b.Journal, func(v *records.View) (schemas.ProjectPolicy, error) {
		return policy.ProjectPolicyOrZero(v.Records, scope), nil
	})
	if err != nil {
		return err
	}
	store := b.Supervisor.Disk.Packages(scope.ProjectID)
	if err := store.Bring(ctx, from, project.Packages, string(seed.Commit)); err != nil {
		b.Log.Warn("a set-up may need the network", "error", err)
	}
	encoded, _, err := from.Sources().LocalFiles(ctx, project.Copy)
	if err != nil || encoded == nil {
		return err
	}
	upload, err := b.Journal.Uploads.Stage(actor, bytes.NewReader(encoded))
	seed.Local = &schemas.Body{Staged: upload.Staged}
	return err
}

func checkLocalFiles(content []byte) error {
	var local schemas.LocalFiles
	if err := json.Unmarshal(content, &local, json.RejectUnknownMembers(true)); err != nil {
		return refuse.Invalid("the local files are not valid: %s", err)
	}
	for _, file := range local.Files {
		if strict.Check(file.Path) != nil || slices.Contains(strings.Split(file.Path.Name(), "/"), ".git") {
			return refuse.Invalid("%q cannot be copied in; give a relative path outside .git", file.Path)
		}
	}
	return nil
}

// storeSeed gives a workspace the source that a seed carries, for the next entry to publish.
func storeSeed(
	req *access.Request, journal *records.Journal, tx *records.Tx, seed schemas.Seed, to *schemas.Workspace,
) error {
	content := newUnstored(req, journal)
	if err := content.addSeed(seed, to); err != nil {
		return err
	}
	return content.store(tx)
}
