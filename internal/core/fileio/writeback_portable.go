//go:build !linux || portable

package fileio

import "os"

func startWriteback(*os.File, int64, int) {}
