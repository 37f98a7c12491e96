package s3gw

import "encoding/xml"

const maxXMLBytes = 8 << 20

// readBody returns a checked body that is not an object.
func (r *request) readBody() ([]byte, error) {
	p, err := r.openPayload(maxXMLBytes)
	if err != nil {
		return nil, err
	}
	first := r.gateway.blocks.Get().(*block)
	defer r.gateway.blocks.Put(first)
	var body []byte
	got, err := p.receive(first, func(data []byte) error {
		body = append(body, data...)
		return nil
	})
	return append(body, got.whole...), err
}

func readXML[T any](r *request) (doc T, err error) {
	body, err := r.readBody()
	if err == nil && xml.Unmarshal(body, &doc) != nil {
		err = errMalformedXML
	}
	return doc, err
}
