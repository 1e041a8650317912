package whatsapptest

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	numbers "encoding/binary"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/binary"
	"go.mau.fi/whatsmeow/proto/waAdv"
	"go.mau.fi/whatsmeow/store/sqlstore"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/util/gcmutil"
	"go.mau.fi/whatsmeow/util/keys"
	"golang.org/x/crypto/curve25519"
	_ "modernc.org/sqlite" // the key store's driver
)

const pairingRef = "made-up-reference"

// Link writes a key store into dir, as if `hermes whatsapp` had run there. The device replaces any other.
func (s *Server) Link(dir string) {
	check(os.MkdirAll(dir, 0o700))
	source := url.URL{Scheme: "file", Path: filepath.Join(dir, "keys.db"), RawQuery: "_pragma=foreign_keys(1)&_pragma=synchronous(0)"}
	container := must(sqlstore.New(background, "sqlite", source.String(), nil))
	defer container.Close()

	d := container.NewDevice()
	d.ID, d.LID = new(onDevice(Phone(Self), Device)), onDevice(LID(Self), Device)
	d.Account = &waAdv.ADVSignedDeviceIdentity{
		Details: random(8), AccountSignatureKey: random(32), AccountSignature: random(64), DeviceSignature: random(64),
	}
	check(d.Save(background))
	check(d.LIDs.PutLIDMapping(background, LID(Self), Phone(Self)))
	linked := &device{noiseKey: *d.NoiseKey.Pub, registration: d.RegistrationID, identity: *d.IdentityKey.Pub, signed: d.SignedPreKey}
	for _, key := range must(d.PreKeys.GetOrGenPreKeys(background, 10)) {
		linked.stock(key)
	}
	check(d.PreKeys.MarkPreKeysAsUploaded(background, linked.newestKey))
	s.locked(func() { s.register(linked) })
}

func (s *Server) register(d *device) {
	s.device, s.queue, s.latest = d, nil, nil
	for _, p := range s.phones {
		p.memory.session, p.sharedKey = nil, false
	}
}

// A pairing is a device that waits for the account's phone.
type pairing struct {
	client *client
	device *device
	// For a typed code: the device's wrapped key, and the secret that the code let the phone agree with it.
	wrappedKey, secret []byte
	retired            string // the secret of the first QR code that was scanned
}

func (s *Server) offerPairing(c *client) {
	data := c.hello.GetDevicePairingData()
	d := &device{
		noiseKey: c.noiseKey, registration: numbers.BigEndian.Uint32(data.GetERegid()),
		identity: [32]byte(data.GetEIdent()), signed: preKey(data.GetESkeyID(), data.GetESkeyVal()),
	}
	d.signed.Signature = (*[64]byte)(data.GetESkeySig())
	s.pairing = &pairing{client: c, device: d}
	c.send(s.request(element("pair-device", nil, slices.Repeat([]binary.Node{leaf("ref", []byte(pairingRef))}, 6)...)))
}

func (s *Server) request(child binary.Node) binary.Node {
	return element("iq", binary.Attrs{"id": s.nextID(), "from": types.ServerJID, "type": "set", "t": s.now()}, child)
}

// Scan gives the account's phone the content of a QR code. WhatsApp answers the first scan by
// asking for a code with a new secret.
func (s *Server) Scan(content string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, content, _ = strings.Cut(content, "#")
	fields := strings.Split(content, ",") // reference, Noise key, identity, secret, kind of client
	if s.pairing == nil || len(fields) != 5 || fields[0] != pairingRef ||
		fields[2] != base64.StdEncoding.EncodeToString(s.pairing.device.identity[:]) {
		return errors.New("no device waits with that QR code")
	}
	switch s.pairing.retired {
	case "":
		s.pairing.retired = fields[3]
		s.pairing.client.send(element("notification", binary.Attrs{"id": s.nextID(), "from": types.ServerJID, "type": "companion_reg_refresh", "t": s.now()},
			element("companion_reg_refresh", nil)))
		return nil
	case fields[3]:
		return errors.New("the secret in that QR code is retired")
	}
	secret, err := base64.StdEncoding.DecodeString(fields[3])
	if err == nil {
		s.vouch(secret)
	}
	return err
}

