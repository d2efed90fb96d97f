// A suspect is a set of samples whose excess stands clear of the sampling error: a function's own
// instructions, or a function with all that it calls. The suspects form a tree. The cost flows down
// it in proportion to their excess, and stops where those below leave a real part unexplained.
#include "analysis/code/split.h"

#include <algorithm>
#include <map>
#include <utility>

namespace tlog
{
namespace
{

using Node = FunctionTree::Node;
using Leaves = std::vector<const Evidence::Leaf *>;

// What the suspects below leave over is real from this many standard errors on.
constexpr double real_errors = 2;

SampleSum sum_of(const Leaves &leaves)
{
    SampleSum sum;
    for (const Evidence::Leaf *leaf : leaves)
        sum += leaf->sum;
    return sum;
}

struct Suspect {
    enum Kind : std::uint8_t {
        self,      // of `node`
        subtree,   // of `node`; of all if that is none
        scattered, // one function under several callers, each with too few samples
    };
    Kind kind = self;
    Node node = none;
    Leaves rest; // its samples that no suspect below has
    std::vector<Suspect> below;
    double excess_s = 0;
};

class Splitter
{
public:
    Splitter(const CodeMap &map, const FunctionTree &tree, const Evidence &evidence)
        : map_(map), tree_(tree), evidence_(evidence)
    {
    }

    std::vector<CausedByCode> run()
    {
        charge(find_suspects(), evidence_.cost_s());
        return std::move(parts_);
    }

private:
    Suspect find_suspects()
    {
        // What has come up from each node's children so far. Children have the higher numbers.
        std::map<Node, Suspect, std::greater<>> open;
        Suspect all{Suspect::subtree, none, {}, {}};
        std::map<Node, Leaves> own;
        for (const Evidence::Leaf &leaf : evidence_.leaves()) {
            if (leaf.frame == none) {
                all.rest.push_back(&leaf);
                continue;
            }
            own[tree_.node_of(leaf.frame)].push_back(&leaf);
            by_node_[tree_.node_of(leaf.frame)] += leaf.sum;
        }
        for (auto &[node, leaves] : own) {
            if (const SampleSum sum = sum_of(leaves); evidence_.stands_clear(sum))
                open[node].below.push_back(
                    {Suspect::self, node, leaves, {}, evidence_.excess_s(sum)});
            else
                open[node].rest = leaves;
        }
        for (auto &[node, suspect] : open) {
            const SampleSum sum = by_node_[node];
            const Node parent = tree_.parent_of(node);
            by_routine_[tree_.routine_of(node)] += sum;
            if (parent != none)
                by_node_[parent] += sum;
            Suspect &above = parent == none ? all : open[parent];
            if (evidence_.stands_clear(sum)) {
                suspect.kind = Suspect::subtree;
                suspect.node = node;
                complete(suspect, evidence_.excess_s(sum));
                above.below.push_back(std::move(suspect));
            } else {
                above.rest.insert(above.rest.end(), suspect.rest.begin(), suspect.rest.end());
                std::ranges::move(suspect.below, std::back_inserter(above.below));
            }
        }
        complete(all, evidence_.cost_s());
        return all;
    }

    static double excess_below(const Suspect &suspect)
    {
        double sum_s = 0;
        for (const Suspect &below : suspect.below)
            sum_s += below.excess_s;
        return sum_s;
    }

    bool has_real_rest(const Suspect &suspect) const
    {
        return suspect.below.empty() || suspect.excess_s - excess_below(suspect) >
                                            real_errors * evidence_.error_s(sum_of(suspect.rest));
    }

    // Looks for scattered functions in what the suspects below leave over.
    void complete(Suspect &suspect, double excess_s) const
    {
        suspect.excess_s = excess_s;
        if (has_real_rest(suspect)) {
            std::map<RoutineId, Leaves> by_routine;
            for (const Evidence::Leaf *leaf : std::exchange(suspect.rest, {}))
                (leaf->frame == none ? suspect.rest : by_routine[routine_of(telling(*leaf))])
                    .push_back(leaf);
            for (auto &[routine, leaves] : by_routine) {
                const SampleSum sum = sum_of(leaves);
                if (evidence_.stands_clear(sum))
                    suspect.below.push_back(
                        {Suspect::scattered, none, leaves, {}, evidence_.excess_s(sum)});
                else
                    suspect.rest.insert(suspect.rest.end(), leaves.begin(), leaves.end());
            }
        }
        // The waiting side may spend longer in other code below.
        suspect.excess_s = std::max(excess_s, excess_below(suspect));
    }

