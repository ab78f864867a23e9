package signin

import (
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Of gives a home's store.
func Of(h home.Home) Store { return Store{Path: h.SignIn()} }

// Lack says what a home lacks to use an account.
type Lack struct {
	// What is "key" or "sign-in", and Mend the command that supplies it.
	What, Mend string
	Why        error
}

// LackOf is nil if a home has the account's key or sign-in, or if that needs neither.
func LackOf(h home.Home, id schemas.ID, account schemas.Account) *Lack {
	lack := Lack{What: "key", Mend: "mosaic account set-key " + string(id)}
	switch {
	case account.SignIn:
		lack = Lack{What: "sign-in", Mend: Login, Why: Of(h).Lacking()}
	case !account.Keyless:
		_, lack.Why = h.Key(id)
	}
	if lack.Why == nil {
		return nil
	}
	return &lack
}
