"""The MPICH program that gorun's tests run. Its first argument names a scene."""
import os
import sys

import mpi4py

scene = sys.argv[1]
mpi4py.rc.initialize = scene != "session"

from mpi4py import MPI

if scene == "session":
    session = MPI.Session.Init()
    comm = MPI.Intracomm.Create_from_group(session.Create_group("mpi://WORLD"))
    count = bytearray([1])
    comm.Allreduce(MPI.IN_PLACE, [count, MPI.UNSIGNED_CHAR])
    sys.stdout.write(f"{count[0]}\n")
    comm.Free()
    session.Finalize()
    sys.exit()

world = MPI.COMM_WORLD
last = world.rank == world.size - 1

if scene == "describe":
    neighbours = world.Split_type(MPI.COMM_TYPE_SHARED).allgather(world.rank)
    assert world.bcast(b"x" * 2**20 if last else None, root=world.size - 1) == b"x" * 2**20
    sys.stdout.write(f"{world.rank} of {world.allreduce(1)}: program {world.Get_attr(MPI.APPNUM)}, with {neighbours}\n")
elif scene == "refused":
    for call in (
        lambda: world.Spawn_multiple(["true", "true"], [["a b"], []], [1, 1]),
        lambda: world.Spawn("true"),
        lambda: MPI.Publish_name("service", "port"),
        lambda: MPI.Lookup_name("service"),
    ):
        try:
            call()
        except MPI.Exception:
            sys.stdout.write("refused\n")
else:
    world.Barrier()
    if not last:
        world.recv(source=world.size - 1)
    elif scene == "abort":
        world.Abort(7)
    os._exit(0)
