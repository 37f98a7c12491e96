package s3gw

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"hash"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/minio/crc64nvme"
)

// algorithm is a kind of checksum. The numbers are stored.
type algorithm uint8

const (
	noAlgorithm algorithm = iota
	algorithmCRC32
	algorithmCRC32C
	algorithmCRC64NVME
	algorithmSHA1
	algorithmSHA256
	algorithmCount
)

const checksumPrefix = "x-amz-checksum-"

func (a algorithm) String() string {
	return [...]string{"", "CRC32", "CRC32C", "CRC64NVME", "SHA1", "SHA256"}[a]
}

func (a algorithm) header() string { return checksumPrefix + strings.ToLower(a.String()) }

func (a algorithm) size() int { return [...]int{0, 4, 4, 8, sha1.Size, sha256.Size}[a] }

// polynomial returns a CRC's reversed polynomial, or 0.
func (a algorithm) polynomial() uint64 {
	return [algorithmCount]uint64{0, crc32.IEEE, crc32.Castagnoli, crc64nvme.NVME}[a]
}

func (a algorithm) newHash() hash.Hash {
	switch a {
	case algorithmCRC32, algorithmCRC32C:
		return crc32.New(crc32.MakeTable(uint32(a.polynomial())))
	case algorithmCRC64NVME:
		return crc64nvme.New()
	case algorithmSHA1:
		return sha1.New()
	}
	return sha256.New()
}

// parseAlgorithm takes a name in any case, or "" for none.
func parseAlgorithm(name string) (algorithm, error) {
	for a := range algorithmCount {
		if strings.EqualFold(name, a.String()) {
			return a, nil
		}
	}
	return noAlgorithm, errNotImplemented.because("The checksums are CRC32, CRC32C, CRC64NVME, SHA1 and SHA256.")
}

// checksum is the checksum of an object or a part. The zero value is none.
type checksum struct {
	algorithm algorithm
	sum       string // raw bytes
	parts     int    // unless 0, sum covers the checksums of that many parts, not the content
}

func (c checksum) String() string {
	text := base64.StdEncoding.EncodeToString([]byte(c.sum))
	if c.parts > 0 {
		text += "-" + strconv.Itoa(c.parts)
	}
	return text
}

const (
	typeComposite  = "COMPOSITE"
	typeFullObject = "FULL_OBJECT"
)

func checksumType(composite bool) string {
	if composite {
		return typeComposite
	}
	return typeFullObject
}

// claimedChecksum returns the request's one x-amz-checksum-ALGORITHM header.
func (r *request) claimedChecksum() (found algorithm, value string, err error) {
	for name := range r.Header {
		rest, ok := strings.CutPrefix(name, "X-Amz-Checksum-")
		if !ok || rest == "Algorithm" || rest == "Mode" || rest == "Type" {
			continue
		}
		if found != noAlgorithm {
			return noAlgorithm, "", errInvalidRequest.because("Expecting a single x-amz-checksum- header.")
		}
		if found, err = parseAlgorithm(rest); err != nil {
			return noAlgorithm, "", err
		}
		value = r.header(name)
	}
	return found, value, nil
}

// setChecksum puts an object's checksum, if it has one, in the response's headers.
func (r *request) setChecksum(c checksum) {
	if c.algorithm != noAlgorithm {
		r.set(c.algorithm.header(), c.String())
		r.set("x-amz-checksum-type", checksumType(c.parts > 0))
	}
}

// concatCRC returns the CRC of two runs of bytes, from the CRC of each and the
// length of the second. Appending n bytes multiplies the first CRC by x^8n.
func (a algorithm) concatCRC(first, second string, length uint64) string {
	one := uint64(1) << (8*a.size() - 1)
	multiply := func(p, q uint64) (product uint64) {
		for bit := one; bit != 0; bit >>= 1 {
			if p&bit != 0 {
				product ^= q
			}
			q = q>>1 ^ (q&1)*a.polynomial()
		}
		return product
	}
	number := func(sum string) uint64 {
		var b [8]byte
		copy(b[8-len(sum):], sum)
		return binary.BigEndian.Uint64(b[:])
	}
	crc := number(first)
	for power := one >> 8; length > 0; length >>= 1 {
		if length&1 != 0 {
			crc = multiply(crc, power)
		}
		power = multiply(power, power)
	}
	return string(binary.BigEndian.AppendUint64(nil, crc^number(second))[8-a.size():])
}
