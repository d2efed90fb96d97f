#include "analysis/mesh/tasks.h"

#include <algorithm>

namespace tlog::mesh
{

Tasks::Tasks(const Shape &shape, Listener on_end) : network_(shape), on_end_(std::move(on_end)) {}

void Tasks::start(Clock at, Node node, std::uint64_t context, Schedule schedule, std::uint64_t name)
{
    ready_.push_back(tasks_.add({std::move(schedule), context, name, node, at}));
    run_ready();
}

bool Tasks::step()
{
    if (!network_.step())
        return false;
    for (const Notice &notice : network_.notices()) {
        const Flight &flight = flights_[notice.label];
        if (!notice.has_arrived) {
            end_transfer(flight.task, network_.now());
            continue;
        }
        if (flight.is_awaited)
            arrive(flight.envelope, network_.now());
        flights_.remove(notice.label);
    }
    run_ready();
    return true;
}

void Tasks::run_ready()
{
    while (!ready_.empty()) {
        const std::uint32_t id = ready_.back();
        ready_.pop_back();
        Task &task = tasks_[id];
        if (task.next == task.schedule.size()) {
            on_end_(task.name, task.time);
            tasks_.remove(id);
            continue;
        }
        const Clock at = task.time;
        task.open = 1; // so that the round cannot end before all of it has begun
        do
            begin(id, task.schedule[task.next], at);
        while (!task.schedule[task.next++].ends_round && task.next < task.schedule.size());
        end_transfer(id, at);
    }
}

void Tasks::begin(std::uint32_t id, const Transfer &transfer, Clock at)
{
    Task &task = tasks_[id];
    if (transfer.kind == Transfer::receive) {
        const Envelope envelope = {task.context, transfer.peer, task.node, transfer.step};
        if (const Unmatched other = unmatched_.take(envelope, {}); other.arrival >= 0) {
            task.time = std::max(task.time, other.arrival);
        } else {
            unmatched_.at(envelope).task = id;
            ++task.open;
        }
        return;
    }
    const Envelope envelope = {task.context, task.node, transfer.peer, transfer.step};
    const bool is_awaited = transfer.kind != Transfer::unanswered_send;
    if (transfer.kind != Transfer::signal && transfer.peer != task.node) {
        network_.send(at, task.node, transfer.peer, transfer.bytes,
                      flights_.add({envelope, id, is_awaited}));
        ++task.open;
    } else if (is_awaited) {
        arrive(envelope, at);
    }
}

void Tasks::arrive(const Envelope &envelope, Clock at)
{
    if (const Unmatched other = unmatched_.take(envelope, {}); other.task != none)
        end_transfer(other.task, at);
    else
        unmatched_.at(envelope).arrival = at;
}

void Tasks::end_transfer(std::uint32_t id, Clock at)
{
    Task &task = tasks_[id];
    task.time = std::max(task.time, at);
    if (--task.open == 0)
        ready_.push_back(id);
}

} // namespace tlog::mesh
