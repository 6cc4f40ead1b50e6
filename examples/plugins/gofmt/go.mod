module gofmt

go 1.21
