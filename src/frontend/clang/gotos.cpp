// A forward `goto` leaves a region that ends at its label; a backward one repeats a region that starts there.
#include "frontend/clang/lower.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

using Items = std::span<const Node* const>;

/// The items from `begin` up to, but without, `end`.
struct Region {
    const Node* label = nullptr;
    bool repeats = false;
    std::size_t begin = 0;
    std::size_t end = 0;
};

std::vector<Region> find_regions(Items items) {
    std::map<std::string, std::size_t> labels;
    for (std::size_t k = 0; k < items.size(); ++k)
        if (items[k]->kind == Syntax::Label) labels[items[k]->text] = k;
    if (labels.empty()) return {};
    std::map<std::pair<std::size_t, bool>, Region> found;
    for (std::size_t k = 0; k < items.size(); ++k)
        any_node(items[k], [&](const Node& node) {
            const auto label = node.kind == Syntax::Goto ? labels.find(node.text) : labels.end();
            if (label == labels.end()) return false;
            const std::size_t at = label->second;
            if (k < at)
                found.try_emplace({at, false}, Region{items[at], false, k, at});
            else
                found[{at, true}] = {items[at], true, at, k + 1};
            return false;
        });
    std::vector<Region> regions;
    regions.reserve(found.size());
    for (const auto& [key, region] : found) regions.push_back(region);
    return regions;
}

/// Grows regions at the end that has no label until they nest, and puts outer ones first.
void nest(Lowering& l, std::vector<Region>& regions) {
    for (bool changed = true; changed;) {
        changed = false;
        for (Region& a : regions)
            for (Region& b : regions) {
                if (a.begin >= b.begin || b.begin >= a.end || a.end >= b.end) continue;
                if (!b.repeats)
                    b.begin = a.begin;
                else if (a.repeats)
                    a.end = b.end;
                else {
                    l.routine.unsupported.push_back(
                        {a.label->position,
                         "a 'goto' enters the loop that '" + b.label->text + "' starts, in its middle",
                         "write that loop with 'while' and a flag"});
                    a.end = b.begin;
                }
                changed = true;
            }
    }
    std::ranges::stable_sort(regions, [](const Region& a, const Region& b) {
        return a.begin != b.begin ? a.begin < b.begin : a.end > b.end;
    });
}

/// Consumes the regions that start within the range.
void lower_range(Lowering& l, Items items, std::size_t begin, std::size_t end,
                 std::span<const Region>& regions, Block& out) {
    for (std::size_t k = begin; k < end;) {
        if (regions.empty() || regions.front().begin != k) {
            lower_statement(l, *items[k++], out);
            continue;
        }
        const Region region = regions.front();
        regions = regions.subspan(1);
        const int label = ir::new_label();
        const ir::Position& position = region.label->position;
        Jump jump{region.repeats ? ir::Kind::Cycle : ir::Kind::Exit, label, l.scopes.size()};
        if (region.repeats) jump.arrays_kept = l.scopes.back().size();
        l.gotos[region.label->text] = jump;
        Block body;
        lower_range(l, items, k, region.end, regions, body);
        l.gotos.erase(region.label->text);
        if (region.repeats) {
            body.push_back(jump_to(ir::Kind::Exit, label, position));
            out.push_back(ir::while_loop(ir::boolean(true), std::move(body), position));
            out.back().label = label;
        } else {
            append_labelled(out, std::move(body), label, position);
        }
        k = region.end;
    }
}

} // namespace

void lower_items(Lowering& l, std::span<const Node* const> items, Block& out) {
    std::vector<Region> regions = find_regions(items);
    nest(l, regions);
    std::span<const Region> pending(regions);
    lower_range(l, items, 0, items.size(), pending, out);
}

} // namespace ebbtide::frontend::c
