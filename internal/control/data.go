package control

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
)

// EncodeGob returns the data of a message that holds a value of any shape. Unlike JSON,
// gob keeps strings that are not UTF-8.
func EncodeGob[T any](value T) []byte {
	var b bytes.Buffer
	if err := gob.NewEncoder(&b).Encode(value); err != nil {
		panic(err) // only a field of a type that gob lacks can cause this
	}
	return b.Bytes()
}

// DecodeGob reverses [EncodeGob].
func DecodeGob[T any](data []byte) (value T, err error) {
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&value)
	return value, err
}

// EncodeFixed returns the data of a message that holds a struct of fixed size:
// its fields in order, little-endian, with no padding.
func EncodeFixed[T any](value T) []byte {
	data, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		panic(err) // only a field whose size is not fixed can cause this
	}
	return data
}

// DecodeFixed takes only what [EncodeFixed] could have made, and gives zero for the rest.
func DecodeFixed[T any](data []byte) (value T, ok bool) {
	if _, err := binary.Decode(data, binary.LittleEndian, &value); err != nil || !bytes.Equal(data, EncodeFixed(value)) {
		return *new(T), false
	}
	return value, true
}
