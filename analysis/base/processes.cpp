// Collectives run over a binomial tree, so that an implementation needs only messages.
#include "analysis/base/processes.h"

#include <bit>
#include <stdexcept>
#include <utility>

namespace tlog
{

void Processes::send(std::size_t, Kind, std::string_view)
{
    throw std::logic_error("there is no other process to send to");
}

std::string Processes::receive(std::size_t, Kind)
{
    throw std::logic_error("there is no other process to receive from");
}

std::string Processes::broadcast(std::string bytes, std::size_t root)
{
    const std::size_t own = (index() + count() - root) % count();
    std::size_t step = own == 0 ? std::bit_ceil(count()) : own & -own;
    if (own != 0)
        bytes = receive((own - step + root) % count(), Kind::addressed);
    for (step /= 2; step > 0; step /= 2)
        if (own + step < count())
            send((own + step + root) % count(), Kind::addressed, bytes);
    return bytes;
}

std::string
Processes::all_reduce(std::string bytes,
                      const std::function<void(std::string &, const std::string &)> &merge)
{
    const std::size_t own = index();
    std::size_t step = 1;
    for (; (own & step) == 0 && step < count(); step *= 2)
        if (own + step < count())
            merge(bytes, receive(own + step, Kind::addressed));
    if (own == 0)
        return broadcast(std::move(bytes));
    send(own - step, Kind::addressed, std::exchange(bytes, {}));
    return broadcast({});
}

std::string Processes::all_gather(std::string own)
{
    return all_reduce(std::move(own),
                      [](std::string &lower, const std::string &higher) { lower += higher; });
}

void Processes::barrier()
{
    all_reduce({}, [](std::string &, const std::string &) {});
}

std::shared_ptr<Processes> one_process()
{
    static const auto alone = std::make_shared<Processes>();
    return alone;
}

} // namespace tlog
