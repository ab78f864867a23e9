// Mosaic-priv runs the commands of a reviewed registry for Mosaic's daemon, which it does not trust.
// docs/privileges.md says how to install it.
package main

import "github.com/mosaic-agents/mosaic/internal/outside/privilege/helper"

func main() { helper.Main() }
