package s3gw

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/wsfsd/wsfsd/vfs"
)

// The values of x-amz-content-sha256 that are not a hash.
const (
	unsignedPayload       = "UNSIGNED-PAYLOAD"
	signedChunks          = "STREAMING-AWS4-HMAC-SHA256-PAYLOAD"
	signedChunksTrailer   = "STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER"
	unsignedChunksTrailer = "STREAMING-UNSIGNED-PAYLOAD-TRAILER"
)

const (
	blockSize = 256 << 10
	// pipelineDepth is how many blocks the reader may be ahead of the slowest hash.
	pipelineDepth = 8
)

// block is a pooled buffer for content.
type block [blockSize]byte

// payload is a request's content, with all that the request promises about it.
type payload struct {
	gateway *Gateway
	body    io.Reader
	chunks  *chunkReader // nil unless it is the body
	size    int64        // as declared, or -1
	limit   int64
	read    int64

	hashes                []hash.Hash // those below that are in use
	md5, sha256, checksum hash.Hash
	wantMD5, wantSHA256   []byte
	algorithm             algorithm
	wantChecksum          string
}

// patientBody gives the client stallTimeout for each read.
type patientBody struct{ r *request }

func (b patientBody) Read(p []byte) (int, error) {
	_ = http.NewResponseController(b.r.w).SetReadDeadline(time.Now().Add(stallTimeout))
	n, err := b.r.Body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = errIncompleteBody
	}
	return n, err
}

// openPayload prepares to read up to limit bytes of content.
func (r *request) openPayload(limit int64) (p *payload, err error) {
	p = &payload{gateway: r.gateway, body: patientBody{r}, size: r.ContentLength, limit: limit, md5: md5.New()}
	p.hashes = append(make([]hash.Hash, 0, 3), p.md5)
	if r.Header["Content-Md5"] != nil {
		if p.wantMD5, err = base64.StdEncoding.DecodeString(r.header("Content-Md5")); err != nil || len(p.wantMD5) != md5.Size {
			return nil, errInvalidDigest
		}
	}
	if err := p.decode(r); err != nil {
		return nil, err
	}
	if p.size > limit {
		return nil, errTooLarge
	}
	// In CompleteMultipartUpload the checksum headers are about the object.
	if r.Method != http.MethodPost || !r.query.has("uploadId") {
		if err := p.expectChecksum(r); err != nil {
			return nil, err
		}
	}
	// net/http leaves this out for an empty body, and then botocore misreads
	// the next response on the connection.
	if r.ContentLength == 0 && r.Header["Expect"] != nil {
		r.respond(http.StatusContinue)
	}
	return p, nil
}

// decode sets up the payload mode.
func (p *payload) decode(r *request) (err error) {
	trailer, mode := strings.ToLower(r.header("X-Amz-Trailer")), r.payloadHash
	if trailer != "" && mode != signedChunksTrailer && mode != unsignedChunksTrailer {
		return errBadTrailer
	}
	switch mode {
	case signedChunks, signedChunksTrailer:
		p.chunks = newChunkReader(p.body, &r.signer, mode == signedChunksTrailer, trailer)
	case unsignedChunksTrailer:
		p.chunks = newChunkReader(p.body, nil, true, trailer)
	default:
		if r.Header["X-Amz-Decoded-Content-Length"] != nil {
			return errInvalidRequest.because("Chunked content needs a STREAMING- value of x-amz-content-sha256.")
		}
		if mode == unsignedPayload {
			return nil
		}
		if p.wantSHA256, err = hex.DecodeString(mode); err != nil || len(p.wantSHA256) != sha256.Size {
			return errInvalidArgument.because("x-amz-content-sha256 is neither a SHA-256 in hex nor a known payload mode.")
		}
		p.sha256 = sha256.New()
		p.hashes = append(p.hashes, p.sha256)
		return nil
	}
	p.body, p.size = p.chunks, -1
	// aws-cli leaves the length out for a stream. The last chunk still shows that the content is whole.
	if length := r.header("X-Amz-Decoded-Content-Length"); length != "" {
		if p.size, err = strconv.ParseInt(length, 10, 64); err != nil || p.size < 0 {
			return errNoLength
		}
	}
	return nil
}

