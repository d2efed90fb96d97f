#include "analysis/index/extents.h"

#include "analysis/base/serial.h"
#include "analysis/base/store.h"
#include "analysis/code/function_tree.h"
#include "analysis/code/region_stays.h"
#include "analysis/model/lookup.h"
#include "analysis/model/outages.h"
#include "analysis/model/segments.h"
#include "analysis/model/shards.h"
#include "analysis/model/spread.h"

#include <bit>
#include <map>

namespace tlog::index
{
namespace
{

constexpr std::uint32_t most_levels = 40;
constexpr double least_share_of_a_level = 0.02;
// One or two samples would colour thousands of stretches by chance.
constexpr std::uint32_t least_samples_of_a_mixture = 3;
// A longer time without a sample means that sampling had stopped.
constexpr Time most_periods_unsampled = 4;

// Appends extents, and cuts them where the thread's share of a core changes.
class ExtentWriter
{
public:
    ExtentWriter(const Thread &thread, Column<Extent> &extents) : thread_(thread), extents_(extents)
    {
    }

    // `next` is the first call that ends after the extent begins.
    void add(Interval time, std::uint32_t code, CallId next)
    {
        const float outside_mpi = thread_.working ? 1 - share_of_polls(time.begin, next) : 0;
        const Column<Outage> &outages = thread_.outages;
        for (Time now = time.begin; now < time.end;) {
            while (outage_ < outages.size() && outages[outage_].end <= now)
                ++outage_;
            Extent extent{now, time.end, code, outside_mpi};
            if (outage_ < outages.size() && outages[outage_].begin > now)
                extent.end = std::min(time.end, outages[outage_].begin);
            else if (outage_ < outages.size())
                take_outage(outages[outage_], extent);
            now = extent.end;
            if (extent.code != none)
                append(extent);
        }
    }

private:
    [[nodiscard]] float share_of_polls(Time time, CallId call) const
    {
        const Calls &calls = thread_.calls;
        const Polls *polls =
            call < calls.size() && calls.enter[call] <= time ? polls_of(thread_, call) : nullptr;
        return polls ? static_cast<float>(polls->inside) /
                           static_cast<float>(calls.leave[call] - calls.enter[call])
                     : 0;
    }

    void take_outage(const Outage &outage, Extent &extent) const
    {
        extent.end = std::min(extent.end, outage.end);
        if (outage.in_mpi || outage.of_team)
            return;
        const auto lost = static_cast<float>(outage.preempted + outage.blocked) /
                          static_cast<float>(outage.end - outage.begin);
        extent.running = std::max(extent.running - lost, 0.0F);
    }

    void append(const Extent &extent)
    {
        if (!extents_.empty() && extents_.back().end == extent.begin &&
            extents_.back().code == extent.code && extents_.back().running == extent.running)
            extents_.back().end = extent.end;
        else
            extents_.push_back(extent);
    }

    const Thread &thread_;
    Column<Extent> &extents_;
    std::size_t outage_ = 0;
};

// What a thread's samples say of its computing.
class SampleReader
{
public:
    SampleReader(const Trace &trace, ThreadId id)
        : trace_(trace), id_(id), thread_(trace.threads[id]), writer_(thread_, code_.extents)
    {
    }

    ThreadCode read(const std::vector<int> &levels) &&
    {
        Scratch<Time> weights;
        for (const Sample &sample : thread_.samples)
            if (sample.weight > 0)
                weights.push_back(sample.weight);
        if (weights.empty())
            return {};
        const auto middle = weights.begin() + std::ssize(weights) / 2;
        std::ranges::nth_element(weights, middle);
        code_.period = *middle;

        mix();
        for_each_stretch([&](const Segment &stretch, Samples samples) { place(stretch, samples); });
        code_.depth = depth_of(levels);
        code_.extents.shrink_to_fit();
        return std::move(code_);
    }

private:
    using Samples = std::span<const Sample>;
    struct Sum {
        Time weight = 0;
        std::uint32_t samples = 0;
    };

    template <class Visit>
    void for_each_stretch(Visit visit) const
    {
        const Sample *first = thread_.samples.begin();
        const Sample *const end = thread_.samples.end();
        for (Segments segment(trace_, id_); segment.next();) {
            // A library's own threads have samples, but no events to tell that they are alive.
            if (segment->state != State::computing &&
                (segment->state != State::idle || thread_.working))
                continue;
            while (first != end && first->time < segment->begin)
                ++first;
            const Sample *last = first;
            while (last != end && last->time < segment->end)
                ++last;
            visit(*segment, Samples(first, last));
            first = last;
        }
    }

