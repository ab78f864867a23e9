package surface

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func compiled(path string) (io.ReadCloser, error) {
	file, err := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path).Output()
	if err != nil {
		return nil, fmt.Errorf("go list %s: %w", path, err)
	}
	return os.Open(strings.TrimSpace(string(file)))
}

func spelled(t types.Type) string {
	signature, isFunc := t.(*types.Signature)
	if !isFunc {
		return types.TypeString(t, (*types.Package).Name)
	}
	// The names of parameters are no part of the API.
	list := func(tuple *types.Tuple) (each []string) {
		for v := range tuple.Variables() {
			each = append(each, spelled(v.Type()))
		}
		return each
	}
	var constraints []string
	for p := range signature.TypeParams().TypeParams() {
		constraints = append(constraints, spelled(p.Constraint()))
	}
	dots := map[bool]string{true: "..."}[signature.Variadic()]
	return strings.TrimPrefix(fmt.Sprintf("%v(%s%s) (%s)", constraints, strings.Join(list(signature.Params()), ", "), dots, strings.Join(list(signature.Results()), ", ")), "[]")
}

func factsOfType(name string, t types.Type) (facts []string) {
	switch under := t.Underlying().(type) {
	case *types.Struct:
		facts = append(facts, name+" struct")
		for field := range under.Fields() {
			if field.Exported() {
				facts = append(facts, name+"."+field.Name()+" "+spelled(field.Type()))
			}
		}
	default:
		facts = append(facts, name+" "+spelled(under))
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method.Obj().Exported() {
			facts = append(facts, name+"."+method.Obj().Name()+spelled(method.Type()))
		}
	}
	return facts
}

func TestTheSurfaceOfTheGoAPIIsKept(t *testing.T) {
	var facts []string
	for _, path := range []string{"schemas", "broker/client"} {
		p := must(importer.ForCompiler(token.NewFileSet(), "gc", compiled).Import("github.com/mosaic-agents/mosaic/" + path))
		for _, name := range p.Scope().Names() {
			object, full := p.Scope().Lookup(name), p.Name()+"."+name
			if !object.Exported() {
				continue
			}
			switch object := object.(type) {
			case *types.TypeName:
				facts = append(facts, factsOfType(full, object.Type())...)
			case *types.Func:
				facts = append(facts, full+spelled(object.Type()))
			case *types.Const:
				facts = append(facts, full+" const "+spelled(object.Type()))
			default:
				facts = append(facts, full+" var "+spelled(object.Type()))
			}
		}
	}
	Keep(t, fixtures+"go.txt", facts)
}
