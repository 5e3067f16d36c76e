//go:build !race && !portable

#include "textflag.h"

// The assembler lacks PREFETCHW.
#define PREFETCHW_AX BYTE $0x0F; BYTE $0x0D; BYTE $0x08

// In both, DI is packed and SI strided. BX is the stride, DX three of them, and CX the lines that are left.
// Packed lines are prefetched while more than R8 are left.

#define GATHER_FOUR(at) \
	MOVQ   (SI), X0;        \
	MOVHPS (SI)(BX*1), X0;  \
	MOVQ   (SI)(BX*2), X1;  \
	MOVHPS (SI)(DX*1), X1;  \
	MOVOU  X0, at(DI);      \
	MOVOU  X1, (at+16)(DI); \
	LEAQ   (SI)(BX*4), SI

// func gatherLines(packed, strided unsafe.Pointer, stride, lines, linesAhead int)
TEXT ·gatherLines(SB), NOSPLIT, $0-40
	MOVQ packed+0(FP), DI
	MOVQ strided+8(FP), SI
	MOVQ stride+16(FP), BX
	MOVQ lines+24(FP), CX
	MOVQ linesAhead+32(FP), R8
	LEAQ (BX)(BX*2), DX
	MOVQ DI, AX // the next packed line to prefetch

	// The first lines are asked for together.
	CMPQ    R8, CX
	CMOVQGT CX, R8
	MOVQ    R8, R9
	JMP     started

start:
	PREFETCHW_AX
	ADDQ $64, AX

started:
	DECQ R9
	JGE  start

line:
	CMPQ CX, R8
	JLE  move
	PREFETCHW_AX
	ADDQ $64, AX

move:
	GATHER_FOUR(0)
	GATHER_FOUR(32)
	ADDQ $64, DI
	DECQ CX
	JNZ  line
	RET

#define SCATTER_FOUR(at) \
	MOVOU  at(DI), X0;      \
	MOVOU  (at+16)(DI), X1; \
	MOVQ   X0, (SI);        \
	MOVHPS X0, (SI)(BX*1);  \
	MOVQ   X1, (SI)(BX*2);  \
	MOVHPS X1, (SI)(DX*1);  \
	LEAQ   (SI)(BX*4), SI

// PREFETCHW (AX), (AX)(BX*1), (AX)(BX*2) and (AX)(DX*1)
#define CLAIM_FOUR \
	PREFETCHW_AX;                                   \
	BYTE $0x0F; BYTE $0x0D; BYTE $0x0C; BYTE $0x18; \
	BYTE $0x0F; BYTE $0x0D; BYTE $0x0C; BYTE $0x58; \
	BYTE $0x0F; BYTE $0x0D; BYTE $0x0C; BYTE $0x10; \
	LEAQ (AX)(BX*4), AX

// func scatterLines(packed, strided unsafe.Pointer, stride, lines, linesAhead, wordsAhead int)
TEXT ·scatterLines(SB), NOSPLIT, $0-48
	MOVQ packed+0(FP), DI
	MOVQ strided+8(FP), SI
	MOVQ stride+16(FP), BX
	MOVQ lines+24(FP), CX
	MOVQ linesAhead+32(FP), R8
	MOVQ wordsAhead+40(FP), R11
	LEAQ (BX)(BX*2), DX
	MOVQ DI, R10 // the next packed line to prefetch

	// AX is the next strided word to prefetch, which goes on while more than R11 lines are left.
	// Words that share their lines need none.
	MOVQ    R11, AX
	IMULQ   BX, AX
	ADDQ    SI, AX
	SHRQ    $3, R11
	CMPQ    BX, $64
	CMOVQLT CX, R11

	CMPQ    R8, CX
	CMOVQGT CX, R8
	MOVQ    R8, R9
	JMP     started

start:
	PREFETCHT0 (R10)
	ADDQ       $64, R10

started:
	DECQ R9
	JGE  start

line:
	CMPQ       CX, R8
	JLE        claim
	PREFETCHT0 (R10)
	ADDQ       $64, R10

claim:
	CMPQ CX, R11
	JLE  move
	CLAIM_FOUR
	CLAIM_FOUR

move:
	SCATTER_FOUR(0)
	SCATTER_FOUR(32)
	ADDQ $64, DI
	DECQ CX
	JNZ  line
	RET
