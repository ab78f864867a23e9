package surface

import (
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// printers are the CLI's functions that print JSON, with the argument that each prints.
var printers = map[string]int{"result": 0, "document": 0, "json": 0, "list": 1}

// eachPrinted visits the type of every value that the CLI hands to a printer.
func eachPrinted(visit func(at token.Position, printed types.Type)) {
	const dir = "../../ui/cli"
	positions, info := token.NewFileSet(), &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}}
	var files []*ast.File
	for _, name := range must(build.ImportDir(dir, 0)).GoFiles {
		files = append(files, must(parser.ParseFile(positions, filepath.Join(dir, name), nil, 0)))
	}
	cli := must((&types.Config{Importer: compiled()}).Check("cli", positions, files, info))
	for _, file := range files {
		for node := range ast.Preorder(file) {
			call, isCall := node.(*ast.CallExpr)
			if !isCall {
				continue
			}
			name, _ := call.Fun.(*ast.Ident)
			if method, isMethod := call.Fun.(*ast.SelectorExpr); isMethod {
				name = method.Sel
			}
			if callee, isFunc := info.Uses[name].(*types.Func); isFunc && callee.Pkg() == cli {
				if argument, prints := printers[callee.Name()]; prints {
					visit(positions.Position(call.Pos()), info.TypeOf(call.Args[argument]))
				}
			}
		}
	}
}

// fieldsOf lists the JSON fields of a type and of those within it, down to the types that the schemas' list has.
func fieldsOf(t *testing.T, at token.Position, printed types.Type) (facts []string) {
	switch printed := types.Unalias(printed).(type) {
	case *types.Struct:
		t.Errorf("%s prints a struct with no name: add a type to results.go", at)
	case *types.Named:
		fields, isStruct := printed.Underlying().(*types.Struct)
		if !isStruct || printed.Obj().Pkg().Path() == module+"schemas" {
			return nil
		}
		for i := range fields.NumFields() {
			field := fields.Field(i)
			name, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ",")
			switch {
			case !field.Exported() || name == "-":
				continue
			case field.Embedded():
				facts = append(facts, spelled(printed)+" has all of "+spelled(field.Type()))
			case !camel.MatchString(name):
				t.Errorf("%s prints %s.%s, which needs a JSON name in lower camel case", at, spelled(printed), field.Name())
			default:
				facts = append(facts, spelled(printed)+"."+name+" "+spelled(field.Type()))
			}
			facts = append(facts, fieldsOf(t, at, field.Type())...)
		}
	case interface{ Elem() types.Type }:
		return fieldsOf(t, at, printed.Elem())
	}
	return facts
}

func TestTheSurfaceOfWhatTheCLIPrintsIsKept(t *testing.T) {
	var facts []string
	eachPrinted(func(at token.Position, printed types.Type) {
		if _, isMap := printed.(*types.Map); isMap {
			t.Errorf("%s prints a map, whose keys no list can hold: add a type to results.go", at)
		}
		facts = append(facts, fieldsOf(t, at, printed)...)
	})
	Keep(t, fixtures+"results.txt", facts)
}
