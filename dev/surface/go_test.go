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
	const format = "{{.ImportPath}} {{.Export}}"
	list := exec.Command("go", "list", "-buildvcs=false", "-export", "-deps", "-f", format, module+"cmd/mosaic")
	list.Stderr = os.Stderr
	listing := must(list.Output())
	for line := range strings.Lines(string(listing)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ") // package unsafe has no file
		files[path] = file
	}
	open := func(path string) (io.ReadCloser, error) { return os.Open(files[path]) }
	return importer.ForCompiler(token.NewFileSet(), "gc", open)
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
	parameters := strings.Join(list(signature.Params()), ", ")
	if signature.Variadic() {
		parameters += "..."
	}
	results := strings.Join(list(signature.Results()), ", ")
	return strings.TrimPrefix(fmt.Sprintf("%v(%s) (%s)", constraints, parameters, results), "[]")
}

// factsOfType shows a field or a method if the docs have both its name and its type's.
func factsOfType(docs Docs, name string, t types.Type) (facts []Fact) {
	switch under := t.Underlying().(type) {
	case *types.Struct:
		facts = append(facts, docs.Fact(name+" struct", name))
		for field := range under.Fields() {
			if field.Exported() {
				line := name + "." + field.Name() + " " + spelled(field.Type())
				facts = append(facts, docs.Fact(line, name, field.Name()+":"))
			}
		}
	default:
		facts = append(facts, docs.Fact(name+" "+spelled(under), name))
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if object := method.Obj(); object.Exported() {
			facts = append(facts, docs.Fact(name+"."+object.Name()+spelled(method.Type()), name, "."+object.Name()))
		}
	}
	return facts
}

func TestTheSurfaceOfTheGoAPIIsKept(t *testing.T) {
	docs := ReadDocs(t, root)
	var facts []Fact
	for _, path := range []string{"schemas", "broker/client"} {
		p := must(compiled().Import(module + path))
		for _, name := range p.Scope().Names() {
			object := p.Scope().Lookup(name)
			full := p.Name() + "." + name
			if !object.Exported() {
				continue
			}
			switch object := object.(type) {
			case *types.TypeName:
				facts = append(facts, factsOfType(docs, full, object.Type())...)
			case *types.Func:
				facts = append(facts, docs.Fact(full+spelled(object.Type()), full))
			case *types.Const:
				facts = append(facts, docs.Fact(full+" const "+spelled(object.Type()), full))
			default:
				facts = append(facts, docs.Fact(full+" var "+spelled(object.Type()), full))
			}
		}
	}
	Keep(t, root, "go.txt", facts)
}
