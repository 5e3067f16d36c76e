//go:build !portable

#include "textflag.h"

TEXT ·compareAndSwapPairs(SB), NOSPLIT, $0-40
	MOVQ shared+0(FP), DI
	MOVQ old+8(FP), SI
	MOVQ values+16(FP), R8
	MOVQ size+24(FP), R9
	XORL R10, R10

pair:
	MOVQ (SI)(R10*1), AX
	MOVQ 8(SI)(R10*1), DX
	MOVQ (R8)(R10*1), BX
	MOVQ 8(R8)(R10*1), CX
	CMPQ AX, BX
	JNE  swap
	CMPQ DX, CX
	JEQ  next

swap:
	LOCK
	CMPXCHG16B (DI)(R10*1)
	JNE        stop

next:
	ADDQ $16, R10
	CMPQ R10, R9
	JLT  pair

stop:
	MOVQ R10, done+32(FP)
	RET

TEXT ·compareAndSwapShort(SB), NOSPLIT, $0-33
	MOVQ p+0(FP), DI
	MOVQ old+16(FP), AX
	MOVQ value+24(FP), CX
	CMPQ size+8(FP), $1
	JEQ  one
	LOCK
	CMPXCHGW CX, (DI)
	SETEQ    ret+32(FP)
	RET

one:
	LOCK
	CMPXCHGB CX, (DI)
	SETEQ    ret+32(FP)
	RET
