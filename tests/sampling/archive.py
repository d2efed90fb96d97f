"""Samples and core readings, as OTF2's own reader finds them."""

from collections import Counter
from dataclasses import dataclass

import otf2
from otf2_calls import attributes, kind
from support import run


@dataclass
class Sample:
    rank: int
    thread: int
    time: int
    weight_s: float
    stack: list  # the names of functions, innermost first


class Sampled:
    def __init__(self, product, folder):
        if not (folder / "traces.otf2").exists():
            run([product.tlog, "recover", folder])
        anchor = folder / "traces.otf2"
        assert not run(["otf2-print", "-Werror", "--silent", anchor]).stderr
        self.samples = []
        self.readings = Counter()
        self.lost_s = Counter()  # by rank and member
        self.blocked_s = Counter()  # by thread, outside MPI
        with otf2.reader.open(str(anchor)) as trace:
            self.threads = len(trace.definitions.locations)
            self.properties = {
                item.name: item.value for item in trace.definitions.location_group_properties
            }
            for location, event in trace.events:
                self.add(location._ref & 0xFFFFFFFF, location._ref >> 32, event)

    def add(self, rank, thread, event):
        if kind(event) == "CallingContextSample":
            stack, context = [], event.calling_context
            while context is not None:
                stack.append(context.region.name)
                context = context.parent
            weight = attributes(event).get("tlog:weight", event.interrupt_generator.period)
            self.samples.append(Sample(rank, thread, event.time, weight / 1e9, stack))
        elif kind(event) == "Metric":
            self.readings[rank] += 1
            for member, value in zip(event.metric.members, event.values, strict=True):
                self.lost_s[rank, member.name.removeprefix("tlog:")] += value / 1e9
                self.blocked_s[thread] += value / 1e9 if member.name == "tlog:blocked" else 0

    def seconds_in(self, function, rank=0, thread=None):
        return sum(
            sample.weight_s
            for sample in self.samples
            if function in sample.stack and sample.rank == rank and thread in (None, sample.thread)
        )
