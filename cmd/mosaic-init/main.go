// Command mosaic-init is PID 1 of every sandbox. The daemon starts it; nobody else needs to.
package main

import "github.com/mosaic-agents/mosaic/sandbox/pid1"

func main() { pid1.Main() }
