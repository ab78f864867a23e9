// Chaos inflicts faults at random on a Mosaic that agents, an owner and a client keep busy, and holds it against a
// witness outside. It needs root, the temporal CLI and a build with crash points. With -cluster it does the same to
// three hosts and their servers; `make test-cluster` shows what that needs. With -plant it shows that it can fail.
//
// The seed fixes the order of the faults and the pauses between them, and not where each one lands.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
)

func main() {
	bin := flag.String("bin", "", "the folder of programs built with -tags crashpoints")
	seed := flag.Uint64("seed", 1, "the seed")
	faults := flag.Int("faults", 0, "how many faults on one machine, besides power cuts and those that the owner meets")
	cuts := flag.Int("cuts", 0, "how many power cuts")
	cluster := flag.Int("cluster", 0, "how many faults in a cluster")
	planted := flag.String("plant", "", "build the programs with these bugs, or `all`, and require that each is caught")
	flag.Parse()
	log.Printf("seed %d", *seed)

	dir, err := os.MkdirTemp("", "mosaic-chaos")
	if err != nil {
		log.Fatal(err)
	}
	c := &campaign{bin: *bin, dir: dir, random: rand.New(rand.NewPCG(*seed, 0))}
	if *planted != "" {
		err = c.catchPlants(*planted)
	} else {
		err = c.playAll(slices.Concat(c.onOneMachine(*faults, *cuts), c.inCluster(*cluster)))
	}
	if err != nil {
		log.Fatalf("FAILED with seed %d; its files are kept in %s\n%v", *seed, dir, err)
	}
	if err := os.RemoveAll(dir); err != nil {
		log.Fatal(err)
	}
	log.Print("passed")
}

// campaign is a series of rounds.
type campaign struct {
	bin, dir string
	random   *rand.Rand
	// faults counts what was inflicted, and work what was done under that.
	faults, work tally
}

// layout is where a round has its Temporal server and its journal.
type layout string

const (
	embedded  layout = "the embedded Temporal"
	outside   layout = "an outside Temporal"
	clustered layout = "a cluster"
)

// plan is what one round does.
type plan struct {
	layout
	ordinaryUser bool
	faults       []fault
	stories      []story
	// sureTraps are the crash points that the owner sets whenever they could be met.
	sureTraps []string
}

// roundFaults bounds one round, so that a failure leaves a journal small enough to read.
const roundFaults = 60

// onOneMachine deals the faults out to rounds, which take turns in who runs the daemon and where Temporal is.
func (c *campaign) onOneMachine(faults, cuts int) []plan {
	if faults+cuts == 0 {
		return nil
	}
	plans := make([]plan, max(2, (faults+cuts+roundFaults-1)/roundFaults))
	for i := range plans {
		p := plan{layout: embedded, ordinaryUser: i%2 == 1, stories: stories}
		kinds := []fault{killDaemon, killEngine, springTrap, stopDaemon, fillDisk, freezeDaemon, failProvider, killDaemon}
		if i%3 == 1 {
			p.layout = outside
			kinds = slices.Insert(kinds, 0, killTemporal)
		}
		share := func(total int) int { return (total + len(plans) - 1 - i) / len(plans) }
		p.faults = c.shuffled(slices.Concat(deal(share(faults), kinds...), deal(share(cuts), cutPower)))
		plans[i] = p
	}
	return plans
}

func (c *campaign) inCluster(faults int) (plans []plan) {
	all := c.shuffled(deal(faults, killHost, partition, killPostgres, killTemporal))
	for some := range slices.Chunk(all, roundFaults) {
		plans = append(plans, plan{layout: clustered, faults: some, stories: []story{revising}})
	}
	return plans
}

func deal(n int, kinds ...fault) (faults []fault) {
	for i := range n {
		faults = append(faults, kinds[i%len(kinds)])
	}
	return faults
}

func (c *campaign) shuffled(faults []fault) []fault {
	c.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}

func (c *campaign) playAll(plans []plan) error {
	if len(plans) == 0 {
		return errors.New("there is nothing to do; give -faults, -cuts, -cluster or -plant")
	}
	for i, p := range plans {
		name := fmt.Sprintf("round %d of %d, with %s, ordinary user %t", i+1, len(plans), p.layout, p.ordinaryUser)
		if err := c.play(c.bin, p); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		log.Printf("%s\n\t%d faults so far: %s\n\tunder them: %s", name, c.faults.total(), &c.faults, &c.work)
	}
	return nil
}
