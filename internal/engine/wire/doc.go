// Package wire holds the formats that two workers exchange. Above the transports, only it
// knows what the fields of a [uct.Header] mean. It has no lock, I/O or clock. Numbers are little-endian.
//
//	message      header A   B              C         D       payload
//	Tagged       context    source, tag    type      count   the user's
//	Active       context    source         handler           the user's
//	ReadyToSend  as Tagged or Active                         | serial 8 | size 8 | id 1 | awaits 1 | location 16, if any |
//	ClearToSend  serial     bytes wanted
//	Segment      serial     offset                           a part of the user's
//	Refuse       serial     revoked?
//	Withdraw     serial     revoked?
//	Credit       bytes      for handlers?
//	Flush        token      handled?       context
//	Flushed      token
//	Hello                                                    the worker's address
//	Pairing      step                                        | name length 1 | transport | body |
//	Draining     handlers?
//	Goodbye
//	WakeUp
//	StreamData                                               a part of the stream
//	StreamRead   bytes
//	StreamEnd
//	ReadKey      serial                                      the payload's remote key
//	ReadDone     serial     finished?
//	ClearToWrite serial     bytes, reads?  location, in both
//	Written      serial
//	ArenaKey     arena                                       its segment's key
package wire
