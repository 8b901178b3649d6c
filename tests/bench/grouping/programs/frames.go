// Decodes the frames of a stream.
// build: go
// build: go -gcflags=-l
// bug 1 short-ping: {|W|WW}P{a*0..3}
// bug 2 short-window: {|W|WW}U{a*0..3}
// bug 3 unknown-stream: {|W}{D|R}{1..9}
// bug 4 table-index: {|W|WW}{H|T}{4..9}
// bug 5 nil-settings: {|W|WW}S
// bug 6 bad-padding: {|W}A
// bug 7 bad-weight: {|W}B
package main

import (
	"errors"
	"os"
)

var repair = os.Args[1]
var streams = map[byte]*stream{'0': {}}
var table = []string{"get", "put", "path", "host"}
var settings map[string]int

type stream struct{ bytes int }

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func word(b string) int {
	return int(b[0])<<24 | int(b[1])<<16 | int(b[2])<<8 | int(b[3])
}

func account(id byte, n int) {
	if repair != "3" {
		streams[id].bytes += n
	}
}

func headerName(index byte) string {
	if repair == "4" {
		return ""
	}
	return table[index-'0']
}

func ping(b string) {
	if repair != "1" {
		println(word(b))
	}
}

func window(b string) {
	if repair != "2" {
		println(word(b) + 1)
	}
}

func data(b string) { account(b[0], len(b)) }

func reset(b string) { account(b[0], 0) }

func headers(b string) { println(headerName(b[0])) }

func trailers(b string) { println(headerName(b[0]), "last") }

func configure(string) {
	if repair != "5" {
		settings["size"] = 1
	}
}

func padding(string) {
	if repair != "6" {
		must(errors.New("padding is longer than the frame"))
	}
}

func priority(string) {
	if repair != "7" {
		must(errors.New("weight is zero"))
	}
}

func frame(b string) {
	handlers := map[byte]func(string){'P': ping, 'U': window, 'D': data, 'R': reset, 'H': headers,
		'T': trailers, 'S': configure, 'A': padding, 'B': priority, 'W': frame}
	handlers[b[0]](b[1:])
}

func main() { frame(os.Args[2]) }
