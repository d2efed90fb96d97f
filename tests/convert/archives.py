"""Reads archives with OTF2's own tools."""

import otf2
from support import run


def printed(folder, *arguments):
    done = run(["otf2-print", "-Werror", *arguments, folder / "traces.otf2"])
    assert done.stderr == ""
    return done.stdout


def events(folder):
    """(rank, event, its attributes by name), in the order of time."""
    with otf2.reader.open(str(folder / "traces.otf2")) as trace:
        return [
            (
                int(location.group.name.split()[-1]),
                event,
                {key.name: value for key, value in (event.attributes or {}).items()},
            )
            for location, event in trace.events
        ]


def entries(folder, function):
    return [
        (rank, event, attributes)
        for rank, event, attributes in events(folder)
        if isinstance(event, otf2.events.Enter) and event.region.name == function
    ]


def clock_errors(folder):
    """Each rank's bound, in nanoseconds."""
    with otf2.reader.open(str(folder / "traces.otf2")) as trace:
        return {
            int(item.location_group.name.split()[-1]): item.value
            for item in trace.definitions.location_group_properties
            if item.name == "tlog:clock_error"
        }
