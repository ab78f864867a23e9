package workers

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"time"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/mosaic-agents/mosaic/activities"
	"github.com/mosaic-agents/mosaic/workflows"
)

// Temporal is a server to connect to.
type Temporal struct {
	Address, Namespace string
	TLS                *tls.Config
	// Certificate is the file that TLS was made from.
	Certificate string
	// CLIFlags are what the temporal CLI needs beside the address and the namespace.
	CLIFlags string
	// Stop is nil for a server that is not ours.
	Stop func()
}

// The keyword search attributes that every workflow carries.
const (
	projectAttribute   = "MosaicProject"
	workspaceAttribute = "MosaicWorkspace"
	taskAttribute      = "MosaicTask"
)

// SearchAttributes are those that the namespace needs.
var SearchAttributes = map[string]enums.IndexedValueType{
	projectAttribute: enums.INDEXED_VALUE_TYPE_KEYWORD, workspaceAttribute: enums.INDEXED_VALUE_TYPE_KEYWORD, taskAttribute: enums.INDEXED_VALUE_TYPE_KEYWORD,
}

// link is the daemon's connection to Temporal.
type link struct {
	Temporal
	client client.Client
	ui     string
}

// cachedWorkflows bounds those that are kept in memory. One that has waited for long is replayed when it wakes.
const cachedWorkflows = 256

func connect(ctx context.Context, config Config) (l *link, err error) {
	worker.SetStickyWorkflowCacheSize(cachedWorkflows) // before the embedded server's workers make the cache
	s := config.Settings
	l = &link{Temporal: Temporal{Address: s.TemporalAddress, Namespace: s.TemporalNamespace}, ui: s.TemporalUI}
	if l.Address == "" {
		if l.Temporal, err = config.Embed(filepath.Join(config.Home.Data, "temporal")); err != nil {
			return nil, fmt.Errorf("start the embedded Temporal server: %w", err)
		}
		l.ui = ""
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	l.client, err = client.DialContext(ctx, client.Options{
		Identity: fmt.Sprint("mosaicd-", os.Getpid()), HostPort: l.Address, Namespace: l.Namespace, ConnectionOptions: client.ConnectionOptions{TLS: l.TLS},
		Logger: sdklog.NewStructuredLogger(slog.New(quieter{config.Log.Handler()})),
	})
	if err == nil && l.Stop == nil {
		err = l.register(ctx)
	}
	if err != nil {
		l.close()
		return nil, fmt.Errorf("cannot use namespace %q of Temporal at %s: %w; start it, or remove temporal.address to use the embedded one", l.Namespace, l.Address, err)
	}
	return l, nil
}

// register adds the search attributes that an outside namespace lacks.
func (l *link) register(ctx context.Context) error {
	operator := l.client.OperatorService()
	present, err := operator.ListSearchAttributes(ctx, &operatorservice.ListSearchAttributesRequest{Namespace: l.Namespace})
	lacking := map[string]enums.IndexedValueType{}
	for name, kind := range SearchAttributes {
		if _, ok := present.GetCustomAttributes()[name]; !ok {
			lacking[name] = kind
		}
	}
	if err == nil && len(lacking) > 0 {
		_, err = operator.AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{Namespace: l.Namespace, SearchAttributes: lacking})
	}
	return err
}

func (l *link) close() {
	if l.client != nil {
		l.client.Close()
	}
	if l.Stop != nil {
		l.Stop()
	}
}

func (l *link) history(workflowID string) string {
	if l.ui != "" {
		return fmt.Sprintf("%s/namespaces/%s/workflows/%s", l.ui, url.PathEscape(l.Namespace), url.PathEscape(workflowID))
	}
	return fmt.Sprintf("temporal workflow show -w %s --address %s -n %s%s", workflowID, l.Address, l.Namespace, l.CLIFlags)
}

// queues are a journal's task queues on one host.
type queues struct{ host, slots string }

// work starts two workers: one for workflows, commands and recovery, and one whose capacity is the
// number of runs that may be at work. So runs cannot starve the rest.
func (l *link) work(q queues, slots int, all *activities.Activities) (stop func(), err error) {
	worker.SetBinaryChecksum("mosaicd") // or the SDK hashes the whole program at each start
	main := worker.New(l.client, q.host, worker.Options{
		MaxConcurrentActivityExecutionSize: 10000, StickyScheduleToStartTimeout: time.Second, DeadlockDetectionTimeout: 30 * time.Second,
	})
	for _, definition := range workflows.All {
		main.RegisterWorkflow(definition)
	}
	main.RegisterActivity(all)
	runs := worker.New(l.client, q.slots, worker.Options{MaxConcurrentActivityExecutionSize: slots, DisableWorkflowWorker: true})
	runs.RegisterActivity(all)
	stop = func() { runs.Stop(); main.Stop() }
	if err := errors.Join(main.Start(), runs.Start()); err != nil {
		stop()
		return nil, fmt.Errorf("start the Temporal workers: %w", err)
	}
	return stop, nil
}

// quieter logs the SDK's routine notes only when debugging.
type quieter struct{ slog.Handler }

func (q quieter) Enabled(ctx context.Context, level slog.Level) bool {
	return q.Handler.Enabled(ctx, level) && (level >= slog.LevelWarn || q.Handler.Enabled(ctx, slog.LevelDebug))
}

func (q quieter) WithAttrs(attrs []slog.Attr) slog.Handler {
	return quieter{q.Handler.WithAttrs(attrs)}
}
