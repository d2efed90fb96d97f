// Columns in the files of one folder, mapped so that they are used in place. Each commit adds one
// file, a segment, whatever the number of ranks and processes. Spill files can become segments too,
// which spares copying their columns.
#pragma once

#include "analysis/base/digest.h"
#include "analysis/base/processes.h"
#include "analysis/base/serial.h"

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace tlog
{

// Collective, for counts and digests.
template <class T>
T sum_over(Processes &processes, T value)
{
    return unpack<T>(
        processes.all_reduce(pack(value), [](std::string &sum, const std::string &part) {
            T both = unpack<T>(sum);
            sum = pack(both += unpack<T>(part));
        }));
}

// Throws TraceError unless this host sees a folder that the first process made.
void require_shared_folder(const std::string &folder);

// Not for several threads at once. What takes `processes` is collective; they must all see the
// folder. Failures throw TraceError.
class Store
{
public:
    struct Extent {
        std::uint64_t begin = 0;
        std::uint64_t end = 0;
    };
    struct Segment {
        std::uint32_t number = 0;
        std::vector<std::uint64_t> edges; // of its parts, from 0 to its size
        std::vector<Extent> extents{};    // the bytes that hold columns, in order
        std::uint64_t bytes_on_disk = 0;
        Digest digest{}; // of the extents
    };

    // An empty one. `keeper` is whatever keeps the folder from being removed.
    Store(std::string folder, std::shared_ptr<void> keeper, Processes &processes);
    // One that seal() described, for reading. Null if a file is missing or differs.
    static std::shared_ptr<Store> open(std::string folder, std::shared_ptr<void> keeper,
                                       const std::vector<Segment> &segments, Processes &processes);
    Store(const Store &) = delete;
    Store &operator=(const Store &) = delete;
    ~Store();

    // Returns what pack_into(this) returns, which may be called twice. Spill files that hold little
    // but its columns become segments, so those columns may then change only through the store.
    std::string take_in(const std::function<std::string(Store *)> &pack_into);
    // Writes what place_in() was given, and shows each process what the others have changed.
    void commit(Processes &processes);
    // Makes a segment of the processes' bytes, without gaps. Returns its address and sets `size`.
    void *concatenate(Processes &processes, const void *own, std::size_t &size);

    // To finish a store, call forget_uses(), pack a value into it, commit, and seal it.
    void forget_uses();
    std::uint64_t bytes_in_use() const; // once that commit is made
    // The segments that process 0 has used. It removes the others when it is done with the store.
    std::vector<Segment> seal(Processes &processes);
    void moved_to(std::string folder) { folder_ = std::move(folder); }

private:
    friend StorePlace place_in(Store &store, const void *data, std::size_t size);
    friend void *find_in(Store &store, StorePlace place, std::size_t size);

    struct Mapping {
        Segment segment;
        char *data = nullptr;
        bool is_used = true;

        std::uint64_t size() const { return segment.edges.back(); }
    };
    struct Piece {
        const char *data;
        std::uint64_t size;
        std::uint64_t offset;

        std::uint64_t end() const { return offset + size; }
    };

    Store(std::string folder, std::shared_ptr<void> keeper);
    std::string path_of(const Segment &segment) const;
    bool link_spill_files();
    void add_linked_segments(Processes &processes);
    Mapping &add_mapping(Segment segment);
    Mapping *add_segment(Processes &processes, const std::vector<Piece> &pieces,
                         std::uint64_t step);
    void write(int file, const std::vector<Piece> &pieces, std::uint64_t start,
               std::uint64_t segment_size) const;
    int map(Mapping &mapping, bool writable) const; // returns an errno
    [[noreturn]] void fail(std::uint64_t more, int error) const;

    std::string folder_;
    std::shared_ptr<void> keeper_;
    std::map<std::uint32_t, Mapping> mappings_; // by number
    std::map<const char *, Mapping *> by_address_;
    std::vector<Piece> pending_;
    std::map<const char *, Segment> linked_; // since the last commit, by the spill file's address
    std::uint32_t common_segments_ = 0;
    std::uint32_t own_segments_ = 0; // that were spill files
    std::uint32_t part_ = 0;
    std::uint32_t parts_ = 1;
    bool spans_hosts_ = false;
    bool removes_unused_ = false;
};

// A second base class for Processes that span hosts, which keeps shared stores until the job ends.
// If a failing process removed the files at once, the others would die of SIGBUS with no message.
struct StoreKeeper {
    std::vector<std::shared_ptr<Store>> stores;
};

} // namespace tlog
