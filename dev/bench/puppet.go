package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

// puppet is a model that answers only when the benchmark does, so that an agent can wait while its rival is timed.
type puppet struct {
	asked chan question
	open  question
}

type question struct {
	scripted.Request
	at     time.Time
	answer chan scripted.Reply
}

func newPuppet() *puppet { return &puppet{asked: make(chan question)} }

func (p *puppet) script(ctx context.Context, request scripted.Request) (reply scripted.Reply) {
	q := question{request, time.Now(), make(chan scripted.Reply, 1)}
	select {
	case p.asked <- q:
	case <-ctx.Done():
	}
	select {
	case reply = <-q.answer:
	case <-ctx.Done():
	}
	reply.InputTokens, reply.OutputTokens = 10, 10 // too few for Pi to compact
	return reply
}

// await waits for the next request, which stays open until turn or finish.
func (p *puppet) await() error {
	select {
	case p.open = <-p.asked:
		return nil
	case <-time.After(scale(10*time.Minute, time.Minute)):
		return errors.New("the agent did not ask the model")
	}
}

// turn answers with calls, all of which must succeed, and returns how long the next request took to arrive.
func (p *puppet) turn(calls []scripted.Call) (time.Duration, error) {
	start := time.Now()
	before := len(p.open.Messages)
	p.open.answer <- scripted.Reply{Calls: calls}
	if err := p.await(); err != nil {
		return 0, err
	}
	results := 0
	for _, m := range p.open.Messages[min(before, len(p.open.Messages)):] {
		if m.IsError {
			return 0, fmt.Errorf("a call failed: %s", m.Text)
		}
		if m.Role == "tool" {
			results++
		}
	}
	if results != len(calls) {
		return 0, fmt.Errorf("%d calls had %d results", len(calls), results)
	}
	return p.open.at.Sub(start), nil
}

func (p *puppet) finish() { p.open.answer <- scripted.Say("Done.") }

// startTask returns once a new task's agent has asked the puppet.
func (b bench) startTask() error {
	if err := b.Mosaic("run", "do as you are told", "--detach", "--budget-turns", "10000").Err(); err != nil {
		return err
	}
	return b.model.await()
}

// serial gives each call a limit of its own, far above what it needs. An agent that repeats a call exactly is stopped.
var serial atomic.Int64

func commands(script string, count int) (calls []scripted.Call) {
	for range count {
		seconds := 100 + float64(serial.Add(1))/1000
		calls = append(calls, scripted.Call{Name: "bash", Args: map[string]any{"command": script, "timeout": seconds}})
	}
	return calls
}

func reads(count int) (calls []scripted.Call) {
	for range count {
		lines := 2000 + serial.Add(1)
		calls = append(calls, scripted.Call{Name: "read", Args: map[string]any{"path": "src/0.txt", "limit": lines}})
	}
	return calls
}

// backToBack has the task's agent run a script count times and once more in one turn. It times from each result to
// the next, which covers the whole path and Pi's own share.
func (b bench) backToBack(script string, count int) sampler {
	return b.callsBackToBack(count, func(count int) []scripted.Call { return commands(script, count) })
}

func (b bench) callsBackToBack(count int, calls func(count int) []scripted.Call) sampler {
	var seen int64
	return func() (times []time.Duration, err error) {
		if _, err := b.model.turn(calls(count + 1)); err != nil {
			return nil, err
		}
		answers, err := b.entries(schemas.EntryToolAnswered, seen)
		if err != nil || len(answers) < count+1 {
			return nil, errors.Join(err, fmt.Errorf("the journal has %d of %d results", len(answers), count+1))
		}
		answers = answers[len(answers)-count-1:] // the agent may have taken other turns meanwhile
		for i, answer := range answers[1:] {
			times = append(times, answer.Time.Time().Sub(answers[i].Time.Time()))
			seen = answer.Seq
		}
		return times, nil
	}
}
