#include "analysis/model/delivery.h"

namespace tlog
{

bool exchange(Processes &processes, std::vector<std::string> &buffers, bool has_more,
              const std::function<void(const std::string &)> &receive)
{
    // For each process, how many write to it; then how many have more.
    using Counts = std::vector<std::uint32_t>;
    Counts counts;
    for (const std::string &buffer : buffers)
        counts.push_back(buffer.empty() ? 0 : 1);
    counts.push_back(has_more ? 1 : 0);
    // No process gets past this before all have received the last round.
    counts = unpack<Counts>(
        processes.all_reduce(pack(counts), [](std::string &sum, const std::string &part) {
            auto both = unpack<Counts>(sum);
            std::ranges::transform(both, unpack<Counts>(part), both.begin(), std::plus());
            sum = pack(both);
        }));
    for (std::size_t process = 0; process < buffers.size(); ++process)
        if (!buffers[process].empty())
            processes.send(process, Processes::Kind::bulk, std::exchange(buffers[process], {}));
    for (std::uint32_t left = counts[processes.index()]; left > 0; --left)
        receive(processes.receive(Processes::anyone, Processes::Kind::bulk));
    processes.wait_for_sends();
    return counts.back() > 0;
}

} // namespace tlog
