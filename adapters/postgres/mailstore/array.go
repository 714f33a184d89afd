package mailstore

import "encoding/binary"

// The hot statements send their columns as arrays in PostgreSQL's binary form, which neither
// side has to quote or parse. lib/pq passes a []byte on as it is, but writes arrays only as text.

const (
	boolOID = 16
	int8OID = 20
	int4OID = 23
	textOID = 25
)

func arrayHeader(oid uint32, n, size int) []byte {
	array := make([]byte, 0, 20+size)
	// Dimensions, has nulls, element type, length, lower bound.
	for _, field := range []uint32{1, 0, oid, uint32(n), 1} {
		array = binary.BigEndian.AppendUint32(array, field)
	}
	return array
}

func textArray[T any](rows []T, column func(*T) string) []byte {
	size := 0
	for i := range rows {
		size += 4 + len(column(&rows[i]))
	}
	array := arrayHeader(textOID, len(rows), size)
	for i := range rows {
		text := column(&rows[i])
		array = append(binary.BigEndian.AppendUint32(array, uint32(len(text))), text...)
	}
	return array
}

func int8Array[T any](rows []T, column func(*T) int64) []byte {
	array := arrayHeader(int8OID, len(rows), 12*len(rows))
	for i := range rows {
		array = binary.BigEndian.AppendUint64(append(array, 0, 0, 0, 8), uint64(column(&rows[i])))
	}
	return array
}

func int4Array[T any](rows []T, column func(*T) int) []byte {
	array := arrayHeader(int4OID, len(rows), 8*len(rows))
	for i := range rows {
		array = binary.BigEndian.AppendUint32(append(array, 0, 0, 0, 4), uint32(column(&rows[i])))
	}
	return array
}

func boolArray[T any](rows []T, column func(*T) bool) []byte {
	array := arrayHeader(boolOID, len(rows), 5*len(rows))
	for i := range rows {
		array = append(array, 0, 0, 0, 1, 0)
		if column(&rows[i]) {
			array[len(array)-1] = 1
		}
	}
	return array
}

func itself[T any](value *T) T { return *value }

func idArray(ids []int64) []byte { return int8Array(ids, itself) }
