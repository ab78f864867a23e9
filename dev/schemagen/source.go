package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strconv"
	"strings"
)

// declared is one exported type of the package.
type declared struct {
	expr       ast.Expr
	doc        string
	directives []ast.Directive
	values     []string // its constants, which make any type but ID an enumeration
}

type source map[string]*declared

func parse(dir string) (source, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	types, constants := source{}, map[string][]string{}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		for _, decl := range file.Decls {
			group, ok := decl.(*ast.GenDecl)
			if !ok {
				continue
			}
			for _, spec := range group.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					types.add(spec, group.Doc)
				case *ast.ValueSpec:
					if named, ok := spec.Type.(*ast.Ident); ok && group.Tok == token.CONST && named.Name != "ID" {
						value, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
						constants[named.Name] = append(constants[named.Name], value)
					}
				}
			}
		}
	}
	for name, values := range constants {
		types[name].values = values
	}
	return types, nil
}

func (s source) add(spec *ast.TypeSpec, doc *ast.CommentGroup) {
	if _, abstract := spec.Type.(*ast.InterfaceType); abstract || spec.TypeParams != nil || !spec.Name.IsExported() {
		return
	}
	d := &declared{expr: spec.Type, doc: prose(doc)}
	for _, comment := range doc.List {
		if directive, ok := ast.ParseDirective(comment.Slash, comment.Text); ok && directive.Tool == "schema" {
			d.directives = append(d.directives, directive)
		}
	}
	s[spec.Name.Name] = d
}

func prose(doc *ast.CommentGroup) string { return strings.Join(strings.Fields(doc.Text()), " ") }
