package toolserver

import (
	"os"
	"testing"
)

func TestSecretsAreForTheirOwnerAlone(t *testing.T) {
	store := stored(t, Secrets{Env: map[string]string{"KEY": "value"}})
	secrets, err := store.Load(name)
	check(t, err)
	equal(t, "value", secrets.Env["KEY"], "value")

	check(t, os.Chmod(store.path(name), 0o640))
	_, err = store.Load(name)
	mentions(t, err, "chmod 600")

	check(t, store.Remove(name))
	check(t, store.Remove(name))
	secrets, err = store.Load(name)
	check(t, err)
	equal(t, "variables", len(secrets.Env), 0)
	mentions(t, store.Save("../key", secrets), "the name")
}

func TestHideKnowsASecretsSpellingsAndLeavesShortValues(t *testing.T) {
	secrets := Secrets{
		Env:     map[string]string{"A": "abcdef", "B": "abcdef-longer", "C": `pass "word"/1`, "DEBUG": "true"},
		Headers: map[string]string{"Authorization": "Bearer the-token"},
		Grant:   Grant{Refresh: "the-refresh"},
	}
	got := secrets.Hide(`abcdef-longer abcdef "pass \"word\"/1" pass+%22word%22%2F1 true the-token the-refresh`)
	equal(t, "text", got, `[secret] [secret] "[secret]" [secret] true [secret] [secret]`)
}
