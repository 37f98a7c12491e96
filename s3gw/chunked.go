package s3gw

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"strconv"
	"strings"
)

const maxTrailerBytes = 4096

// chunkReader decodes the aws-chunked encoding. It returns a chunk's bytes
// before it has checked their signature, so nothing that it returned may be
// trusted until it returns io.EOF.
type chunkReader struct {
	in          *bufio.Reader
	signer      *signer // nil if the chunks are unsigned
	hasTrailer  bool
	trailerName string // in lower case; the one field that the trailer must have, if any

	sum       hash.Hash // of the current chunk
	signature string    // of the current chunk
	left      int64     // bytes in the current chunk
	err       error
	trailer   string // the value of trailerName, after io.EOF
}

func newChunkReader(in io.Reader, s *signer, hasTrailer bool, trailerName string) *chunkReader {
	return &chunkReader{in: bufio.NewReader(in), signer: s, hasTrailer: hasTrailer, trailerName: trailerName, sum: sha256.New()}
}

func (c *chunkReader) Read(p []byte) (int, error) {
	if c.err == nil && c.left == 0 {
		c.err = c.beginChunk()
	}
	if c.err != nil {
		return 0, c.err
	}
	n, err := c.in.Read(p[:min(int64(len(p)), c.left)])
	c.left -= int64(n)
	if c.signer != nil {
		c.sum.Write(p[:n])
	}
	if c.left == 0 {
		c.err = c.endChunk()
	} else if err != nil {
		c.err = errIncompleteBody
	}
	return n, nil
}

func (c *chunkReader) line() (string, bool) {
	raw, err := c.in.ReadSlice('\n')
	line, ok := strings.CutSuffix(string(raw), "\r\n")
	return line, ok && err == nil
}

func (c *chunkReader) beginChunk() error {
	line, ok := c.line()
	if c.signer != nil {
		line, c.signature, _ = strings.Cut(line, ";chunk-signature=")
	}
	size, err := strconv.ParseUint(line, 16, 63)
	if !ok || err != nil {
		return errIncompleteBody
	}
	if c.left = int64(size); size > 0 {
		return nil
	}
	if err := c.verifyChunk(); err != nil {
		return err
	}
	if err := c.readTrailer(); err != nil {
		return err
	}
	return io.EOF
}

func (c *chunkReader) endChunk() error {
	if line, ok := c.line(); !ok || line != "" {
		return errIncompleteBody
	}
	return c.verifyChunk()
}

func (c *chunkReader) verifyChunk() error {
	if c.signer != nil && !c.signer.verifyChunk([sha256.Size]byte(c.sum.Sum(nil)), c.signature) {
		return errBadSignature
	}
	c.sum.Reset()
	return nil
}

func (c *chunkReader) readTrailer() error {
	raw, err := io.ReadAll(io.LimitReader(c.in, maxTrailerBytes+1))
	if err != nil && !errors.Is(err, io.EOF) {
		return errIncompleteBody
	}
	if len(raw) > maxTrailerBytes {
		return errBadTrailer
	}
	var signed, signature string
	// minio-go ends a line with "\n\r\n".
	for line := range strings.FieldsFuncSeq(string(raw), func(c rune) bool { return c == '\r' || c == '\n' }) {
		name, value, _ := strings.Cut(line, ":")
		value = strings.TrimSpace(value)
		switch {
		case name == "x-amz-trailer-signature" && c.signer != nil && c.hasTrailer && signature == "":
			signature = value
		case strings.EqualFold(name, c.trailerName) && name != "" && signed == "":
			c.trailer, signed = value, line+"\n"
		default:
			return errBadTrailer
		}
	}
	if c.trailerName != "" && c.trailer == "" {
		return errBadTrailer
	}
	if c.signer != nil && c.hasTrailer && !c.signer.verifyTrailer(sha256.Sum256([]byte(signed)), signature) {
		return errBadSignature
	}
	return nil
}
