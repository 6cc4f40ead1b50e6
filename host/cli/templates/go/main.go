// A WASI command. Its standard output is the tool's result, and a non-zero exit is an error.
package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

func main() {
	words, err := countWords(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(words)
}

func countWords(paths []string) (int, error) {
	if len(paths) == 0 {
		text, err := io.ReadAll(os.Stdin)
		return len(bytes.Fields(text)), err
	}
	words := 0
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return 0, err
		}
		words += len(bytes.Fields(text))
	}
	return words, nil
}
