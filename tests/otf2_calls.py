"""Reads an archive with OTF2's own tools, as a check that owes nothing to tlog's analysis."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import otf2
from support import run


def kind(event):
    return type(event).__name__


def attributes(event):
    return {key.name: value for key, value in (event.attributes or {}).items()}


@dataclass
class Call:
    name: str
    rank: int
    thread: int
    enter: int
    leave: int = 0
    depth: int = 0
    attributes: dict = field(default_factory=dict)
    events: list = field(default_factory=list)

    @property
    def site(self):
        site = self.attributes["tlog:site"]
        return f"{Path(site.file).name}:{site.line_number}" if site.line_number else site.file

    @property
    def count(self):
        return self.attributes.get("tlog:polls", 1)

    def only(self, name):
        [event] = [event for event in self.events if kind(event) == name]
        return event

    def parameter(self, name):
        integers = [event for event in self.events if kind(event) == "ParameterInt"]
        [event] = [event for event in integers if event.parameter.name == name]
        return event


class Archive:
    def __init__(self, folder):
        anchor = Path(folder) / "traces.otf2"
        printed = run(["otf2-print", "-Werror", "--silent", anchor])
        assert not printed.stderr
        self.calls = []
        self.events = []
        self.samples = []  # these two hold (rank, thread, event)
        self.core_readings = []
        stacks = defaultdict(list)
        with otf2.reader.open(str(anchor)) as trace:
            self.ranks = {
                location: location._ref & 0xFFFFFFFF for location in trace.definitions.locations
            }
            for location, event in trace.events:
                self.add(location, event, stacks[location])
        assert not any(stacks.values())

    def add(self, location, event, stack):
        rank = self.ranks[location]
        if kind(event) == "Enter":
            call = Call(event.region.name, rank, location._ref >> 32, event.time, depth=len(stack))
            call.attributes.update(attributes(event))
            stack.append(call)
            self.calls.append(call)
        elif kind(event) == "Leave":
            call = stack.pop()
            assert call.name == event.region.name
            call.leave = event.time
            call.attributes.update(attributes(event))
        elif kind(event) == "CallingContextSample":
            self.samples.append((rank, location._ref >> 32, event))
        elif kind(event) == "Metric":
            self.core_readings.append((rank, location._ref >> 32, event))
        else:
            self.events.append((rank, event))
            if stack:
                stack[-1].events.append(event)

    def named(self, name, rank=None):
        return [call for call in self.calls if call.name == name and rank in (None, call.rank)]

    def outermost(self, rank):
        """The names of the program's calls and regions, without the tracer's own work."""
        names = [call.name for call in self.calls if call.rank == rank and call.depth == 0]
        return [name for name in names if not name.startswith("tlog ")]

    def of_kind(self, name, rank=None):
        return [event for at, event in self.events if kind(event) == name and rank in (None, at)]

    def counts(self, rank):
        counts = Counter()
        for call in self.calls:
            if call.rank == rank and call.name.startswith("MPI_"):
                counts[call.name] += call.count
        return counts

    def world_rank(self, communicator, rank):
        return self.ranks[communicator.group.members[rank]]

    def messages(self):
        """The sends and the receives, each as (from, to, communicator, tag, bytes)."""
        sent, received = Counter(), Counter()
        for rank, event in self.events:
            if kind(event) not in ("MpiSend", "MpiIsend", "MpiRecv", "MpiIrecv"):
                continue
            comm, sends = event.communicator, kind(event).lower().endswith("send")
            peer = event.receiver if sends else event.sender
            peer = self.world_rank(comm, peer) if comm.group.members else rank
            rest = (comm._ref, event.msg_tag, event.msg_length)
            if sends:
                sent[(rank, peer, *rest)] += 1
            else:
                received[(peer, rank, *rest)] += 1
        return sent, received

    def assert_requests_end(self):
        starts = ("MpiIsend", "MpiIrecvRequest", "NonBlockingCollectiveRequest")
        ends = (
            "MpiIsendComplete",
            "MpiIrecv",
            "MpiRequestCancelled",
            "NonBlockingCollectiveComplete",
        )
        started = Counter((at, e.request_id) for at, e in self.events if kind(e) in starts)
        ended = Counter((at, e.request_id) for at, e in self.events if kind(e) in ends)
        assert started == ended
        assert set(started.values()) <= {1}

    def assert_whole(self):
        sent, received = self.messages()
        assert sent == received
        self.assert_requests_end()
