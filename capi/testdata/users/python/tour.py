"""A tour of mpi4py, with callbacks, threads and children."""
import multiprocessing
import os
import signal
import subprocess
import sys
import threading

import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
right, left = (rank + 1) % size, (rank - 1) % size
assert MPI.Get_library_version().startswith("gorun")

assert world.sendrecv({"from": rank}, right, source=left) == {"from": left}
assert world.allgather(rank) == list(range(size))
assert world.allreduce(rank) == size * (size - 1) // 2

grid = np.full((4, 4), float(rank))
column = MPI.DOUBLE.Create_vector(4, 1, 4).Commit()
got = np.empty(4)
MPI.Request.Waitall([world.Irecv(got, left), world.Isend([grid, 1, column], right)])
assert (got == left).all()


def larger(a, b, _):
    b = np.frombuffer(b, np.int64)
    np.maximum(np.frombuffer(a, np.int64), b, out=b)


values = np.array([rank, -rank])
world.Allreduce(MPI.IN_PLACE, values, MPI.Op.Create(larger, commute=True))
assert values.tolist() == [size - 1, 0]

window = MPI.Win.Allocate(8, 8, comm=world)
window.Fence()
window.Put(np.array([rank]), right)
window.Fence()
assert np.frombuffer(window.tomemory(), np.int64)[0] == left
window.Free()

try:
    world.send(None, size)
    raise AssertionError("there is no such rank")
except MPI.Exception as error:
    assert error.Get_error_class() == MPI.ERR_RANK

received = []
receiver = threading.Thread(target=lambda: received.append(world.recv(source=left, tag=1)))
receiver.start()
world.send(rank, right, tag=1)
receiver.join()
assert received == [left]

signal.signal(signal.SIGUSR1, lambda *_: received.append("signal"))
signal.raise_signal(signal.SIGUSR1)
assert received[-1] == "signal"

with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(abs, [-1, -2]) == [1, 2]
assert subprocess.run(["sh", "-c", "exit 3"]).returncode == 3
if os.fork() == 0:
    sys.exit(4)  # which runs mpi4py's exit handler
assert os.waitstatus_to_exitcode(os.wait()[1]) == 4

world.Barrier()
print("toured")