func (p *payload) expectChecksum(r *request) error {
	a, want, err := r.claimedChecksum()
	if err != nil {
		return err
	}
	if p.chunks != nil && p.chunks.trailerName != "" {
		name, ok := strings.CutPrefix(p.chunks.trailerName, checksumPrefix)
		if !ok || name == "" || a != noAlgorithm {
			return errBadTrailer
		}
		if a, err = parseAlgorithm(name); err != nil {
			return err
		}
	}
	p.wantChecksum = want
	return p.useAlgorithm(a)
}

// useAlgorithm asks for a checksum, whether or not the client sent one.
func (p *payload) useAlgorithm(a algorithm) error {
	switch {
	case a == noAlgorithm, a == p.algorithm:
	case p.algorithm == noAlgorithm:
		p.algorithm, p.checksum = a, a.newHash()
		p.hashes = append(p.hashes, p.checksum)
	default:
		return errInvalidRequest.because("The upload's checksums are " + a.String() + ", not " + p.algorithm.String() + ".")
	}
	return nil
}

// fill reads the next block, which is short only at the end.
func (p *payload) fill(b *block) ([]byte, error) {
	n := 0
	for n < len(b) {
		got, err := p.body.Read(b[n:])
		n += got
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	switch p.read += int64(n); {
	case p.read > p.limit:
		return nil, errTooLarge
	case p.size >= 0 && (p.read > p.size || n < len(b) && p.read < p.size):
		return nil, errIncompleteBody
	}
	return b[:n], nil
}

// received is what is known of content that kept all its promises.
type received struct {
	digest   vfs.Digest
	checksum checksum
	// whole is the content if it fitted in one block, and so was not streamed.
	whole []byte
}

// receive reads and checks all the content. If that is longer than first, it
// goes to sink in order, and is not to be trusted unless receive succeeds.
func (p *payload) receive(first *block, sink func([]byte) error) (received, error) {
	data, err := p.fill(first)
	if err != nil {
		return received{}, err
	}
	var got received
	if len(data) == blockSize {
		if err := p.stream(first, sink); err != nil {
			return received{}, err
		}
	} else {
		got.whole = data
		for _, h := range p.hashes {
			h.Write(data)
		}
	}
	err = p.verify(&got)
	return got, err
}

// stream gives each hash a goroutine, since MD5 alone is slower than reading
// and storing together.
func (p *payload) stream(first *block, sink func([]byte) error) (err error) {
	type slot struct {
		block  *block
		data   []byte
		hashed sync.WaitGroup
	}
	var (
		ring    [pipelineDepth]slot
		workers sync.WaitGroup
		queues  []chan *slot
	)
	for _, h := range p.hashes {
		queue := make(chan *slot, len(ring))
		queues = append(queues, queue)
		workers.Go(func() {
			for s := range queue {
				h.Write(s.data)
				s.hashed.Done()
			}
		})
	}
	defer func() {
		for _, queue := range queues {
			close(queue)
		}
		workers.Wait()
		for i := 1; i < len(ring) && ring[i].block != nil; i++ {
			p.gateway.blocks.Put(ring[i].block)
		}
	}()

	s := &ring[0]
	s.block, s.data = first, first[:]
	for i := 1; ; i++ {
		s.hashed.Add(len(queues))
		for _, queue := range queues {
			queue <- s
		}
		if err := sink(s.data); err != nil || len(s.data) < blockSize {
			return err
		}
		if s = &ring[i%len(ring)]; s.block == nil {
			s.block = p.gateway.blocks.Get().(*block)
		}
		s.hashed.Wait()
		if s.data, err = p.fill(s.block); err != nil || len(s.data) == 0 {
			return err
		}
	}
}

func (p *payload) verify(got *received) error {
	got.digest.Sum = [md5.Size]byte(p.md5.Sum(nil))
	if p.sha256 != nil && !bytes.Equal(p.sha256.Sum(nil), p.wantSHA256) {
		return errBadSHA256
	}
	if p.wantMD5 != nil && !bytes.Equal(got.digest.Sum[:], p.wantMD5) {
		return errBadDigest.because("The content does not match Content-MD5.")
	}
	if p.checksum == nil {
		return nil
	}
	got.checksum = checksum{algorithm: p.algorithm, sum: string(p.checksum.Sum(nil))}
	if p.chunks != nil && p.chunks.trailer != "" {
		p.wantChecksum = p.chunks.trailer
	}
	if p.wantChecksum != "" && p.wantChecksum != got.checksum.String() {
		return errBadDigest
	}
	return nil
}
