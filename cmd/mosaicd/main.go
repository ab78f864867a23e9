// Mosaicd is Mosaic's daemon: the broker, the journal, the Temporal workers and, unless the settings
// name another, a Temporal server. The CLI starts it when it is needed.
package main

import "github.com/mosaic-agents/mosaic/workers/daemoncli"

func main() { daemoncli.Main() }