    Time running_in(Interval time)
    {
        if (thread_.outages.empty())
            return time.length();
        const Lost lost = lost_in(thread_, time, outage_hint_);
        return std::max<Time>(time.length() - lost.preempted - lost.blocked, 0);
    }

    // Lengths of one kind differ by less than a factor of 4. But a sample lengthens the stretch
    // that it falls in, so all very short ones are of one kind. Other kinds hardly ever get equal
    // keys.
    [[nodiscard]] std::uint64_t kind_of(const Segment &stretch, Time running) const
    {
        const Calls &calls = thread_.calls;
        const PlaceId after = calls.place_behind(stretch.next);
        const PlaceId before = calls.place_ahead(stretch.next);
        return hash_of(pair_key(after, before)) +
               std::bit_width(static_cast<std::uint64_t>(running * 32 / code_.period)) / 2;
    }

    // Short stretches, and the few long ones that got no sample, are shown as their kind.
    void mix()
    {
        FlatMap<std::uint64_t, Sum> sums;
        for_each_stretch([&](const Segment &stretch, Samples samples) {
            if (samples.empty())
                return;
            const Time running = running_in({stretch.begin, stretch.end});
            if (running > 2 * most_periods_unsampled * code_.period)
                return;
            for (const Sample &sample : samples) {
                if (sample.weight == 0)
                    continue;
                const std::uint32_t mixture = mixtures_.at(
                    kind_of(stretch, running), static_cast<std::uint32_t>(totals_.size()));
                if (mixture == totals_.size())
                    totals_.emplace_back();
                for (Sum *sum : {&totals_[mixture], &sums.at(pair_key(mixture, sample.frame))})
                    *sum = {sum->weight + sample.weight, sum->samples + 1};
            }
        });
        sums.for_each([&](std::uint64_t key, const Sum &sum) {
            const auto mixture = static_cast<std::uint32_t>(key >> 32);
            code_.parts.push_back(
                {mixture, static_cast<std::uint32_t>(key),
                 static_cast<float>(sum.weight) / static_cast<float>(totals_[mixture].weight),
                 sum.samples});
        });
        std::ranges::sort(code_.parts, {}, [](const MixturePart &part) {
            return pair_key(part.mixture, part.frame);
        });
    }

    void place(const Segment &stretch, Samples samples)
    {
        const Time running = running_in({stretch.begin, stretch.end});
        const bool sleeps = std::ranges::count(samples, 0, &Sample::weight) > 0;
        if (samples.empty() || (running < code_.period && !sleeps)) {
            const std::uint32_t mixture = mixtures_.get(kind_of(stretch, running), none);
            if (mixture != none && totals_[mixture].samples >= least_samples_of_a_mixture &&
                running <= most_periods_unsampled * code_.period)
                return writer_.add({stretch.begin, stretch.end}, mixture | Extent::mixture_bit,
                                   stretch.next);
        }
        if (samples.empty())
            return;
        Time begin =
            samples.front().time - reach(samples.front(), {stretch.begin, samples.front().time}, 1);
        for (const Sample &sample : samples) {
            const Sample *next = &sample == &samples.back() ? nullptr : &sample + 1;
            const Interval gap{sample.time, next ? next->time : stretch.end};
            const double own_share = next ? share_of_gap(sample, *next) : 1;
            const Time end = sample.time + reach(sample, gap, own_share);
            writer_.add({begin, end}, sample.frame, stretch.next);
            if (next) {
                begin = next->time - reach(*next, gap, 1 - own_share);
                // Rounding must leave no crack.
                begin = begin - end <= 1 ? end : begin;
            }
        }
    }

    // How much of the time between two samples goes to the first. A sample that stands for more
    // than its predecessor does so for time before it. One without weight marks a sleep.
    static double share_of_gap(const Sample &first, const Sample &second)
    {
        if (first.weight == 0 || second.weight == 0) {
            const auto gap = static_cast<double>(std::max<Time>(second.time - first.time, 1));
            const double awake =
                std::min(static_cast<double>(first.weight + second.weight) / 2 / gap, 0.5);
            return first.weight == 0 ? 1 - awake : awake;
        }
        return static_cast<double>(std::min(first.weight, second.weight)) /
               static_cast<double>(2 * second.weight);
    }

