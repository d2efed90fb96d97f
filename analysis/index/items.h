// The things that one can point at and step through.
#pragma once

#include "analysis/model/trace.h"

#include <string_view>

namespace tlog::index
{

struct Item {
    // `computing` is the stretch before the call `id`, or after the last call if there is no such
    // call. `function` is a box of the flame chart.
    enum class Kind : std::uint8_t { nothing, call, region, mark, exchange, computing, function };

    Kind kind = Kind::nothing;
    ThreadId thread = none;
    std::uint32_t id = none; // in the thread's list of that kind
    std::uint16_t depth = 0; // of a function: its level in the flame chart

    static Item of(CallRef call)
    {
        return {call ? Kind::call : Kind::nothing, call.thread, call.call};
    }
    [[nodiscard]] CallRef call() const
    {
        return kind == Kind::call ? CallRef{thread, id} : CallRef{};
    }
    explicit operator bool() const { return kind != Kind::nothing; }
    bool operator==(const Item &) const = default;
};

// A function, or a node of the call tree. Ids are those of the assessment's CodeMap.
struct CodeChoice {
    RoutineId routine = none;
    // With a frame of that routine: only where the same functions call it, from whichever lines.
    FrameId frame = none;

    explicit operator bool() const { return routine != none; }
    bool operator==(const CodeChoice &) const = default;
};

// The stretch of computing that holds a time, or that leads up to the call which holds it.
Item computing_at(const Trace &trace, ThreadId thread, Time time);

// These three know calls, regions, marks and computing; IndexedTrace knows all kinds.
Interval time_of(const Trace &trace, Item item);
std::string_view name_of(const Trace &trace, Item item);
std::size_t list_size(const Trace &trace, Item item); // of the list that it is in
// The next or previous one of its kind on its thread; nothing at either end.
Item step_from(const Trace &trace, Item item, bool forward);

// The one nearest to a time, if it is at most `reach` away.
Item call_near(const Trace &trace, ThreadId thread, Time time, Time reach);
Item mark_near(const Trace &trace, ThreadId thread, Time time, Time reach);

} // namespace tlog::index
