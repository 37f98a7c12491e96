// Package gitremote fetches from and pushes to a git server, over HTTP or ssh.
//
// The messages are go-git's. Its transports are not used, because they hold a
// whole push in memory and cannot time out an ssh handshake.
package gitremote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/wsfsd/wsfsd/workspace/progress"
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/store"
	"github.com/wsfsd/wsfsd/workspace/store/pack"
)

const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
	// maxAdvertisement is about four million refs.
	maxAdvertisement = 256 << 20
)

// transport starts conversations with a service of the server.
type transport interface {
	start(ctx context.Context, service string) (conversation, error)
	// redact takes secrets out of what the server said.
	redact(text string) string
	close()
}

// conversation is read for the advertisement and then, after send, for the answer.
type conversation interface {
	io.Reader
	send(request io.Reader, size int64) error
	// end hangs up. If reading failed with err, it returns the best explanation.
	end(err error) error
}

// Remote is a repository on a server. It is safe for concurrent use.
type Remote struct {
	URL       URL
	transport transport
}

// Open makes no request.
func Open(location string, access remote.Access) (*Remote, error) {
	u, err := Parse(location)
	if err != nil {
		return nil, err
	}
	r := &Remote{URL: u}
	if u.Scheme != "ssh" {
		r.transport, err = newHTTP(u, access.TokenEnv)
	} else if r.transport = (sshTransport{u}); access.TokenEnv != "" {
		err = errors.New("a token is for https, and ssh uses keys")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", u, err)
	}
	return r, nil
}

// Close drops idle connections.
func (r *Remote) Close() { r.transport.close() }

// redacted is an error whose text holds no secret.
type redacted struct {
	error
	text string
}

func (e redacted) Error() string        { return e.text }
func (e redacted) Is(target error) bool { return errors.Is(e.error, target) }

// converse calls talk with the server's advertisement, again if the server is unavailable.
func (r *Remote) converse(ctx context.Context, service string, talk func(conversation, *packp.AdvRefs) error) error {
	err := remote.Retry(ctx, func() error {
		c, err := r.transport.start(ctx, service)
		if err != nil {
			return err
		}
		refs := packp.NewAdvRefs()
		switch err := refs.Decode(io.LimitReader(c, maxAdvertisement)); {
		case err == nil, errors.Is(err, packp.ErrEmptyAdvRefs):
			return c.end(talk(c, refs))
		default:
			return c.end(garbled(ctx, err))
		}
	})
	if err != nil {
		return redacted{err, r.URL.String() + ": " + r.transport.redact(err.Error())}
	}
	return nil
}

// garbled explains a message that could not be read.
func garbled(ctx context.Context, err error) error {
	if line, ok := errors.AsType[*pktline.ErrorLine](err); ok {
		return fmt.Errorf("%w: %.500s", remote.ErrRefused, line.Text)
	}
	if _, ok := errors.AsType[*packp.ErrUnexpectedData](err); ok {
		return fmt.Errorf("it is not a SHA-1 git repository: %.200s", err.Error())
	}
	return remote.Unavailable(ctx, err)
}

// Refs is what a server has.
type Refs struct {
	// Head is the branch that HEAD names, or "" if the server does not say.
	Head   plumbing.ReferenceName
	Values map[plumbing.ReferenceName]plumbing.Hash
}

// Refs lists the server's refs.
func (r *Remote) Refs(ctx context.Context) (refs Refs, err error) {
	err = r.converse(ctx, uploadPack, func(_ conversation, adv *packp.AdvRefs) error {
		if len(adv.Shallows) > 0 {
			return errors.New("the server's repository is shallow")
		}
		refs.Values = make(map[plumbing.ReferenceName]plumbing.Hash, len(adv.References))
		for name, h := range adv.References {
			refs.Values[plumbing.ReferenceName(name)] = h
		}
		for _, link := range adv.Capabilities.Get(capability.SymRef) {
			if target, ok := strings.CutPrefix(link, "HEAD:"); ok {
				refs.Head = plumbing.ReferenceName(target)
			}
		}
		return nil
	})
	return refs, err
}

// Fetch returns what a ref names now, or zero. It passes receive a pack of all
// that this needs and haves do not, unless that is nothing. The pack is not thin.
// If the transfer breaks off, receive is called again from the start.
func (r *Remote) Fetch(ctx context.Context, name plumbing.ReferenceName, haves []plumbing.Hash, receive func(io.Reader) error) (want plumbing.Hash, err error) {
	err = r.converse(ctx, uploadPack, func(c conversation, adv *packp.AdvRefs) error {
		if want = adv.References[name.String()]; want.IsZero() || slices.Contains(haves, want) {
			return nil
		}
		req := packp.NewUploadPackRequest()
		req.Wants, req.Haves = []plumbing.Hash{want}, haves
		req.Capabilities = common(adv, capability.OFSDelta, capability.Sideband64k, capability.NoProgress)
		var request bytes.Buffer
		err := errors.Join(req.UploadRequest.Encode(&request), req.UploadHaves.Encode(&request, false), pktline.NewEncoder(&request).EncodeString("done\n"))
		if err == nil {
			err = c.send(&request, int64(request.Len()))
		}
		if err != nil {
			return err
		}
		answer := packp.NewUploadPackResponse(req)
		if err := answer.Decode(io.NopCloser(c)); err != nil {
			return garbled(ctx, err)
		}
		meter := progress.Start(ctx, "fetching "+r.URL.String(), progress.Bytes, 0)
		defer meter.Finish()
		return receive(io.TeeReader(networkReader{ctx, demultiplex(req.Capabilities, answer, nil)}, meter))
	})
	return want, err
}

