//go:build !portable

#include "textflag.h"

TEXT ·extendedFeatures(SB), NOSPLIT, $0-4
	MOVL $0x80000001, AX
	CPUID
	MOVL DX, ret+0(FP)
	RET

TEXT ·timeStampAux(SB), NOSPLIT, $0-4
	RDTSCP
	MOVL CX, ret+0(FP)
	RET
