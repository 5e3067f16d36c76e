package backstage

// Pairing lets this module's tests make a transport connect only endpoint to endpoint, as
// some hardware must. The transport embeds it under an unexported name, and so promises nothing.
type Pairing struct{ only bool }

func (p *Pairing) restrict() { p.only = true }

// PairsOnly returns a transport of type T that connects only endpoint to endpoint.
func PairsOnly[T any, P interface {
	*T
	restrict()
}]() (transport T) {
	P(&transport).restrict()
	return transport
}

// IsPairsOnly reports whether p is that of a transport from [PairsOnly].
func IsPairsOnly(p Pairing) bool { return p.only }