    // How far a sample reaches into a gap beside it, of which it may have a share.
    Time reach(const Sample &sample, Interval gap, double share)
    {
        const auto running = static_cast<double>(running_in(gap));
        const auto weight = static_cast<double>(std::max(sample.weight, code_.period));
        if (running * share > most_periods_unsampled * weight)
            share = weight / 2 / running;
        return static_cast<Time>(static_cast<double>(gap.length()) * share);
    }

    [[nodiscard]] std::uint32_t depth_of(const std::vector<int> &levels) const
    {
        std::array<double, most_levels + 1> by_depth{};
        const auto add = [&](FrameId frame, double time) {
            by_depth[frame == none ? 0 : std::min<std::size_t>(levels[frame] + 1, most_levels)] +=
                time;
        };
        Scratch<double> by_mixture(totals_.size(), 0.0);
        double all = 0;
        for (const Extent &extent : code_.extents) {
            const auto time = static_cast<double>(extent.end - extent.begin);
            all += time;
            if (extent.is_mixture())
                by_mixture[extent.mixture()] += time;
            else
                add(extent.code, time);
        }
        for (const MixturePart &part : code_.parts)
            add(part.frame, by_mixture[part.mixture] * part.share);
        std::uint32_t depth = most_levels;
        for (double deeper = 0; depth > 0; --depth) {
            deeper += by_depth[depth];
            if (deeper > least_share_of_a_level * all)
                break;
        }
        return depth;
    }

    const Trace &trace_;
    ThreadId id_;
    const Thread &thread_;
    ThreadCode code_;
    ExtentWriter writer_;
    FlatMap<std::uint64_t, std::uint32_t> mixtures_; // by kind
    Column<Sum> totals_;                             // by mixture
    std::size_t outage_hint_ = 0;
};

ThreadCode exact_extents(const Trace &trace, ThreadId id, const Column<FrameId> &codes)
{
    const Column<FrameChange> changes = frame_changes(trace.threads[id], codes);
    ThreadCode code;
    ExtentWriter writer(trace.threads[id], code.extents);
    RegionStays(trace, id, changes).for_each({distant_past, forever}, [&](const Stay &stay) {
        writer.add({stay.time, stay.time + stay.weight}, stay.frame, stay.next);
    });
    code.extents.shrink_to_fit();
    return code;
}

// Gives each process the others' threads, whose columns then lie in the shared store.
void share(const Trace &trace, std::vector<ThreadCode> &threads)
{
    if (trace.processes->is_alone())
        return;
    Store &store = shared_store(trace);
    Archive<false> own{{}, &store};
    for (auto [id, end] = own_threads(trace); id < end; ++id)
        own(threads[id]);
    store.commit(*trace.processes);
    const std::string all = trace.processes->all_gather(std::move(own.buffer));
    Archive<true> reader{all, &store};
    for (ThreadCode &thread : threads)
        reader(thread);
}

} // namespace

std::span<const MixturePart> ThreadCode::parts_of(std::uint32_t mixture) const
{
    return std::ranges::equal_range(parts, mixture, {}, &MixturePart::mixture);
}

std::vector<ThreadCode> find_extents(const Trace &trace, const CodeMap &map)
{
    std::vector<ThreadCode> threads(trace.threads.size());
    if (map.source() == CodeSource::nothing)
        return threads;
    const std::vector<int> levels = frame_levels(map);
    // It has every frame, so the workers change nothing in it.
    RegionFrames regions;
    if (map.is_exact())
        regions.add(map.frames());
    for_own_threads(trace, [&](ThreadId id, std::size_t) {
        threads[id] = map.is_exact() ? exact_extents(trace, id, regions.add(trace.threads[id]))
                                     : SampleReader(trace, id).read(levels);
    });
    share(trace, threads);
    return threads;
}

ThreadCode region_extents(const Trace &trace, ThreadId thread)
{
    Column<FrameId> functions;
    for (const Region &region : trace.threads[thread].regions)
        functions.push_back(std::uint32_t{region.function});
    return exact_extents(trace, thread, functions);
}

} // namespace tlog::index