// EnterCode types a linking code on the account's phone. A wrong one has no effect.
func (s *Server) EnterCode(code string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.pairing
	if p == nil || p.wrappedKey == nil {
		return errors.New("no device has asked for a code for this account")
	}
	// A wrapped key is a salt, an IV and the key under the code. Wrapping it again unwraps it.
	wrap := func(wrapped []byte) []byte {
		key := must(pbkdf2.Key(sha256.New, strings.ReplaceAll(code, "-", ""), wrapped[:32], 1<<17, 32))
		wrapped = slices.Clone(wrapped)
		cipher.NewCTR(must(aes.NewCipher(key)), wrapped[32:48]).XORKeyStream(wrapped[48:], wrapped[48:])
		return wrapped
	}
	ours := keys.NewKeyPair()
	p.secret = must(curve25519.X25519(ours.Priv[:], wrap(p.wrappedKey)[48:]))
	p.client.send(element("notification", binary.Attrs{"id": s.nextID(), "from": types.ServerJID, "type": "link_code_companion_reg", "t": s.now()},
		element("link_code_companion_reg", nil,
			leaf("link_code_pairing_ref", []byte(pairingRef)),
			leaf("link_code_pairing_wrapped_primary_ephemeral_pub", wrap(append(random(48), ours.Pub[:]...))),
			leaf("primary_identity_pub", s.phone(Self, 0).IdentityKey.Pub[:]))))
	return nil
}

// codeStep takes one of the device's two requests in linking by a typed code.
func (s *Server) codeStep(step binary.Node) {
	p := s.pairing
	if p == nil || step.Attrs["jid"] != Phone(Self) {
		return
	}
	if step.Attrs["stage"] == "companion_hello" {
		p.wrappedKey = bytesOf(&step, "link_code_pairing_wrapped_companion_ephemeral_pub")
		return
	}
	wrapped := bytesOf(&step, "link_code_pairing_wrapped_key_bundle") // salt, nonce, sealed bundle
	key := must(hkdf.Key(sha256.New, p.secret, wrapped[:32], "link_code_pairing_key_bundle_encryption_key", 32))
	bundle, err := gcmutil.Decrypt(key, wrapped[32:44], wrapped[44:], nil) // two identities, and a random part
	if err != nil || !bytes.HasPrefix(bundle, p.device.identity[:]) {
		return
	}
	identities := must(curve25519.X25519(s.phone(Self, 0).IdentityKey.Priv[:], p.device.identity[:]))
	s.vouch(must(hkdf.Key(sha256.New, slices.Concat(p.secret, identities, bundle[64:]), nil, "adv_secret", 32)))
}

// vouch has the phone sign the waiting device's identity, and prove that it knows the secret.
func (s *Server) vouch(secret []byte) {
	account, details := s.phone(Self, 0).IdentityKey, encode(&waAdv.ADVDeviceIdentity{KeyIndex: new(uint32(1))})
	signed := encode(&waAdv.ADVSignedDeviceIdentity{
		Details: details, AccountSignatureKey: account.Pub[:],
		AccountSignature: sign(account, slices.Concat(whatsmeow.AdvAccountSignaturePrefix, details, s.pairing.device.identity[:])),
	})
	mac := hmac.New(sha256.New, secret)
	mac.Write(signed)
	s.pairing.client.send(s.request(element("pair-success", nil,
		leaf("device-identity", encode(&waAdv.ADVSignedDeviceIdentityHMAC{Details: signed, HMAC: mac.Sum(nil)})),
		element("device", binary.Attrs{"jid": onDevice(Phone(Self), Device), "lid": onDevice(LID(Self), Device)}),
		element("platform", binary.Attrs{"name": "android"}))))
}

// finishPairing registers a device that has countersigned. The phone then offers it the history.
func (s *Server) finishPairing(c *client, answer *binary.Node) {
	if _, signed := answer.GetOptionalChildByTag("pair-device-sign"); !signed || s.pairing == nil {
		return
	}
	s.register(s.pairing.device)
	s.pairing = nil
	c.send(element("stream:error", binary.Attrs{"code": "515"}))
	s.send(s.firstHistory())
}
