package workers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/mosaic-agents/mosaic/workflows"
)

// The search attributes that say where a workflow belongs.
const (
	projectAttribute   = "MosaicProject"
	workspaceAttribute = "MosaicWorkspace"
	taskAttribute      = workflows.TaskAttribute
)

// SearchAttributes are those that the namespace should have. They are for people: work goes on without them.
var SearchAttributes = map[string]enums.IndexedValueType{
	projectAttribute:           enums.INDEXED_VALUE_TYPE_KEYWORD,
	workspaceAttribute:         enums.INDEXED_VALUE_TYPE_KEYWORD,
	taskAttribute:              enums.INDEXED_VALUE_TYPE_KEYWORD,
	workflows.TroubleAttribute: enums.INDEXED_VALUE_TYPE_KEYWORD,
}

func attributeNames() []string { return slices.Sorted(maps.Keys(SearchAttributes)) }

// namespace is what was found of Temporal's namespace.
type namespace struct {
	// id changes when the namespace is made anew, as by each start of a server that keeps it in memory.
	id         string
	attributes []string
}

func (n *namespace) lacking() []string {
	return slices.DeleteFunc(attributeNames(), func(name string) bool { return slices.Contains(n.attributes, name) })
}

// attributes lists those of ours that the namespace has.
func (l *link) attributes() []string {
	if found := l.namespace.Load(); found != nil {
		return found.attributes
	}
	return nil
}

func (l *link) namespaceID(ctx context.Context) (string, error) {
	request := &workflowservice.DescribeNamespaceRequest{Namespace: l.Namespace}
	described, err := l.client.WorkflowService().DescribeNamespace(ctx, request)
	if _, absent := errors.AsType[*serviceerror.NamespaceNotFound](err); absent {
		const text = "it does not exist; make it with `temporal operator namespace create -n %s --retention 30d`, " +
			"or name another in temporal.namespace"
		return "", fmt.Errorf(text, l.Namespace)
	}
	return described.GetNamespaceInfo().GetId(), err
}

// inspect finds the namespace and its search attributes, and keeps what it found.
func (l *link) inspect(ctx context.Context) (*namespace, error) {
	id, err := l.namespaceID(ctx)
	if err != nil {
		return nil, err
	}
	found := &namespace{id: id}
	if found.attributes, err = l.findAttributes(ctx); err != nil {
		return nil, err
	}
	l.namespace.Store(found)
	return found, nil
}

func (l *link) findAttributes(ctx context.Context) (present []string, err error) {
	if all, err := l.hasAttributes(ctx, attributeNames()...); err != nil || all {
		return attributeNames(), err
	}
	for _, name := range attributeNames() {
		has, err := l.hasAttributes(ctx, name)
		if err != nil {
			return nil, err
		}
		if has {
			present = append(present, name)
		}
	}
	return present, nil
}

// hasAttributes asks as any client may, since a hosted service keeps its operator's API to itself.
func (l *link) hasAttributes(ctx context.Context, names ...string) (bool, error) {
	const test = " STARTS_WITH 'none of ours'"
	_, err := l.client.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{
		Namespace: l.Namespace,
		Query:     strings.Join(names, test+" AND ") + test,
	})
	if _, unknown := errors.AsType[*serviceerror.InvalidArgument](err); unknown {
		return false, nil
	}
	return err == nil, err
}

// attributePatience is how long the server has to take the attributes that were added. Without them, workflows are
// only harder to find.
const attributePatience = 10 * time.Second

// prepare inspects the namespace, and adds the attributes that it lacks if that is allowed. Another host may be
// doing the same.
func (l *link) prepare(ctx context.Context, log *slog.Logger) error {
	found, err := l.inspect(ctx)
	if err != nil || len(found.lacking()) == 0 {
		return err
	}
	refusal := l.addAttributes(ctx, found.lacking())
	deadline := time.Now().Add(attributePatience)
	for pause := 20 * time.Millisecond; !isFinal(refusal) && time.Now().Before(deadline); pause += pause / 2 {
		time.Sleep(pause)
		found, err = l.inspect(ctx)
		if err != nil || len(found.lacking()) == 0 {
			return err
		}
		refusal = l.addAttributes(ctx, found.lacking())
	}
	log.Warn("workflows go without some search attributes", "lacking", found.lacking(), "refusal", refusal)
	return nil
}

func (l *link) addAttributes(ctx context.Context, names []string) error {
	request := &operatorservice.AddSearchAttributesRequest{
		Namespace:        l.Namespace,
		SearchAttributes: map[string]enums.IndexedValueType{},
	}
	for _, name := range names {
		request.SearchAttributes[name] = SearchAttributes[name]
	}
	_, err := l.client.OperatorService().AddSearchAttributes(ctx, request)
	return err
}

// isFinal reports whether asking again would get the same refusal: we may not, or there is no room for more.
func isFinal(refusal error) bool {
	_, denied := errors.AsType[*serviceerror.PermissionDenied](refusal)
	_, unserved := errors.AsType[*serviceerror.Unimplemented](refusal)
	_, full := errors.AsType[*serviceerror.InvalidArgument](refusal)
	return denied || unserved || full
}
