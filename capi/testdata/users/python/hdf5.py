"""All ranks write one HDF5 file, alone and collectively, and each reads all of it."""
import h5py
import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
assert MPI.Get_library_version().startswith("gorun")
whole = np.arange(world.size * 600.0).reshape(-1, world.size)

with h5py.File("data.h5", "w", driver="mpio", comm=world) as file:
    file.create_dataset("alone", whole.shape, "f8")[:, world.rank] = whole[:, world.rank]
    for name, options in {"together": {}, "packed": {"chunks": (100, world.size), "compression": "gzip"}}.items():
        data = file.create_dataset(name, whole.shape, "f8", **options)
        with data.collective:
            data[:, world.rank] = whole[:, world.rank]

for options in {"driver": "mpio", "comm": world}, {}:
    with h5py.File("data.h5", "r", **options) as file:
        assert all((file[name][:] == whole).all() for name in ("alone", "together", "packed"))
print("stored")
