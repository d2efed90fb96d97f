#include "analysis/base/small_blocks.h"

#include "analysis/base/spill.h"
#include "analysis/base/spill_files.h"

#include <array>
#include <bit>
#include <utility>

namespace tlog::small_blocks
{
namespace
{

class SmallBlocks
{
public:
    char *take(std::size_t bytes)
    {
        if (is_closed_ || bytes > largest)
            return spill_files::take(bytes);
        if (links_ != spill_files::links())
            give_back_all();
        if (Spares *spares = spares_of(bytes); spares && spares->count > 0)
            return spares->blocks[--spares->count];
        if (static_cast<std::size_t>(end_ - next_) < bytes) {
            static thread_local const Closer closer{this};
            give_back_chunk();
            next_ = spill_files::take(chunk);
            end_ = next_ + chunk;
        }
        return std::exchange(next_, next_ + bytes);
    }

    // Any other block may hold a column that a store has taken over, and must stay as it is.
    void give_back(char *data, std::size_t bytes)
    {
        const bool is_fresh =
            end_ && data >= end_ - chunk && data < next_ && links_ == spill_files::links();
        Spares *spares = is_fresh ? spares_of(bytes) : nullptr;
        if (spares && spares->count < spares->blocks.size())
            spares->blocks[spares->count++] = data;
        else
            spill_files::give_back(data, bytes);
    }

private:
    static constexpr std::size_t chunk = 16 * largest;

    struct Spares {
        std::array<char *, 32> blocks;
        std::size_t count;
    };
    // Not our own destructor, since static objects may free columns after it.
    struct Closer {
        SmallBlocks *blocks;
        ~Closer()
        {
            blocks->is_closed_ = true;
            blocks->give_back_all();
        }
    };

    Spares *spares_of(std::size_t bytes)
    {
        return bytes <= largest && std::has_single_bit(bytes) ? &spares_[std::bit_width(bytes / 2)]
                                                              : nullptr;
    }

    void give_back_chunk()
    {
        if (next_ < end_)
            release({next_, static_cast<std::size_t>(end_ - next_), Home::spill_file});
        next_ = end_ = nullptr;
    }

    void give_back_all()
    {
        links_ = spill_files::links();
        give_back_chunk();
        for (std::size_t power = 0; power < spares_.size(); ++power)
            for (Spares &spares = spares_[power]; spares.count > 0;)
                release({spares.blocks[--spares.count], std::size_t{1} << power, Home::spill_file});
    }

    std::array<Spares, std::bit_width(largest)> spares_{};
    char *next_ = nullptr;
    char *end_ = nullptr;
    std::uint64_t links_ = 0;
    bool is_closed_ = false;
};

constinit thread_local SmallBlocks own_blocks;

} // namespace

char *take(std::size_t bytes)
{
    return own_blocks.take(bytes);
}

void give_back(char *data, std::size_t bytes)
{
    own_blocks.give_back(data, bytes);
}

} // namespace tlog::small_blocks
