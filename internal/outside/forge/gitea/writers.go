package gitea

import (
	"context"
	"net/http"
	"slices"

	sdk "gitea.dev/sdk"

	"github.com/mosaic-agents/mosaic/internal/outside/forge"
)

// Writes has no one request to go by. Gitea gives a person's level only to an administrator, and that leaves out what
// a team grants for the code alone.
func (c *client) Writes(ctx context.Context, who forge.Person) (bool, error) {
	level, _, err := c.api.Repositories.CollaboratorPermission(ctx, c.owner, c.name, who.Login)
	switch {
	case forge.Answered(err, http.StatusNotFound):
		return false, nil
	case err != nil && !forge.Answered(err, http.StatusForbidden):
		return false, err
	case level != nil && mayPush(string(level.Permission)):
		return true, nil
	}
	return c.writesByTeamOrAssignment(ctx, who)
}

func mayPush(level string) bool { return level == "write" || level == "admin" || level == "owner" }

// writesByTeamOrAssignment goes by who can be assigned an issue. They all may push, unless a team that only reads is
// among them. It then goes by the members of the other teams.
func (c *client) writesByTeamOrAssignment(ctx context.Context, who forge.Person) (bool, error) {
	teams, _, err := c.api.Repositories.GetRepoTeams(ctx, c.owner, c.name)
	if err != nil && !forge.Answered(err, http.StatusMethodNotAllowed) { // which a person's repository answers
		return false, err
	}
	has := func(users []*sdk.User) bool {
		return slices.ContainsFunc(users, func(user *sdk.User) bool { return personOf(user) == who })
	}
	pushing := slices.DeleteFunc(slices.Clone(teams), func(team *sdk.Team) bool {
		return !mayPush(team.UnitsMap["repo.code"]) && !mayPush(string(team.Permission))
	})
	if len(pushing) == len(teams) {
		assignable, _, err := c.api.Repositories.GetAssignees(ctx, c.owner, c.name)
		return has(assignable), err
	}
	for _, team := range pushing {
		members, err := all(func(page sdk.ListOptions) ([]*sdk.User, *sdk.Response, error) {
			return c.api.Organizations.ListTeamMembers(ctx, team.ID, sdk.ListTeamMembersOptions{ListOptions: page})
		})
		if err != nil || has(members) {
			const right = "list the teams that push, as it must where another team only reads; " +
				"use an account that owns the organization, and the scope read:organization"
			return err == nil, forge.Lacking(err, right)
		}
	}
	return false, nil
}
