package gateway

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"gangway/internal/identity"
	"gangway/internal/mcpserver"
	"gangway/internal/policy"
	"gangway/internal/remote/link"
)

const (
	// cataloguePrefix and a hash are the key of a catalogue, which alike machines share.
	cataloguePrefix = "catalogue."
	// listedWorkspaces bounds resources/list among several machines, as each costs a call.
	listedWorkspaces = 16
)

// Catalogue is [mcpserver.Backend.Catalogue]. It rests on the records alone, so
// a host's tools do not come and go with the links.
func (g *Gateway) Catalogue(ctx context.Context, caller policy.Caller) (mcpserver.Catalogue, error) {
	if _, err := g.index.refresh(ctx); err != nil {
		return mcpserver.Catalogue{}, err
	}
	reached := g.index.summary(holderOf(caller))
	if tools, known := reached.tools.Load(caller.Profile); known {
		return mcpserver.Catalogue{Tools: tools.([]mcpserver.Tool), Workspaces: reached.workspaces}, nil
	}
	// The commonest comes first, so an odd machine does not get to describe the others' tools.
	hashes := slices.SortedFunc(maps.Keys(reached.catalogues), func(a, b string) int {
		return cmp.Or(cmp.Compare(reached.catalogues[b], reached.catalogues[a]), strings.Compare(a, b))
	})
	var offers [][]mcpserver.Tool
	for _, hash := range hashes {
		if offered, err := g.catalogue(ctx, hash); err == nil {
			offers = append(offers, offered.Tools(caller.Profile))
		} else if !errors.Is(err, identity.ErrNotFound) {
			return mcpserver.Catalogue{}, err
		}
	}
	tools := slices.Concat(offers...)
	if len(reached.names) > 1 {
		tools = append(joinTools(offers), mcpserver.Describe(g.listMachines))
	}
	if len(offers) == len(hashes) {
		reached.tools.Store(caller.Profile, tools)
	}
	return mcpserver.Catalogue{Tools: tools, Workspaces: reached.workspaces}, nil
}

func (g *Gateway) catalogue(ctx context.Context, hash string) (*link.Catalogue, error) {
	if held := g.handlers.Catalogues.Get(hash); held != nil {
		return held, nil
	}
	encoded, _, err := g.directory.Store.Get(ctx, cataloguePrefix+hash)
	if err != nil {
		return nil, err
	}
	added, err := g.handlers.Catalogues.Add(encoded)
	if err == nil {
		g.fetched.Store(hash, added)
	}
	return added, err
}

// declared gives a tool as one catalogue has it, or the zero Tool.
func (g *Gateway) declared(ctx context.Context, hash, name string) mcpserver.Tool {
	if offered, err := g.catalogue(ctx, hash); err == nil {
		tools := offered.Tools(policy.Full)
		if i := slices.IndexFunc(tools, func(t mcpserver.Tool) bool { return t.Name == name }); i >= 0 {
			return tools[i]
		}
	}
	return mcpserver.Tool{}
}

func (r *Records) keepCatalogue(ctx context.Context, offered *link.Catalogue) error {
	_, err := r.directory.Store.Put(ctx, cataloguePrefix+offered.Hash, offered.Encoded, identity.Any, time.Time{})
	return err
}

// dropCatalogues deletes those that no machine has had for a whole sweep. A
// machine that takes one up writes it anew, which makes the deletion fail.
func (g *Gateway) dropCatalogues(ctx context.Context) error {
	g.fetched.Clear()
	stored, err := g.directory.Store.List(ctx, cataloguePrefix)
	if err != nil {
		return err
	}
	inUse, before := g.index.summary(owners).catalogues, g.unused
	g.unused = map[string]uint64{}
	for _, entry := range stored {
		if inUse[strings.TrimPrefix(entry.Key, cataloguePrefix)] > 0 {
			continue
		}
		if before[entry.Key] != entry.Revision {
			g.unused[entry.Key] = entry.Revision
		} else if err := g.directory.Store.Delete(ctx, entry.Key, entry.Revision); err != nil && !errors.Is(err, identity.ErrConflict) {
			return err
		}
	}
	return nil
}