// networkReader tells the network's failures from those of whoever reads.
type networkReader struct {
	ctx context.Context
	r   io.Reader
}

func (n networkReader) Read(p []byte) (int, error) {
	got, err := n.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = remote.Unavailable(n.ctx, err)
	}
	return got, err
}

// common returns those of the capabilities that the server has.
func common(adv *packp.AdvRefs, wanted ...capability.Capability) *capability.List {
	list := capability.NewList()
	for _, c := range wanted {
		if adv.Capabilities.Supports(c) {
			_ = list.Set(c) // fails only for one that takes an argument
		}
	}
	return list
}

func demultiplex(agreed *capability.List, r io.Reader, messages io.Writer) io.Reader {
	if !agreed.Supports(capability.Sideband64k) {
		return r
	}
	d := sideband.NewDemuxer(sideband.Sideband64k, r)
	d.Progress = messages
	return d
}

// firstWords keeps the start of what a server's hooks print.
type firstWords []byte

func (w *firstWords) Write(p []byte) (int, error) {
	*w = append(*w, p[:min(len(p), 2000-len(*w))]...)
	return len(p), nil
}

func (w firstWords) String() string { return strings.Join(strings.Fields(string(w)), " ") }

// Push sends objects and moves a ref, if that is at from. A zero from means absent.
// It fails with store.ErrMoved if it is not, though a try whose reply was lost may
// have moved it before another writer did. After remote.ErrRefused nothing has changed.
func (r *Remote) Push(ctx context.Context, name plumbing.ReferenceName, from, to plumbing.Hash, objects *pack.Builder) error {
	var sent bool
	var rejection error
	talk := func(c conversation, adv *packp.AdvRefs) (err error) {
		switch now := adv.References[name.String()]; {
		case sent && now == to && rejection == nil:
			return nil
		case now != from:
			return store.ErrMoved
		case rejection != nil:
			return nil
		}
		sent = true
		rejection, err = r.push(ctx, c, adv, &packp.Command{Name: name, Old: from, New: to}, objects)
		return err
	}
	// Servers word a lost race as they like, so another look tells it from a refusal.
	// The winner may not have finished yet, so a refusal must come twice.
	for try := 1; ; try++ {
		err := r.converse(ctx, receivePack, talk)
		if err == nil && rejection != nil {
			err = r.converse(ctx, receivePack, talk)
		}
		if err != nil || rejection == nil {
			return err
		}
		if try == 2 {
			return fmt.Errorf("%s: the push to %s was %w: %s", r.URL, name.Short(), remote.ErrRefused, r.transport.redact(rejection.Error()))
		}
		sent, rejection = false, nil
	}
}

func (r *Remote) push(ctx context.Context, c conversation, adv *packp.AdvRefs, command *packp.Command, objects *pack.Builder) (rejection, err error) {
	if !adv.Capabilities.Supports(capability.ReportStatus) {
		return nil, errors.New("the server does not report whether a push succeeded")
	}
	req := packp.NewReferenceUpdateRequest()
	req.Commands, req.Capabilities = []*packp.Command{command}, common(adv, capability.ReportStatus, capability.Sideband64k)
	var head bytes.Buffer
	if err := req.Encode(&head); err != nil {
		return nil, err
	}
	body := objects.Open()
	defer body.Close()
	meter := progress.Start(ctx, "pushing to "+r.URL.String(), progress.Bytes, objects.Size())
	defer meter.Finish()
	if err := c.send(io.MultiReader(&head, io.TeeReader(body, meter)), int64(head.Len())+objects.Size()); err != nil {
		return nil, err
	}
	var said firstWords
	report := packp.NewReportStatus()
	if err := report.Decode(demultiplex(req.Capabilities, c, &said)); err != nil {
		return nil, garbled(ctx, err)
	}
	if err := report.Error(); err != nil {
		return errors.New(strings.TrimSuffix(err.Error()+": "+said.String(), ": ")), nil
	}
	if len(report.CommandStatuses) != 1 {
		return nil, remote.Unavailable(ctx, errors.New("the server did not say what became of the push"))
	}
	return nil, nil
}
