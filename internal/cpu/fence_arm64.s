//go:build !portable

#include "textflag.h"

TEXT ·AcquireFence(SB), NOSPLIT, $0-0
	DMB $0x9 // ISHLD
	RET

TEXT ·FullFence(SB), NOSPLIT, $0-0
	DMB $0xb // ISH
	RET
