package workers

import (
	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/schemas"
)

func serveConsole(_ Config, door *broker.Broker, _ *link) (stop func(), err error) {
	door.SignIn = func(schemas.Actor, string) (schemas.ConsoleLink, error) {
		return schemas.ConsoleLink{}, schemas.Refuse(schemas.ReasonUnsupportedCapability, "this build has no console")
	}
	return func() {}, nil
}
