package read

import (
	"bytes"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

func pictures(t *testing.T) map[string]string {
	picture := image.NewRGBA(image.Rect(0, 0, 3, 2))
	var p, j, g bytes.Buffer
	harness.Check(t, png.Encode(&p, picture))
	harness.Check(t, jpeg.Encode(&j, picture, nil))
	harness.Check(t, gif.Encode(&g, picture, nil))
	return map[string]string{"image/png": p.String(), "image/jpeg": j.String(), "image/gif": g.String()}
}

func blobOf(t *testing.T, replies ...*harness.Reply) string {
	t.Helper()
	var data []byte
	for _, reply := range replies {
		blob, ok := reply.Content[0].(*mcp.EmbeddedResource)
		if !ok {
			t.Fatalf("got %T, want a blob: %s", reply.Content[0], reply.JSON)
		}
		data = append(data, blob.Resource.Blob...)
	}
	return string(data)
}

func TestImages(t *testing.T) {
	harness.Slow(t)
	m := harness.NewMachine(t)
	s := m.Start()
	for mimeType, data := range pictures(t) {
		data += strings.Repeat("\x00", 5<<20-len(data))
		m.Write("misnamed.txt", data)
		reply := s.OK("read_file", args{"path": "misnamed.txt"})
		shown := reply.Content[0].(*mcp.ImageContent)
		expect(t, "type", shown.MIMEType, mimeType)
		expect(t, "bytes", string(shown.Data), data)
		expect(t, "width", reply.Fields["width"], any(3.0))
	}
	data := pictures(t)["image/png"]
	m.Write("huge.png", data+strings.Repeat("\x00", 5<<20))
	s.Fails("read_file", args{"path": "huge.png"}, "limit_exceeded/read_limit")
	expect(t, "its bytes", blobOf(t, s.OK("read_file", args{"path": "huge.png", "encoding": "binary", "max_bytes": len(data)})), data)

	m.Write("cut.png", data[:20])
	reply := s.OK("read_file", args{"path": "cut.png"})
	expect(t, "a damaged image", blobOf(t, reply), data[:20])
	expect(t, "the note", strings.Contains(reply.Field("note"), "damaged"), true)

	m.Write("notes.gif", "GIF89a is a format.\n")
	expect(t, "text about images", s.OK("read_file", args{"path": "notes.gif"}).Text, "GIF89a is a format.\n")
}

func TestBlobs(t *testing.T) {
	m := harness.NewMachine(t)
	data := strings.Repeat("\x00\xFF\x01binary", 20_000)
	m.Write("a.bin", data)
	m.Write("marked", "\xEF\xBB\xBFtext")
	s := m.Start()
	expect(t, "the pages", blobOf(t, pages(s, "read_file", args{"path": "a.bin"})...), data)
	expect(t, "raw bytes of a text", blobOf(t, s.OK("read_file", args{"path": "marked", "encoding": "binary"})), "\xEF\xBB\xBFtext")
	s.Fails("read_file", args{"path": "a.bin", "tail_lines": 1}, "invalid_request/not_text")
}
