// Walks one thread's calls, and says what each one starts and completes.
#pragma once

#include "analysis/replay/needs.h"

namespace tlog
{

class CallCursor
{
public:
    CallCursor(const Trace &trace, const Protocol &protocol, ThreadId id)
        : thread_(&trace.threads[id]), operations_(&trace.ranks[thread_->rank].operations),
          spins_(protocol.spins(id)), waits_(thread_->waits), probes_(thread_->probes),
          completions_(thread_->completions), id_(id), started_{0, thread_->first_operation}
    {
    }

    // The step that begins with a call. Calls must be asked for in their order.
    Step step_from(CallId first)
    {
        CallId call = first;
        if (!spins_.empty() && spins_.front().first == first) {
            call = spins_.front().last;
            spins_ = spins_.subspan(1);
        }
        const Column<Operation> &operations = *operations_;
        Step step;
        step.call = {id_, call};
        step.recorded = {thread_->calls.enter[first], thread_->calls.leave[call]};

        started_.begin = started_.end;
        while (started_.end < thread_->end_operation && operations[started_.end].start <= call)
            ++started_.end;
        step.starts_operations = started_.begin < started_.end;
        step.completions =
            take(completions_, [&](OperationId id) { return operations[id].end <= call; });
        for (const Probe &probe : take(probes_, [&](const Probe &p) { return p.call <= call; }))
            step.probed = probe.receive;
        for (const Wait &wait : take(waits_, [&](const Wait &w) { return w.call <= call; }))
            if (wait.kind == WaitKind::no_progress)
                step.stall = &wait;
        return step;
    }

    OperationRange started() const { return started_; } // by the last step

private:
    template <class Item, class Belongs>
    static std::span<const Item> take(std::span<const Item> &items, Belongs belongs)
    {
        std::size_t count = 0;
        while (count < items.size() && belongs(items[count]))
            ++count;
        const std::span<const Item> taken = items.first(count);
        items = items.subspan(count);
        return taken;
    }

    const Thread *thread_;
    const Column<Operation> *operations_;
    std::span<const Spin> spins_;
    std::span<const Wait> waits_;
    std::span<const Probe> probes_;
    std::span<const OperationId> completions_;
    ThreadId id_;
    OperationRange started_;
};

} // namespace tlog
