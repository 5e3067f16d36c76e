//go:build !portable

#include "go_asm.h"
#include "textflag.h"

// LOOP runs a body for each vector of CX elements. AX is the index of its first.
#define LOOP(body) \
	XORL AX, AX; \
	PCALIGN $32; \
next: \
	body; \
	ADDQ $const_lanes, AX; \
	CMPQ AX, CX; \
	JB   next; \
	VZEROUPPER; \
	RET

#define BROADCAST(value, x, y) MOVL $(value), BX; VMOVD BX, x; VPBROADCASTD x, y

#define UNORDERED    $3
#define NEAREST_EVEN $0

// These load halves as floats.
#define FLOAT16(base, y)  VCVTPH2PS (base)(AX*2), y
#define BFLOAT16(base, y) VPMOVZXWD (base)(AX*2), y; VPSLLD $16, y, y

#define WIDEN(load) load(SI, Y0); VMOVUPS Y0, (DI)(AX*4)

// func widenFloat16(dst *float32, src *uint16, n int)
TEXT ·widenFloat16(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX
	LOOP(WIDEN(FLOAT16))

// func widenBFloat16(dst *float32, src *uint16, n int)
TEXT ·widenBFloat16(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX
	LOOP(WIDEN(BFLOAT16))

#define NARROW_FLOAT16 \
	VMOVUPS   (SI)(AX*4), Y0; \
	VCVTPS2PH NEAREST_EVEN, Y0, X0; \
	VMOVDQU   X0, (DI)(AX*2)

// func narrowFloat16(dst *uint16, src *float32, n int)
TEXT ·narrowFloat16(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX
	LOOP(NARROW_FLOAT16)

// This is toBFloat16: Y1 is the rounded number, and Y0 the quiet NaN. Y12 holds 1, Y13 just under half a unit, and Y14 the quiet bit.
#define NARROW_BFLOAT16 \
	VMOVUPS      (SI)(AX*4), Y0; \
	VPSRLD       $16, Y0, Y1; \
	VPAND        Y12, Y1, Y1; \
	VPADDD       Y13, Y1, Y1; \
	VPADDD       Y0, Y1, Y1; \
	VCMPPS       UNORDERED, Y0, Y0, Y2; \
	VPOR         Y14, Y0, Y0; \
	VBLENDVPS    Y2, Y0, Y1, Y0; \
	VPSRLD       $16, Y0, Y0; \
	VEXTRACTI128 $1, Y0, X1; \
	VPACKUSDW    X1, X0, X0; \
	VMOVDQU      X0, (DI)(AX*2)

// func narrowBFloat16(dst *uint16, src *float32, n int)
TEXT ·narrowBFloat16(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX
	BROADCAST(1, X12, Y12)
	BROADCAST(0x7fff, X13, Y13)
	BROADCAST(const_quiet32, X14, Y14)
	LOOP(NARROW_BFLOAT16)

// Y14 holds the one NaN.
#define ADD(load) \
	load(SI, Y0); \
	load(DX, Y1); \
	VADDPS    Y1, Y0, Y0; \
	VCMPPS    UNORDERED, Y0, Y0, Y2; \
	VBLENDVPS Y2, Y14, Y0, Y0; \
	VMOVUPS   Y0, (DI)(AX*4)

// func addFloat16(dst *float32, a, b *uint16, n int)
TEXT ·addFloat16(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ n+24(FP), CX
	BROADCAST(const_nan32, X14, Y14)
	LOOP(ADD(FLOAT16))

// func addBFloat16(dst *float32, a, b *uint16, n int)
TEXT ·addBFloat16(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), DX
	MOVQ n+24(FP), CX
	BROADCAST(const_nan32, X14, Y14)
	LOOP(ADD(BFLOAT16))
