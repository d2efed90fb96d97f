#include "analysis/compare/pairing.h"

#include <algorithm>
#include <map>

namespace tlog
{
namespace
{

using Sites = std::vector<const SiteProfile *>;

struct Sides {
    Sites a;
    Sites b;
};

// An equal line only breaks ties: after an edit, another call may stand where this one stood.
std::uint32_t likeness(const SiteProfile &a, const SiteProfile &b)
{
    if (a.function != b.function)
        return 0;
    return 8 + (a.route == b.route && !a.route.empty() ? 8 : 0) + (a.calls == b.calls ? 2 : 0) +
           (a.bytes == b.bytes ? 2 : 0) + (a.position == b.position ? 1 : 0);
}

// Pairs the calls of one file in their order, as diff pairs lines.
void align(const Sides &file, std::vector<SitePair> &pairs, Sides &rest)
{
    const std::size_t rows = file.a.size(), columns = file.b.size();
    std::vector<std::vector<std::uint32_t>> best(rows + 1, std::vector<std::uint32_t>(columns + 1));
    for (std::size_t i = rows; i-- > 0;)
        for (std::size_t j = columns; j-- > 0;)
            best[i][j] = std::max({best[i + 1][j], best[i][j + 1],
                                   best[i + 1][j + 1] + likeness(*file.a[i], *file.b[j])});
    for (std::size_t i = 0, j = 0; i < rows || j < columns;) {
        const std::uint32_t score = i < rows && j < columns ? likeness(*file.a[i], *file.b[j]) : 0;
        if (score > 0 && best[i][j] == best[i + 1][j + 1] + score)
            pairs.push_back({file.a[i++], file.b[j++]});
        else if (i < rows && (j == columns || best[i][j] == best[i + 1][j]))
            rest.a.push_back(file.a[i++]);
        else
            rest.b.push_back(file.b[j++]);
    }
}

// Pairs the sites that share a key with equally many on the other side.
template <class KeyOf>
Sides pair_by(const Sides &sites, KeyOf key_of, std::vector<SitePair> &pairs)
{
    std::map<decltype(key_of(*sites.a.front())), Sides> groups;
    for (const SiteProfile *site : sites.a)
        groups[key_of(*site)].a.push_back(site);
    for (const SiteProfile *site : sites.b)
        groups[key_of(*site)].b.push_back(site);
    Sides rest;
    for (const auto &[key, group] : groups) {
        if (group.a.size() == group.b.size()) {
            for (std::size_t i = 0; i < group.a.size(); ++i)
                pairs.push_back({group.a[i], group.b[i]});
        } else {
            rest.a.insert(rest.a.end(), group.a.begin(), group.a.end());
            rest.b.insert(rest.b.end(), group.b.begin(), group.b.end());
        }
    }
    return rest;
}

} // namespace

std::vector<SitePair> pair_sites(const std::vector<SiteProfile> &a,
                                 const std::vector<SiteProfile> &b)
{
    std::map<std::string, Sides> files;
    for (const SiteProfile &site : a)
        files[site.file].a.push_back(&site);
    for (const SiteProfile &site : b)
        files[site.file].b.push_back(&site);
    std::vector<SitePair> pairs;
    Sides rest;
    // Recursion can give a file more paths than can be aligned.
    constexpr std::size_t most_aligned = 4'000'000;
    for (const auto &[name, file] : files) {
        if (file.a.size() * file.b.size() <= most_aligned) {
            align(file, pairs, rest);
        } else {
            rest.a.insert(rest.a.end(), file.a.begin(), file.a.end());
            rest.b.insert(rest.b.end(), file.b.begin(), file.b.end());
        }
    }

    // Code that moved past other calls, then code that moved to another file.
    rest = pair_by(
        rest,
        [](const SiteProfile &site) { return std::tuple(site.file, site.function, site.route); },
        pairs);
    rest = pair_by(
        rest, [](const SiteProfile &site) { return std::pair(site.file, site.function); }, pairs);
    rest = pair_by(
        rest,
        [](const SiteProfile &site) { return std::tuple(site.function, site.calls, site.bytes); },
        pairs);
    for (const SiteProfile *site : rest.a)
        pairs.push_back({site, nullptr});
    for (const SiteProfile *site : rest.b)
        pairs.push_back({nullptr, site});
    return pairs;
}

} // namespace tlog
