"""Saves the samples with NumPy, in the directory that is given. Those beside this file are from NumPy 1.24.

Each holds 0, 1, 2 and so on in row-major order, in the shape (2, 3, 4), unless its name says otherwise.
"""
import gzip
import os
import pickle
import sys

import numpy as np

os.chdir(sys.argv[1])
count = np.arange(24).reshape(2, 3, 4)

for name, order in ("little", "<"), ("big", ">"):
    np.save(f"{name}-f8.npy", count.astype(order + "f8"))
    np.save(f"{name}-c8.npy", (count - 0.5j).astype(order + "c8"))
    fields = [("id", order + "i2"), ("at", order + "f8", (2,)), ("tag", [("ok", "?"), ("名", "S3")])]
    records = np.zeros(count.shape, np.dtype(fields, align=True))
    records["id"], records["at"][..., 1], records["tag"]["ok"], records["tag"]["名"] = count, count, count % 2, b"abc"
    with open(f"{name}-records.npy", "wb") as f:
        np.lib.format.write_array(f, records, (3, 0))

np.save("big-f2.npy", count.astype(">f2"))
np.save("big-i4-fortran.npy", np.asfortranarray(count.astype(">i4")))
np.save("bools.npy", count.astype("u1").view("?"))
np.save("scalar.npy", np.float64(7))
np.save("empty.npy", np.zeros((3, 0, 2)))
with open("version2.npy", "wb") as f:
    np.lib.format.write_array(f, count.astype("<f8"), (2, 0))

np.save("objects.npy", np.array([{}, None]))
np.savez("archive.npz", np.zeros(1))
with open("pickle.pkl", "wb") as f:
    pickle.dump([1.0], f)
with gzip.GzipFile("gzip.npy.gz", "wb", mtime=0) as f:
    np.save(f, np.zeros(1))
