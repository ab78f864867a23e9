package policyfiles

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/schemas"
)

// contentOf gives the zero value for a definition that is missing.
func contentOf[T any](s Set, registry schemas.Registry, id schemas.ID) (content T) {
	_ = json.Unmarshal(s[Name{registry, id}].Content, &content) // one that is there was validated
	return content
}

// misusesPlan keeps a plan out of any pool of accounts, and away from other people's work.
func (s Set) misusesPlan(name Name) error {
	onPlan := func(settings schemas.ID) bool {
		account := contentOf[schemas.Settings](s, schemas.ModelSettings, settings).Account
		return contentOf[schemas.Account](s, schemas.Accounts, account).SignIn
	}
	if name.Registry == schemas.Accounts {
		account := contentOf[schemas.Account](s, name.Registry, name.ID)
		if account.SignIn && (account.Keyless || account.API != "openai-responses") {
			return faultAt("/signIn", "a sign-in is for the API openai-responses, and is not keyless")
		}
	}
	if name.Registry != schemas.ModelSettings {
		return nil
	}
	switch settings := contentOf[schemas.Settings](s, name.Registry, name.ID); {
	case len(settings.Alternatives) > 0 && (onPlan(name.ID) || slices.ContainsFunc(settings.Alternatives, onPlan)):
		return faultAt("/alternatives", "a plan is never one of several alternatives, since its terms forbid pooling")
	case onPlan(settings.ForOthers):
		return faultAt("/forOthers", "other people's work cannot use a plan; name settings whose account has a key")
	case settings.ForOthers != "" && !onPlan(name.ID):
		return faultAt("/forOthers", "these settings are on no plan, so they serve everyone's work; remove this")
	}
	return nil
}
