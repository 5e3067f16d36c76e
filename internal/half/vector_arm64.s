//go:build !portable

#include "go_asm.h"
#include "textflag.h"

// Go's assembler has no names for these. They take the numbers of registers, the result's last, and work on four floats.
#define FCVTL(n, d)    WORD $(0x0e217800 | (n)<<5 | (d))
#define FCVTL2(n, d)   WORD $(0x4e217800 | (n)<<5 | (d))
#define FCVTN(n, d)    WORD $(0x0e216800 | (n)<<5 | (d))
#define FCVTN2(n, d)   WORD $(0x4e216800 | (n)<<5 | (d))
#define FADD(m, n, d)  WORD $(0x4e20d400 | (m)<<16 | (n)<<5 | (d))
#define FCMEQ(m, n, d) WORD $(0x4e20e400 | (m)<<16 | (n)<<5 | (d))

// NEXT ends a loop over R3 elements.
#define NEXT SUBS $const_lanes, R3; BNE next; RET

#define BROADCAST(value, v) MOVW $(value), R4; VDUP R4, v.S4

// These load halves as floats, into V0 and V1. The second needs zeros in V31.
#define FLOAT16(base)  VLD1.P 16(base), [V1.H8]; FCVTL(1, 0); FCVTL2(1, 1)
#define BFLOAT16(base) VLD1.P 16(base), [V1.H8]; VZIP1 V1.H8, V31.H8, V0.H8; VZIP2 V1.H8, V31.H8, V1.H8

// func widenFloat16(dst *float32, src *uint16, n int)
TEXT ·widenFloat16(SB), NOSPLIT, $0-24
	MOVD dst+0(FP), R0
	MOVD src+8(FP), R1
	MOVD n+16(FP), R3
next:
	FLOAT16(R1)
	VST1.P [V0.S4, V1.S4], 32(R0)
	NEXT

// func widenBFloat16(dst *float32, src *uint16, n int)
TEXT ·widenBFloat16(SB), NOSPLIT, $0-24
	MOVD dst+0(FP), R0
	MOVD src+8(FP), R1
	MOVD n+16(FP), R3
	BROADCAST(0, V31)
next:
	BFLOAT16(R1)
	VST1.P [V0.S4, V1.S4], 32(R0)
	NEXT

// func narrowFloat16(dst *uint16, src *float32, n int)
TEXT ·narrowFloat16(SB), NOSPLIT, $0-24
	MOVD dst+0(FP), R0
	MOVD src+8(FP), R1
	MOVD n+16(FP), R3
next:
	VLD1.P 32(R1), [V0.S4, V1.S4]
	FCVTN(0, 0)
	FCVTN2(1, 0)
	VST1.P [V0.H8], 16(R0)
	NEXT

// ROUND is toBFloat16 for register v, whose number is n, but leaves the result in the top half of each lane.
// V28 holds 1, V29 just under half a unit, and V30 the quiet bit.
#define ROUND(v, n) \
	VUSHR $16, v.S4, V2.S4; \
	VAND  V28.B16, V2.B16, V2.B16; \
	VADD  V29.S4, V2.S4, V2.S4; \
	VADD  v.S4, V2.S4, V2.S4; \
	FCMEQ(n, n, 3); \
	VORR  V30.B16, v.B16, v.B16; \
	VBIT  V3.B16, V2.B16, v.B16

// func narrowBFloat16(dst *uint16, src *float32, n int)
TEXT ·narrowBFloat16(SB), NOSPLIT, $0-24
	MOVD dst+0(FP), R0
	MOVD src+8(FP), R1
	MOVD n+16(FP), R3
	BROADCAST(1, V28)
	BROADCAST(0x7fff, V29)
	BROADCAST(const_quiet32, V30)
next:
	VLD1.P 32(R1), [V0.S4, V1.S4]
	ROUND(V0, 0)
	ROUND(V1, 1)
	VUZP2  V1.H8, V0.H8, V0.H8
	VST1.P [V0.H8], 16(R0)
	NEXT

// V30 holds the one NaN, which replaces a sum that does not equal itself.
#define SUM(load) \
	load(R1); \
	VMOV   V0.B16, V2.B16; \
	VMOV   V1.B16, V3.B16; \
	load(R2); \
	FADD(2, 0, 0); \
	FADD(3, 1, 1); \
	FCMEQ(0, 0, 2); \
	FCMEQ(1, 1, 3); \
	VBIF   V2.B16, V30.B16, V0.B16; \
	VBIF   V3.B16, V30.B16, V1.B16; \
	VST1.P [V0.S4, V1.S4], 32(R0)

// func addFloat16(dst *float32, a, b *uint16, n int)
TEXT ·addFloat16(SB), NOSPLIT, $0-32
	MOVD dst+0(FP), R0
	MOVD a+8(FP), R1
	MOVD b+16(FP), R2
	MOVD n+24(FP), R3
	BROADCAST(const_nan32, V30)
next:
	SUM(FLOAT16)
	NEXT

// func addBFloat16(dst *float32, a, b *uint16, n int)
TEXT ·addBFloat16(SB), NOSPLIT, $0-32
	MOVD dst+0(FP), R0
	MOVD a+8(FP), R1
	MOVD b+16(FP), R2
	MOVD n+24(FP), R3
	BROADCAST(const_nan32, V30)
	BROADCAST(0, V31)
next:
	SUM(BFLOAT16)
	NEXT
