package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/engine/conformance"
	"github.com/mosaic-agents/mosaic/engine/install"
	"github.com/mosaic-agents/mosaic/sandbox"
)

// engineVersion is the version of Pi that the settings choose. Only mosaicd reads those.
func (a *app) engineVersion() (string, error) {
	chosen, err := a.mosaicd("engine")
	return cmp.Or(chosen, install.Version), err
}

func (a *app) engineCommands() *cobra.Command {
	return group("engine", "Choose and verify versions of Pi",
		a.command("list", "List the versions that this release has verified", "engine list", func([]string) error {
			var versions []engineResult
			for _, name := range slices.Sorted(maps.Keys(install.Pinned())) {
				_, absent := install.FindVersion(a.home.Cache, name)
				versions = append(versions, engineResult{name, name == install.Version, absent == nil})
			}
			return list(a, versions, "VERSION DEFAULT INSTALLED", func(v engineResult) []string {
				return []string{v.Version, fmt.Sprint(v.Default), fmt.Sprint(v.Installed)}
			})
		}),
		a.command("verify VERSION", "Install a version and put it through the conformance suite; the setting engine.version then picks it", "engine verify 1.10.0", func(args []string) error {
			installation, err := install.EnsureVersion(a.ctx, a.home.Cache, args[0], os.Stderr)
			if err != nil {
				return err
			}
			var report conformance.Report
			err = withHost(func(host *sandbox.Host) error {
				report = conformance.Run(a.ctx, host, installation, func(check conformance.Check) {
					a.err.styled(map[bool]style{true: green, false: red}[check.Passed], "%-4s  %s: %s", map[bool]string{true: "pass", false: "FAIL"}[check.Passed], check.Name, check.Detail)
				})
				return nil
			})
			if err == nil && !report.Passed() {
				return cmp.Or(a.result(report, func() {}), error(&exit{exitFailed, "Pi " + args[0] + " does not conform, so no agent is launched on it"}))
			} else if err == nil {
				err = conformance.Save(installation, report)
			}
			if err != nil {
				return err
			}
			return a.result(report, func() {
				a.out.line("Pi %s conforms. To use it, put `engine: {version: %[1]s}` in %s and restart the daemon.", args[0], a.home.Settings())
			})
		}))
}
