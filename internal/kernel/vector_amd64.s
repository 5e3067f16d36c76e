//go:build !portable

#include "go_asm.h"
#include "textflag.h"

// LOOP defines a loop around a body that combines Y0 (from a) and Y1 (from b) into Y0, and may use Y2 and Y3.
// DI, SI and DX point to the ends of dst, a and b, and CX counts up to zero.
#define LOOP(name, body) \
TEXT name<>(SB), NOSPLIT, $0; \
	PCALIGN $32; \
next: \
	VMOVDQU (SI)(CX*1), Y0; \
	VMOVDQU (DX)(CX*1), Y1; \
	body; \
	VMOVDQU Y0, (DI)(CX*1); \
	ADDQ    $const_vectorBytes, CX; \
	JNZ     next; \
	VZEROUPPER; \
	RET

// Constants that the bodies use, in every lane.
#define NAN32 Y12
#define NAN64 Y13
#define SIGN  Y14

#define BROADCAST(value, x, y) MOVQ $(value), BX; VMOVQ BX, x; VPBROADCASTQ x, y

// func avx2(loop int, dst, a, b unsafe.Pointer, bytes int)
TEXT ·avx2(SB), NOSPLIT, $0-40
	MOVQ loop+0(FP), AX
	MOVQ dst+8(FP), DI
	MOVQ a+16(FP), SI
	MOVQ b+24(FP), DX
	MOVQ bytes+32(FP), CX
	ADDQ CX, DI
	ADDQ CX, SI
	ADDQ CX, DX
	NEGQ CX
	BROADCAST(const_nan32<<32|const_nan32, X12, NAN32)
	BROADCAST(const_nan64, X13, NAN64)
	BROADCAST(1<<63, X14, SIGN)
	LEAQ loops<>(SB), BX
	MOVQ (BX)(AX*8), AX
	JMP  AX

#define PLAIN(op) op Y1, Y0, Y0

// There is no product of bytes: multiply the odd and the even ones as words, and interleave the low halves.
#define PROD8 \
	VPSRLW  $8, Y0, Y2; \
	VPSRLW  $8, Y1, Y3; \
	VPMULLW Y3, Y2, Y2; \
	VPSLLW  $8, Y2, Y2; \
	VPMULLW Y1, Y0, Y0; \
	VPSLLW  $8, Y0, Y0; \
	VPSRLW  $8, Y0, Y0; \
	VPOR    Y2, Y0, Y0

// Nor of 64 bits: low·low + (high·low + low·high) << 32.
#define PROD64 \
	VPSRLQ   $32, Y0, Y2; \
	VPSRLQ   $32, Y1, Y3; \
	VPMULUDQ Y1, Y2, Y2; \
	VPMULUDQ Y0, Y3, Y3; \
	VPADDQ   Y3, Y2, Y2; \
	VPSLLQ   $32, Y2, Y2; \
	VPMULUDQ Y1, Y0, Y0; \
	VPADDQ   Y2, Y0, Y0

// PICK takes b where x > y, in 64 bits. With the sign bits flipped, that comparison is unsigned.
#define PICK(x, y)  VPCMPGTQ y, x, Y2; VBLENDVPD Y2, Y1, Y0, Y0
#define UPICK(x, y) VPXOR SIGN, x, Y2; VPXOR SIGN, y, Y3; PICK(Y2, Y3)

// Floats put the one NaN where Y2 marks an unordered comparison.
#define UNORDERED $3
#define ARITH32(op) PLAIN(op); VCMPPS UNORDERED, Y0, Y0, Y2; VBLENDVPS Y2, NAN32, Y0, Y0
#define ARITH64(op) PLAIN(op); VCMPPD UNORDERED, Y0, Y0, Y2; VBLENDVPD Y2, NAN64, Y0, Y0