    FrameId telling(const Evidence::Leaf &leaf) const { return tree_.telling_frame(leaf.frame); }
    RoutineId routine_of(FrameId frame) const { return map_.frames()[frame].routine; }

    void charge(const Suspect &suspect, double cost_s)
    {
        const double below_s = excess_below(suspect);
        const double whole_s = has_real_rest(suspect) ? suspect.excess_s : below_s;
        for (const Suspect &below : suspect.below)
            charge(below, cost_s * below.excess_s / whole_s);
        // That the excess lies somewhere in the main loop is no news.
        const bool says_nothing =
            suspect.kind == Suspect::subtree &&
            (suspect.node == none ||
             (tree_.calls_mpi(suspect.node) && evidence_.is_nearly_all(by_node_[suspect.node])));
        if (whole_s > below_s && !says_nothing)
            charge_rest(suspect, cost_s * (whole_s - below_s) / whole_s);
    }

    void charge_rest(const Suspect &suspect, double cost_s)
    {
        // The cost is the more exact figure, unless the samples clearly show more excess.
        const SampleSum sum = sum_of(suspect.rest);
        const double sampled_s = evidence_.excess_s(sum);
        const double excess_s =
            sampled_s - real_errors * evidence_.error_s(sum) > cost_s ? sampled_s : cost_s;

        // Less one error, so that a hot but even line does not outweigh the uneven one.
        const auto weight_of = [&](const Evidence::Leaf &leaf) {
            const double more_s = evidence_.excess_s(leaf.sum);
            return std::max({more_s - evidence_.error_s(leaf.sum), 0.1 * more_s,
                             1e-6 * evidence_.late_s(leaf.sum)});
        };
        double all = 0;
        for (const Evidence::Leaf *leaf : suspect.rest)
            all += weight_of(*leaf);
        for (const Evidence::Leaf *leaf : suspect.rest) {
            CausedByCode part = frames_of(suspect, *leaf);
            for (const auto &[before, weight] : leaf->late_before) {
                const double share = weight_of(*leaf) / all * weight / leaf->sum.late.weight;
                part.before = before;
                part.cost_s = share * cost_s;
                part.excess_s = share * excess_s;
                parts_.push_back(part);
            }
        }
    }

    CausedByCode frames_of(const Suspect &suspect, const Evidence::Leaf &leaf)
    {
        CausedByCode part;
        if (suspect.kind == Suspect::scattered) {
            part.frame = part.to_change = telling(leaf);
            return part;
        }
        part.frame = tree_.frame_in(leaf.frame, suspect.node);
        part.to_change = tree_.telling_frame(part.frame);
        while (is_shared_helper(tree_.node_of(part.to_change))) {
            const Node caller = tree_.parent_of(tree_.node_of(part.to_change));
            part.to_change = tree_.telling_frame(tree_.frame_in(part.to_change, caller));
        }
        part.is_vague = suspect.kind == Suspect::subtree && part.to_change == part.frame &&
                        telling(leaf) != part.frame;
        return part;
    }

    // Whether much of the function's time is under other callers, where it is far less uneven.
    // Then its caller is what differs.
    bool is_shared_helper(Node node)
    {
        const Node caller = tree_.parent_of(node);
        if (caller == none)
            return false;
        const SampleSum here = by_node_[node];
        SampleSum elsewhere = by_routine_[tree_.routine_of(node)];
        elsewhere -= here;
        const auto time_s = [&](const SampleSum &sum) {
            return evidence_.late_s(sum) + (sum.waiter.weight > 0 ? evidence_.waiter_s(sum) : 0);
        };
        return 4 * time_s(elsewhere) > time_s(here) &&
               evidence_.excess_s(elsewhere) * time_s(here) <
                   0.5 * evidence_.excess_s(here) * time_s(elsewhere);
    }

    const CodeMap &map_;
    const FunctionTree &tree_;
    const Evidence &evidence_;
    std::map<Node, SampleSum> by_node_;         // with all that it calls
    std::map<RoutineId, SampleSum> by_routine_; // likewise
    std::vector<CausedByCode> parts_;
};

} // namespace

std::vector<CausedByCode> split_cost(const CodeMap &map, const FunctionTree &tree,
                                     const Evidence &evidence)
{
    return Splitter(map, tree, evidence).run();
}

} // namespace tlog
