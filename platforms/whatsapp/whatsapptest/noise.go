package whatsapptest

import (
	"bytes"
	"context"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	numbers "encoding/binary"
	"errors"
	"time"

	"github.com/coder/websocket"
	"go.mau.fi/libsignal/ecc"
	signallog "go.mau.fi/libsignal/logger"
	"go.mau.fi/whatsmeow/binary"
	"go.mau.fi/whatsmeow/proto/waCert"
	"go.mau.fi/whatsmeow/proto/waWa6"
	"go.mau.fi/whatsmeow/socket"
	"go.mau.fi/whatsmeow/util/gcmutil"
	"go.mau.fi/whatsmeow/util/keys"
	"golang.org/x/crypto/curve25519"
	"google.golang.org/protobuf/proto"
)

// libsignal makes its logger at the first use, and servers side by side would race to be that.
func init() { signallog.Configure("all") }

const (
	handshakeTimeout = 10 * time.Second
	maxUnsent        = 8192 // frames for a client that does not read
)

var errBadFrame = errors.New("malformed frame")

// A responder is the server's side of a Noise XX handshake.
type responder struct {
	static *keys.KeyPair
	chain  []byte
}

func newResponder(root *keys.KeyPair) responder {
	static, intermediate := keys.NewKeyPair(), keys.NewKeyPair()
	certify := func(subject, issuer *keys.KeyPair, serial uint32) *waCert.CertChain_NoiseCertificate {
		details := encode(&waCert.CertChain_NoiseCertificate_Details{
			Serial: &serial, IssuerSerial: new(serial - 1), Key: subject.Pub[:],
			NotBefore: new(uint64(1)), NotAfter: new(uint64(time.Now().AddDate(1, 0, 0).Unix())),
		})
		return &waCert.CertChain_NoiseCertificate{Details: details, Signature: sign(issuer, details)}
	}
	return responder{static, encode(&waCert.CertChain{
		Intermediate: certify(intermediate, root, 1),
		Leaf:         certify(static, intermediate, 2),
	})}
}

func encode(m proto.Message) []byte { return must(proto.Marshal(m)) }

func sign(key *keys.KeyPair, data []byte) []byte {
	signature := ecc.CalculateSignature(ecc.NewDjbECPrivateKey(*key.Priv), data)
	return signature[:]
}

// A handshake follows the chaining key beside whatsmeow's, which keeps its own to itself.
type handshake struct {
	*socket.NoiseHandshake
	chain []byte
}

func (h *handshake) mix(ours *keys.KeyPair, theirs []byte) error {
	secret, err := curve25519.X25519(ours.Priv[:], theirs)
	if err != nil {
		return err
	}
	h.chain, _ = h.split(secret)
	return h.MixIntoKey(secret)
}

func (h *handshake) split(secret []byte) (first, second []byte) {
	both := must(hkdf.Key(sha256.New, secret, h.chain, "", 64))
	return both[:32], both[32:]
}

func (r responder) accept(ctx context.Context, ws *websocket.Conn) (*client, error) {
	ws.SetReadLimit(socket.FrameMaxSize)
	step, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	read := func(header []byte) (*waWa6.HandshakeMessage, error) {
		var m waWa6.HandshakeMessage
		frame, err := readFrame(step, ws, header)
		return &m, errors.Join(err, proto.Unmarshal(frame, &m))
	}
	first, err := read(socket.WAConnHeader)
	if err != nil {
		return nil, err
	}
	theirs, ours := first.GetClientHello().GetEphemeral(), keys.NewKeyPair()
	h := handshake{socket.NewNoiseHandshake(), []byte(socket.NoiseStartPattern)}
	h.Start(socket.NoiseStartPattern, socket.WAConnHeader)
	h.Authenticate(theirs)
	h.Authenticate(ours.Pub[:])
	if err := h.mix(ours, theirs); err != nil {
		return nil, err
	}
	answer := &waWa6.HandshakeMessage_ServerHello{Ephemeral: ours.Pub[:], Static: h.Encrypt(r.static.Pub[:])}
	check(h.mix(r.static, theirs))
	answer.Payload = h.Encrypt(r.chain)
	if err := writeFrame(step, ws, encode(&waWa6.HandshakeMessage{ServerHello: answer})); err != nil {
		return nil, err
	}

	last, err := read(nil)
	if err != nil {
		return nil, err
	}
	static, err := h.Decrypt(last.GetClientFinish().GetStatic())
	if err := errors.Join(err, h.mix(ours, static)); err != nil {
		return nil, err
	}
	c := &client{ws: ws, noiseKey: [32]byte(static), hello: &waWa6.ClientPayload{}, unsent: make(chan []byte, maxUnsent)}
	hello, err := h.Decrypt(last.GetClientFinish().GetPayload())
	if err := errors.Join(err, proto.Unmarshal(hello, c.hello)); err != nil {
		return nil, err
	}
	in, out := h.split(nil)
	c.in.AEAD, c.out.AEAD = must(gcmutil.Prepare(in)), must(gcmutil.Prepare(out))
	c.ctx, c.cut = context.WithCancel(ctx)
	go c.write()
	return c, nil
}

// whatsmeow puts each frame in a websocket message of its own.
func readFrame(ctx context.Context, ws *websocket.Conn, header []byte) ([]byte, error) {
	_, data, err := ws.Read(ctx)
	if err != nil {
		return nil, err
	}
	data, ok := bytes.CutPrefix(data, header)
	if !ok || len(data) < socket.FrameLengthSize {
		return nil, errBadFrame
	}
	return data[socket.FrameLengthSize:], nil
}

func writeFrame(ctx context.Context, ws *websocket.Conn, frame []byte) error {
	length := numbers.BigEndian.AppendUint32(nil, uint32(len(frame)))[1:]
	return ws.Write(ctx, websocket.MessageBinary, append(length, frame...))
}

// A client is one encrypted connection.
type client struct {
	ws       *websocket.Conn
	ctx      context.Context
	cut      context.CancelFunc
	noiseKey [32]byte
	hello    *waWa6.ClientPayload
	in, out  direction
	unsent   chan []byte
}

type direction struct {
	cipher.AEAD
	frames uint64
}

func (d *direction) nonce() []byte {
	d.frames++
	return numbers.BigEndian.AppendUint64(make([]byte, 4), d.frames-1)
}

func (c *client) receive() (*binary.Node, error) {
	frame, err := readFrame(c.ctx, c.ws, nil)
	if err == nil {
		frame, err = c.in.Open(nil, c.in.nonce(), frame, nil)
	}
	if err == nil {
		frame, err = binary.Unpack(frame)
	}
	if err != nil {
		return nil, err
	}
	return binary.Unmarshal(frame)
}

// send never waits for the client.
func (c *client) send(node binary.Node) {
	select {
	case c.unsent <- must(binary.Marshal(node)):
	default:
		c.cut()
	}
}

func (c *client) write() {
	defer c.cut()
	for {
		select {
		case frame := <-c.unsent:
			if writeFrame(c.ctx, c.ws, c.out.Seal(nil, c.out.nonce(), frame, nil)) != nil {
				return
			}
		case <-c.ctx.Done():
			return
		}
	}
}
