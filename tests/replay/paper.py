"""Writes the traces of runs that were worked out on paper. Times are microseconds."""

from contextlib import contextmanager

import otf2
from otf2.enums import CollectiveOp, GroupType, Paradigm, Type

NO_ROOT = 0xFFFFFFFF
# MPI_Init ends at time 0.
ORIGIN_NS = 1_000_000


def nanoseconds(time):
    return ORIGIN_NS + round(1000 * time)


class Rank:
    """Each call takes its entry and its exit, and returns the rank."""

    def __init__(self, run, location):
        self.run = run
        self.events = run.archive.event_writer_from_location(location)
        self.requests = {}

    @contextmanager
    def inside(self, name, begin, end, line=None, **marks):
        region = self.run.region(name)
        self.events.enter(nanoseconds(begin), region, attributes=self.run.site(line))
        yield
        self.events.leave(nanoseconds(end), region, attributes=self.run.attributes(marks))

    def call(self, name, begin, end, line=None, **marks):
        with self.inside(name, begin, end, line, **marks):
            return self

    def work(self, region, begin, end):
        return self.call(region, begin, end)

    def sampled(self, begin, *stays):
        """Each stay is a stack, outermost first, and its length. A sample stands for 1."""
        for stack, length in stays:
            for time in range(begin, begin + length):
                self.events.calling_context_sample(
                    nanoseconds(time + 0.5), self.run.context(stack), 0, self.run.timer()
                )
            begin += length
        return self

    def send(self, begin, end, peer, size=8, line=None, name="MPI_Send"):
        with self.inside(name, begin, end, line):
            self.events.mpi_send(nanoseconds(begin), peer, self.run.world, 0, size)
        return self

    def recv(self, begin, end, peer, size=8, line=None):
        with self.inside("MPI_Recv", begin, end, line):
            self.events.mpi_recv(nanoseconds(end), peer, self.run.world, 0, size)
        return self

    def isend(self, begin, end, peer, size=8):
        request = len(self.requests)
        self.requests[request] = lambda at: self.events.mpi_isend_complete(at, request)
        with self.inside("MPI_Isend", begin, end):
            self.events.mpi_isend(nanoseconds(begin), peer, self.run.world, 0, size, request)
        return self

    def irecv(self, begin, end, peer, size=8):
        request, world = len(self.requests), self.run.world
        self.requests[request] = lambda at: self.events.mpi_irecv(at, peer, world, 0, size, request)
        with self.inside("MPI_Irecv", begin, end):
            self.events.mpi_irecv_request(nanoseconds(begin), request)
        return self

    def wait(self, begin, end, line=None, name="MPI_Waitall"):
        with self.inside(name, begin, end, line):
            for complete in self.requests.values():
                complete(nanoseconds(end))
        self.requests.clear()
        return self

    def collective(self, kind, begin, end, root=NO_ROOT, sent=0, received=0, line=None):
        operation = getattr(CollectiveOp, kind.upper())
        with self.inside("MPI_" + kind, begin, end, line):
            self.events.mpi_collective_begin(nanoseconds(begin))
            self.events.mpi_collective_end(
                nanoseconds(end), operation, self.run.world, root, sent, received
            )
        return self

    def barrier(self, begin, end, line=None):
        return self.collective("Barrier", begin, end, line=line)

    def finalize(self, time):
        return self.call("MPI_Finalize", time, time + 1)


class Run:
    def __init__(self, archive, size):
        self.archive = archive
        self.definitions = definitions = archive.definitions
        node = definitions.system_tree_node("paper")
        groups = [
            definitions.location_group(f"rank {n}", system_tree_parent=node) for n in range(size)
        ]
        locations = [definitions.location("main", group=group) for group in groups]
        for kind in (GroupType.COMM_LOCATIONS, GroupType.COMM_GROUP):
            group = definitions.group("", group_type=kind, paradigm=Paradigm.MPI, members=locations)
        self.world = definitions.comm("MPI_COMM_WORLD", group=group)
        self.ranks = [Rank(self, location).call("MPI_Init", -1, 0) for location in locations]

    def region(self, name):
        paradigm = Paradigm.MPI if name.startswith("MPI_") else Paradigm.USER
        if name.startswith("tlog "):
            paradigm = Paradigm.MEASUREMENT_SYSTEM
        return self.definitions.region(name, paradigm=paradigm)

    def context(self, stack):
        parent = self.context(stack[:-1]) if len(stack) > 1 else None
        region = self.definitions.region(stack[-1], paradigm=Paradigm.SAMPLING)
        return self.definitions.calling_context(region, parent=parent)

    def timer(self):
        return self.definitions.interrupt_generator("timer", exponent=-6, period=1)

    def site(self, line):
        if line is None:
            return None
        file, line = line if isinstance(line, tuple) else ("app.c", line)
        key = self.definitions.attribute("tlog:site", type=Type.SOURCE_CODE_LOCATION)
        return {key: self.definitions.source_code_location(file, line)}

    def attributes(self, marks):
        return {
            self.definitions.attribute(f"tlog:{name}", type=Type.UINT8): value
            for name, value in marks.items()
        } or None


def write(folder, size, script):
    """SCRIPT gets the ranks as its arguments."""
    with otf2.writer.open(str(folder), timer_resolution=10**9) as archive:
        script(*Run(archive, size).ranks)
    return folder / "traces.otf2"
