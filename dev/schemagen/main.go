// Schemagen writes the JSON Schema of package schemas from its Go source.
//
//	schemagen PACKAGE-DIR OUTPUT
//
// Beside json tags and schema:"keyword=value" tags, it reads these directives on a type:
//
//	schema:with JSON                       a further schema that the type must satisfy
//	schema:when F=A|B set X Y unset Z      fields that are, or are not, present and non-null for some values of F
//	schema:dispatch SELECTOR FIELD         FIELD takes the type that claims SELECTOR's value
//	schema:FIELD VALUE...                  that claim, such as "schema:parameters task.create"
package main

import (
	"log"
	"os"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: schemagen PACKAGE-DIR OUTPUT")
	}
	document, err := generate(os.Args[1])
	if err == nil {
		err = os.WriteFile(os.Args[2], document, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}
