package read

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/pdf/pdftest"
)

// awaitReader follows the hint of a timeout, which compiling can hit on a busy machine.
func awaitReader(s *harness.Server) *harness.Server {
	for range 5 {
		if reply := s.Call("read_file", args{"path": "mixed.pdf"}); !reply.IsError || !reply.Error.Retryable {
			break
		}
	}
	return s
}

// The cases share one server, because compiling PDFium takes seconds.
func TestPDF(t *testing.T) {
	harness.Slow(t)
	m := harness.NewMachine(t)
	var contents []string
	var want strings.Builder
	for n := 1; n <= 30; n++ {
		contents = append(contents, pdftest.Text(fmt.Sprintf("Heading %d", n), `caf\351 au lait ~`))
		fmt.Fprintf(&want, "--- Page %d of 30 ---\nHeading %d\ncafé au lait 😀\n", n, n)
	}
	book := pdftest.Document(contents...)
	m.Write("book.pdf", book)
	m.Write("scan.pdf", pdftest.Document(pdftest.Picture, pdftest.Picture))
	m.Write("mixed.pdf", pdftest.Document(pdftest.Picture, pdftest.Text("words")))
	m.Write("locked.pdf", pdftest.Locked(pdftest.Text("words")))
	m.Write("cut.pdf", book[:60])
	m.Write("notes.txt", "A PDF starts with %PDF-1.7.\n")
	s := m.Start()

	expect(t, "text about PDFs", s.OK("read_file", args{"path": "notes.txt"}).Text, m.Read("notes.txt"))
	expect(t, "nothing compiled yet", m.Exists("../state/cache"), false)

	replies := pages(awaitReader(s), "read_file", args{"path": "book.pdf", "max_bytes": 200})
	expect(t, "the pages", joined(replies), want.String())
	expect(t, "pages", replies[0].Fields["pages"], any(30.0))
	expect(t, "sha256", replies[0].Field("sha256"), digest(book))
	expect(t, "page", s.OK("read_file", args{"path": "book.pdf", "page": 29, "end_line": 2}).Text, "--- Page 29 of 30 ---\nHeading 29\n")
	expect(t, "a late line", s.OK("read_file", args{"path": "book.pdf", "start_line": 80, "end_line": 80, "max_bytes": 20}).Text, "Heading 27\n")
	expect(t, "the tail", s.OK("read_file", args{"path": "book.pdf", "tail_lines": 2, "max_bytes": 40}).Text, "Heading 30\ncafé au lait 😀\n")
	expect(t, "raw", blobOf(t, s.OK("read_file", args{"path": "book.pdf", "encoding": "binary"})), book)

	m.Write("book.pdf", pdftest.Document(pdftest.Text("second edition")))
	expect(t, "after a change", s.OK("read_file", args{"path": "book.pdf"}).Text, "--- Page 1 of 1 ---\nsecond edition\n")

	s.Fails("read_file", args{"path": "book.pdf", "page": 2}, "invalid_request/page_out_of_range")
	s.Fails("read_file", args{"path": "scan.pdf"}, "invalid_request/pdf_no_text")
	s.Fails("read_file", args{"path": "locked.pdf"}, "permission_denied/pdf_encrypted")
	s.Fails("read_file", args{"path": "cut.pdf"}, "invalid_request/pdf_damaged")
	const mixed = "--- Page 1 of 2 ---\n[This page has no text. It may be a scan.]\n--- Page 2 of 2 ---\nwords\n"
	expect(t, "one scanned page", s.OK("read_files", args{"paths": []string{"mixed.pdf"}}).Text, "==> mixed.pdf <==\n"+mixed)

	cached, err := filepath.Glob(filepath.Join(m.State, "cache", "pdf", "*", "*"))
	if err != nil || len(cached) == 0 {
		t.Fatalf("nothing was cached: %v", err)
	}
	for _, file := range cached {
		harness.Check(t, os.Remove(file))
		harness.Check(t, os.WriteFile(file, []byte("damaged"), 0o600))
	}
	expect(t, "with a damaged cache", awaitReader(m.Start()).OK("read_file", args{"path": "mixed.pdf"}).Text, mixed)
}
