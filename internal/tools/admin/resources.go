package admin

import (
	"cmp"
	"context"
	"path/filepath"

	"gangway/internal/fault"
	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/secret"
	"gangway/internal/tool"
	"gangway/internal/workspace"
)

// listBudget leaves room for the rest of a reply.
const listBudget = 48 << 10

type listInput struct {
	After string `json:"after" doc:"The last reply's next_after"`
}

type listOutput struct {
	Resources []listedResource `json:"resources"`
	NextAfter string           `json:"next_after,omitempty"`
}

type listedResource struct {
	Name    string         `json:"name"`
	Status  string         `json:"status"`
	Profile policy.Profile `json:"profile,omitempty"`
	// Workspaces are those on offer that a grant with folders admits.
	Workspaces  *[]string `json:"workspaces,omitempty"`
	Binary      bool      `json:"binary,omitempty"`
	Fingerprint string    `json:"fingerprint,omitempty"`
	PublicKey   string    `json:"public_key,omitempty"`
}

func listResources(store secret.Store) *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "list_local_resources",
		Description: "List the secret resources that jobs can take by name, whether each is ready, and who may use it. Shows no value or path.",
		Toolset:     tool.Admin, Effect: policy.Read, MinProfile: policy.Full,
	}, func(_ context.Context, call *tool.Call, in listInput) (listOutput, error) {
		resources, err := store.List()
		out, size := listOutput{Resources: []listedResource{}}, 0
		for _, r := range resources {
			if r.Name <= in.After {
				continue
			}
			if size > listBudget {
				out.NextAfter = out.Resources[len(out.Resources)-1].Name
				break
			}
			listed := listedResource{
				Name: r.Name, Status: r.Status, Profile: r.Grant.Profile, Workspaces: admitted(call, r.Grant),
				Binary: r.Binary, Fingerprint: r.Fingerprint, PublicKey: r.PublicKey,
			}
			out.Resources, size = append(out.Resources, listed), size+plainjson.Size(listed)
		}
		return out, err
	})
}

func admitted(call *tool.Call, grant secret.Grant) *[]string {
	if len(grant.Folders) == 0 {
		return nil
	}
	aliases := []string{}
	for _, w := range call.Workspaces.All() {
		if grant.Admits(policy.Authority{Profile: policy.Full, Workspace: w.Dir}) {
			aliases = append(aliases, w.Alias)
		}
	}
	return &aliases
}

type keyInput struct {
	Name        string `json:"name" doc:"The resource's alias" required:"true"`
	Path        string `json:"path" doc:"A new file for the private key; by default Gangway keeps it"`
	Comment     string `json:"comment"`
	ExposePaths bool   `json:"expose_paths" doc:"Also return where the key is"`
	tool.InWorkspace
}

type keyOutput struct {
	Name           string `json:"name"`
	Fingerprint    string `json:"fingerprint"`
	PublicKey      string `json:"public_key"`
	PrivateKeyPath string `json:"private_key_path,omitempty"`
	PublicKeyPath  string `json:"public_key_path,omitempty"`
}

func generateKey(store secret.Store) *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "generate_ssh_key_resource",
		Description: "Make an Ed25519 SSH key as a secret resource of the full profile; returns its fingerprint and public half. " +
			"Overwrites nothing, and installs it nowhere. A job uses it as ssh -i {{resource:NAME}}.",
		Toolset: tool.Admin, Effect: policy.Write, MinProfile: policy.Full,
	}, func(ctx context.Context, call *tool.Call, in keyInput) (keyOutput, error) {
		// No tool widens authority, so only the owner can grant the key to less than its maker holds.
		request := secret.KeyRequest{Name: in.Name, Comment: in.Comment, Grant: secret.Grant{Profile: policy.Full}}
		if in.Path != "" {
			view, err := call.View(in.Workspace)
			if err != nil {
				return keyOutput{}, err
			}
			if request.File, err = keyFile(view, in.Path); err != nil {
				return keyOutput{}, err
			}
		}
		key, err := store.GenerateKey(ctx, request)
		out := keyOutput{Name: key.Name, Fingerprint: key.Fingerprint, PublicKey: key.PublicKey}
		if in.ExposePaths {
			if out.PrivateKeyPath = filepath.ToSlash(key.Path); !key.Kept {
				out.PublicKeyPath = out.PrivateKeyPath + secret.PublicSuffix
			}
		}
		return out, err
	})
}

// keyFile checks that the caller may create both halves.
func keyFile(view *workspace.View, name string) (string, error) {
	private, err := view.ResolveEntry(name)
	if err != nil {
		return "", err
	}
	if _, err := private.Lstat(); err == nil {
		return "", fault.New(fault.Conflict, "already_exists", "%q already exists.", private).
			WithHint("Name a new file, or leave path out.").WithPath(private.String())
	}
	public := private.Parent().Child(private.Base() + secret.PublicSuffix)
	return private.Abs, cmp.Or(view.CheckWrite(private), view.CheckWrite(public))
}
