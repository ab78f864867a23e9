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
	"sync"
	"testing"
)

const module = "github.com/mosaic-agents/mosaic/"

// compiled imports the CLI's dependencies, which the two public packages are among, from the build cache.
var compiled = sync.OnceValue(func() types.Importer {
	files := map[string]string{}
	for line := range strings.Lines(string(must(exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", module+"cmd/mosaic").Output()))) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
})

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
		p := must(compiled().Import(module + path))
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
