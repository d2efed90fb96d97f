#include "analysis/measure/call_tree.h"

#include "analysis/names/labels.h"

#include <algorithm>
#include <map>

namespace tlog
{
namespace
{

struct Step {
    std::string text;
    bool is_library = false;
};

struct Node {
    Step step;
    CallTreeRow row{};
    std::map<std::string, std::size_t> callees{};
};

std::string label_of(const std::vector<Step> &chain, bool whole)
{
    const auto is_library = [&](std::size_t at) {
        return at < chain.size() && chain[at].is_library;
    };
    const auto is_inner = [&](std::size_t at) {
        return !whole && is_library(at - 1) && is_library(at) && is_library(at + 1);
    };
    std::string label = chain[0].text;
    for (std::size_t at = 1; at < chain.size(); ++at) {
        if (!is_inner(at) || (!is_inner(at - 1) && !is_inner(at + 1)))
            label.append(calls_sign).append(chain[at].text);
        else if (!is_inner(at - 1))
            label.append(calls_sign).append("…");
    }
    return label;
}

// Outermost first. A library's functions are told apart by name alone, and the user's by line.
std::vector<Step> steps_to(const Trace &trace, PlaceId place)
{
    std::vector<Step> steps;
    std::size_t up_to_own = 0;
    for (FrameId id = trace.places[place].frame; id != none; id = trace.frames[id].caller) {
        const Frame &frame = trace.frames[id];
        const Routine &routine = trace.routines[frame.routine];
        if (routine.is_own) {
            const bool has_line = frame.site != none && trace.sites[frame.site].line != 0;
            steps.push_back(
                {routine.label + (has_line ? " " + trace.sites[frame.site].label : "")});
            up_to_own = steps.size();
        } else if (has_name(routine) && !is_runtime(routine)) {
            steps.push_back({routine.label, true});
        }
    }
    if (up_to_own > 0)
        steps.resize(up_to_own);
    std::ranges::reverse(steps);
    return steps;
}

std::vector<CallTreeRow> rows_of(const std::vector<Node> &nodes, bool whole_labels)
{
    std::vector<CallTreeRow> rows;
    std::vector<std::pair<std::size_t, std::size_t>> stack; // a node and its depth
    const auto push_callees = [&](const Node &node, std::size_t depth) {
        const auto known = std::ssize(stack);
        for (const auto &[label, callee] : node.callees)
            stack.emplace_back(callee, depth);
        std::stable_sort(stack.begin() + known, stack.end(), [&](auto a, auto b) {
            return nodes[a.first].row.time_s < nodes[b.first].row.time_s;
        });
    };
    for (push_callees(nodes[0], 0); !stack.empty();) {
        auto [index, depth] = stack.back();
        stack.pop_back();
        CallTreeRow &row = rows.emplace_back(nodes[index].row);
        row.depth = depth;
        std::vector<Step> chain = {nodes[index].step};
        while (nodes[index].callees.size() == 1) {
            index = nodes[index].callees.begin()->second;
            chain.push_back(nodes[index].step);
        }
        row.label = label_of(chain, whole_labels);
        push_callees(nodes[index], depth + 1);
    }
    return rows;
}

} // namespace

std::vector<CallTreeRow> call_tree(const Trace &trace, const Summary &summary, bool whole_labels)
{
    std::vector<Node> nodes(1);
    bool has_callers = false;
    for (const ProfileRow &calls : summary.places) {
        const Function &function = trace.functions[calls.function];
        if (function.role == Role::init || function.role == Role::finalize)
            continue;
        std::vector<Step> steps = steps_to(trace, calls.place);
        has_callers |= steps.size() > 1;
        steps.push_back({function.name +
                         (trace.places[calls.place].is_folded ? " (and deeper recursions)" : "")});
        std::size_t index = 0;
        for (const Step &step : steps) {
            index = nodes[index].callees.try_emplace(step.text, nodes.size()).first->second;
            if (index == nodes.size())
                nodes.push_back({step});
            CallTreeRow &row = nodes[index].row;
            row.calls += calls.calls;
            row.time_s += calls.time_s;
            row.wait_s += calls.wait_s;
        }
    }
    return has_callers ? rows_of(nodes, whole_labels) : std::vector<CallTreeRow>();
}

} // namespace tlog
