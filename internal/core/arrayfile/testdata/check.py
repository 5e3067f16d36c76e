"""Checks with NumPy what numpy_test.go has saved in the directory that is given."""
import os
import sys

import numpy as np

os.chdir(sys.argv[1])
count = np.arange(24).reshape(2, 3, 4)


def check(got, want):
    assert got.dtype == want.dtype and np.array_equal(got, want), (got, want)


for name in "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128".split():
    check(np.load(name + ".npy"), count.astype(name))
    check(np.load(name + ".npy", mmap_mode="r"), count.astype(name))

records = np.load("records.npy").view(np.dtype([("id", "i2"), ("at", "f8", (2,)), ("ok", "?"), ("name", "S3")], align=True))
check(records["id"], count.astype("i2"))
check(records["at"][..., 1], count.astype("f8"))
assert np.load("nothing.npy").shape == count.shape
check(np.load("empty.npy"), np.zeros((2, 0)))
check(np.load("scalar.npy"), np.array(7.0))
