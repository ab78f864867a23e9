package commands

import (
	"context"
	"log/slog"
	"net/netip"
	"slices"

	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/sandbox/egress"
	"github.com/mosaic-agents/mosaic/sandbox/gate"
	"github.com/mosaic-agents/mosaic/schemas"
)

var localhost = netip.MustParseAddr("127.0.0.1")

// routesOf returns the profile's forwards that a command was granted, and then a route for each of its endpoints.
// A service or a forward keeps its port from a granted loopback endpoint.
func routesOf(j *job, services []gate.Service) (routes []egress.Route, hosts map[string]netip.Addr) {
	onLocalhost := func(port int) netip.AddrPort { return netip.AddrPortFrom(localhost, uint16(port)) }
	taken := map[netip.AddrPort]bool{onLocalhost(proxyPort): true}
	for _, service := range services {
		taken[onLocalhost(service.Port)] = true
	}
	for _, forward := range j.profile.Forwards {
		if slices.Contains(j.Limits.Endpoints, forward.To) && !j.is(schemas.SetupInstall) {
			routes = append(routes, egress.Route{At: onLocalhost(forward.Port), To: string(forward.To)})
			taken[onLocalhost(forward.Port)] = true
		}
	}
	granted, hosts := egress.Routes(values.Strings(j.Limits.Endpoints))
	return append(routes, slices.DeleteFunc(granted, func(r egress.Route) bool { return taken[r.At] })...), hosts
}

// serveEgress starts the command's proxy and its routes. Each endpoint is recorded before it is dialled.
func (s *Commands) serveEgress(ctx context.Context, j *job) *egress.Proxy {
	record := func(endpoint, address string) error {
		connected := schemas.CommandConnected{Endpoint: schemas.Endpoint(endpoint), Address: address}
		err := s.note(ctx, j.Command, schemas.EntryCommandConnected, connected)
		if err != nil {
			j.cohort.Kill()
		}
		return err
	}
	return j.serveEgress(record, s.Log)
}

func (j *job) serveEgress(record func(endpoint, address string) error, log *slog.Logger) *egress.Proxy {
	network := j.cohort.Network()
	proxy := egress.Serve(j.cohort.Listener(), egress.Config{
		Allowed: values.Strings(j.Limits.Endpoints), Record: record, Upstream: upstream, Inside: network.Dial,
	})
	for _, route := range j.routes {
		listener, err := network.Listen(route.At)
		if err != nil {
			log.Info("an endpoint is open through the proxy only", "command", j.ID, "endpoint", route.To, "why", err)
			continue
		}
		proxy.Forward(listener, route.To)
	}
	return proxy
}
