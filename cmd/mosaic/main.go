// Mosaic is the command line of Mosaic. It is the only program that touches a user's checkout, and it
// does all else by asking the daemon.
package main

import "github.com/mosaic-agents/mosaic/ui/cli"

func main() { cli.Main() }
