// Formats the Go source on standard input.
package main

import (
	"go/format"
	"io"
	"log"
	"os"
)

func main() {
	log.SetFlags(0)
	source, err := io.ReadAll(os.Stdin)
	if err == nil {
		source, err = format.Source(source)
	}
	if err != nil {
		log.Fatal(err)
	}
	os.Stdout.Write(source)
}
