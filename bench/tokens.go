//go:build linux

package main

import (
	"encoding/json"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
)

// tokenCounter counts in o200k_base, OpenAI's published vocabulary.
type tokenCounter func(text string) int

func newTokenCounter() (tokenCounter, error) {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	encoding, err := tiktoken.GetEncoding(tiktoken.MODEL_O200K_BASE)
	return func(text string) int { return len(encoding.EncodeOrdinary(text)) }, err
}

// listingTokens counts what a host shows its model of a server before any call.
func (s *server) listingTokens(count tokenCounter) (int, error) {
	var listing struct {
		Tools []struct {
			Name, Description string
			InputSchema       json.RawMessage
		}
	}
	_, err := s.request("tools/list", object{}, &listing)
	total := count(s.instructions)
	for _, tool := range listing.Tools {
		total += count(tool.Name) + count(tool.Description) + count(string(tool.InputSchema))
	}
	return total, err
}