// Of two zeros, the processor's minimum and maximum return the second. Ask both ways round, and merge the signs.
#define BOTHWAYS(op, merge) op Y0, Y1, Y3; op Y1, Y0, Y0; merge Y3, Y0, Y0
#define ORDER32(op, merge)  VCMPPS UNORDERED, Y1, Y0, Y2; BOTHWAYS(op, merge); VBLENDVPS Y2, NAN32, Y0, Y0
#define ORDER64(op, merge)  VCMPPD UNORDERED, Y1, Y0, Y2; BOTHWAYS(op, merge); VBLENDVPD Y2, NAN64, Y0, Y0

LOOP(sum8, PLAIN(VPADDB))
LOOP(sum16, PLAIN(VPADDW))
LOOP(sum32, PLAIN(VPADDD))
LOOP(sum64, PLAIN(VPADDQ))
LOOP(sumF32, ARITH32(VADDPS))
LOOP(sumF64, ARITH64(VADDPD))

LOOP(prod8, PROD8)
LOOP(prod16, PLAIN(VPMULLW))
LOOP(prod32, PLAIN(VPMULLD))
LOOP(prod64, PROD64)
LOOP(prodF32, ARITH32(VMULPS))
LOOP(prodF64, ARITH64(VMULPD))

LOOP(minI8, PLAIN(VPMINSB))
LOOP(minI16, PLAIN(VPMINSW))
LOOP(minI32, PLAIN(VPMINSD))
LOOP(minI64, PICK(Y0, Y1))
LOOP(minU8, PLAIN(VPMINUB))
LOOP(minU16, PLAIN(VPMINUW))
LOOP(minU32, PLAIN(VPMINUD))
LOOP(minU64, UPICK(Y0, Y1))
LOOP(minF32, ORDER32(VMINPS, VORPS))
LOOP(minF64, ORDER64(VMINPD, VORPD))

LOOP(maxI8, PLAIN(VPMAXSB))
LOOP(maxI16, PLAIN(VPMAXSW))
LOOP(maxI32, PLAIN(VPMAXSD))
LOOP(maxI64, PICK(Y1, Y0))
LOOP(maxU8, PLAIN(VPMAXUB))
LOOP(maxU16, PLAIN(VPMAXUW))
LOOP(maxU32, PLAIN(VPMAXUD))
LOOP(maxU64, UPICK(Y1, Y0))
LOOP(maxF32, ORDER32(VMAXPS, VANDPS))
LOOP(maxF64, ORDER64(VMAXPD, VANDPD))

LOOP(and, PLAIN(VPAND))
LOOP(or, PLAIN(VPOR))
LOOP(xor, PLAIN(VPXOR))

#define CELL(op, column, name) DATA loops<>+((op*const_columns+column)*8)(SB)/8, $name<>(SB)
#define ROW(op, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64) \
	CELL(op, 0, i8); CELL(op, 1, i16); CELL(op, 2, i32); CELL(op, 3, i64); \
	CELL(op, 4, u8); CELL(op, 5, u16); CELL(op, 6, u32); CELL(op, 7, u64); \
	CELL(op, 8, f32); CELL(op, 9, f64)

ROW(const_opSum, sum8, sum16, sum32, sum64, sum8, sum16, sum32, sum64, sumF32, sumF64)
ROW(const_opProd, prod8, prod16, prod32, prod64, prod8, prod16, prod32, prod64, prodF32, prodF64)
ROW(const_opMin, minI8, minI16, minI32, minI64, minU8, minU16, minU32, minU64, minF32, minF64)
ROW(const_opMax, maxI8, maxI16, maxI32, maxI64, maxU8, maxU16, maxU32, maxU64, maxF32, maxF64)

// The bitwise operations see only bytes.
CELL(const_opAnd, 4, and)
CELL(const_opOr, 4, or)
CELL(const_opXor, 4, xor)
GLOBL loops<>(SB), RODATA, $((const_opXor+1)*const_columns*8)
