package textfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"strings"
)

// A Digest identifies a file by its decoded text, so that compressing it or changing
// its encoding or line endings leaves it the same file. The empty Digest is unknown.
type Digest string

// DigestOf returns the Digest of a text.
func DigestOf(text []byte) Digest { return Digest(fmt.Sprintf("sha256:%x", sha256.Sum256(text))) }

// Short returns enough of the Digest for people to tell two apart.
func (d Digest) Short() string {
	digits := strings.TrimPrefix(string(d), "sha256:")
	return digits[:min(len(digits), 8)]
}

// Differs reports whether both digests are known, and are not the same.
func (d Digest) Differs(other Digest) bool { return d != "" && other != "" && d != other }

// digestStep is what the digested part of a file that is not read to its end is a multiple of.
const digestStep = 16 << 20

// A digester hashes the text that is read through it.
type digester struct {
	text  io.Reader
	hash  hash.Hash
	bytes int64
}

// Read fills p if it can, so that how far a reader gets does not depend on how the file is stored.
func (d *digester) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = d.text.Read(p[n:])
		n += more
	}
	d.hash.Write(p[:n])
	d.bytes += int64(n)
	return n, err
}

// OpenDigested is Open for a file whose Digest is wanted. The file is still read only once, so it may be a pipe.
func OpenDigested(path string) (*File, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	file.digester = &digester{text: file.text, hash: sha256.New()}
	file.Reset(file.digester)
	return file, nil
}

// Digest ends the reading of a file from OpenDigested. It covers what has been read, rounded
// up to 16 MiB, so the part of a huge file that is never used costs nothing.
func (f *File) Digest() Digest {
	d := f.digester
	// A fault in the part that the reader did not need only ends the digest there.
	_, _ = io.CopyN(io.Discard, d, digestStep-d.bytes%digestStep)
	return Digest(fmt.Sprintf("sha256:%x", d.hash.Sum(nil)))
}

// A Pin holds a file that is read more than once to the content that it had at first.
type Pin struct {
	Path   string
	Digest Digest
	// info is from before the file was last digested. It is nil for a built-in file.
	info os.FileInfo
}

// NewPin reads a file through.
func NewPin(path string) (*Pin, error) {
	p := &Pin{Path: path}
	p.info, _ = os.Stat(path) // opening the file reports any error
	file, err := OpenDigested(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if _, err := io.Copy(io.Discard, file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, Explain(err))
	}
	p.Digest = file.Digest()
	return p, nil
}

// Check fails if the file has other content now. It reads the file only if that has been touched.
func (p *Pin) Check() error {
	if p.isUntouched() {
		return nil
	}
	now, err := NewPin(p.Path)
	if err != nil {
		return err
	}
	if now.Digest != p.Digest {
		return errors.New(p.Path + " has changed")
	}
	p.info = now.info
	return nil
}

func (p *Pin) isUntouched() bool {
	if p.info == nil {
		return true
	}
	info, err := os.Stat(p.Path)
	return err == nil && os.SameFile(info, p.info) && info.Size() == p.info.Size() &&
		info.ModTime().Equal(p.info.ModTime())
}
