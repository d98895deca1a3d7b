// Blocks of statements, and the jumps among them. GOTOs become nested regions that Exit and Cycle can name.
#include "frontend/fortran/passive.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

/// The statements from `begin` up to `end`. A jump to `label` repeats a loop, and leaves any other region.
struct Region {
    std::size_t begin, end;
    std::uint64_t label;
    bool is_loop;
};

std::uint64_t label_of(const Node& statement) {
    if (is(statement, "Statement") || statement.children.empty()) return statement.label;
    const Node* loop = is(statement, "OpenMPLoopConstruct") ? child(statement, "DoConstruct") : nullptr;
    return label_of(loop ? *loop : statement.children.front());
}

std::vector<Region> find_regions(const Node& block, const Node* end) {
    const std::size_t count = block.children.size();
    std::map<std::uint64_t, std::size_t> places;
    if (end) places[end->label] = count;
    for (std::size_t k = 0; k < count; ++k) {
        const Node& statement = block.children[k];
        places[label_of(statement)] = k;
        // Old compilers let a jump reach an END IF from outside.
        if (is(statement, "IfConstruct")) places[statement.children.back().label] = k + 1;
    }
    std::map<std::pair<std::uint64_t, bool>, Region> regions;
    for (std::size_t k = 0; k < count; ++k)
        walk(block.children[k], [&](const Node& node) {
            for (const std::uint64_t label : jump_targets(node)) {
                if (!places.contains(label)) continue;
                const std::size_t place = places[label];
                if (place <= k)
                    regions.insert_or_assign({label, true}, Region{place, k + 1, label, true});
                else
                    regions.try_emplace({label, false}, Region{k, place, label, false});
            }
            return !is(node, "Expr");
        });
    std::vector<Region> found;
    found.reserve(regions.size());
    for (const auto& [key, region] : regions) found.push_back(region);
    return found;
}

/// Widens regions until none cross: a loop may end later, and any other region may begin earlier.
/// One that jumps into a loop is dropped, and so its GOTO is refused. Outer regions come first.
void nest_regions(std::vector<Region>& regions) {
    const auto crosses = [](const Region& a, const Region& b) {
        return a.begin < b.begin && b.begin < a.end && a.end < b.end;
    };
    for (bool changed = true; changed;) {
        changed = false;
        for (Region& a : regions)
            for (Region& b : regions) {
                if (!crosses(a, b) || (!a.is_loop && b.is_loop)) continue;
                if (b.is_loop)
                    a.end = b.end;
                else
                    b.begin = a.begin;
                changed = true;
            }
    }
    const std::vector<Region> all = regions;
    std::erase_if(regions, [&](const Region& a) {
        return std::ranges::any_of(all, [&](const Region& b) { return crosses(a, b); });
    });
    std::ranges::stable_sort(regions, [](const Region& a, const Region& b) {
        return a.begin != b.begin ? a.begin < b.begin : a.end > b.end;
    });
}

struct BlockLowering {
    Context& context;
    const Node& block;
    std::vector<Region> regions;
    std::size_t next_region = 0;

    void lower_range(std::size_t begin, std::size_t end) {
        for (std::size_t k = begin; k < end;) {
            if (next_region < regions.size() && regions[next_region].begin == k) {
                const Region& region = regions[next_region++];
                lower_region(region);
                k = region.end;
            } else {
                lower_statement(context, block.children[k++]);
            }
        }
    }

    void lower_region(const Region& region) {
        const Scoped jumps(context.jumps);
        const Scoped allocated(context.allocated);
        const Scoped position(context.position, block.children[region.begin].position);
        const int label = ir::new_label();
        context.jumps[region.label] = {.kind = region.is_loop ? ir::Kind::Cycle : ir::Kind::Exit,
                                       .label = label};
        ir::Block body = block_of(context, [&] {
            lower_range(region.begin, region.end);
            if (region.is_loop) emit(context, ir::Stmt{.kind = ir::Kind::Exit, .label = label});
        });
        emit(context, ir::Stmt{.kind = region.is_loop ? ir::Kind::While : ir::Kind::Labelled,
                               .value = region.is_loop ? ir::boolean(true) : nullptr,
                               .body = std::move(body),
                               .label = label});
    }
};

void lower_exit_or_cycle(Context& context, const Node& statement) {
    const Node* name = child(statement, "Name");
    const auto target =
        std::find_if(context.constructs.rbegin(), context.constructs.rend(),
                     [&](const Construct& open) { return name ? open.name == name->text : open.is_loop; });
    if (target == context.constructs.rend())
        unsupported(context, "this statement leaves a construct that is not supported",
                    "use a DO or BLOCK construct");
    if (target->label == 0) target->label = ir::new_label();
    emit(context, ir::Stmt{.kind = is(statement, "ExitStmt") ? ir::Kind::Exit : ir::Kind::Cycle,
                           .label = target->label});
}

} // namespace

ir::Block lower_block(Context& context, const Node& block, const Node* end) {
    forget_released(context, block);
    const Scoped allocated(context.allocated);
    BlockLowering lowering{context, block};
    if (context.has_gotos) lowering.regions = find_regions(block, end);
    nest_regions(lowering.regions);
    return block_of(context, [&] { lowering.lower_range(0, block.children.size()); });
}

ir::Block jump_to(Context& context, std::uint64_t label) {
    if (!context.jumps.contains(label))
        unsupported(context,
                    "the jump to " + std::to_string(label) + " enters a loop or a construct in the middle",
                    "write it with DO and IF constructs");
    return block_of(context, [&] { emit(context, context.jumps.at(label)); });
}

std::vector<std::uint64_t> jump_targets(const Node& statement) {
    std::vector<std::uint64_t> labels;
    static const std::set<std::string_view> jumps = {"GotoStmt",     "ComputedGotoStmt", "ArithmeticIfStmt",
                                                     "ErrLabel",     "EndLabel",         "EorLabel",
                                                     "AltReturnSpec"};
    if (!jumps.contains(statement.kinds.front())) return labels;
    for (const Node* label : children(statement, "Label")) labels.push_back(label->label);
    return labels;
}

void lower_jump(Context& context, const Node& statement) {
    const std::vector<std::uint64_t> labels = jump_targets(statement);
    if (labels.empty()) return lower_exit_or_cycle(context, statement);
    if (is(statement, "GotoStmt")) return emit(context, jump_to(context, labels[0]));
    Expr choice = lower_closed(context, *child(statement, "Expr"));
    if (choice->op > Op::Load) choice = remember(context, "choice", choice);
    const auto jump_if = [&](Op op, std::size_t value, std::uint64_t label) {
        const Expr test = ir::apply(op, {choice, ir::number(static_cast<double>(value), choice->type)});
        emit(context, ir::if_then(test, jump_to(context, label)));
    };
    if (is(statement, "ComputedGotoStmt")) {
        for (std::size_t k = 0; k < labels.size(); ++k) jump_if(Op::Equal, k + 1, labels[k]);
        return;
    }
    if (labels[0] != labels[1]) jump_if(Op::Less, 0, labels[0]);
    if (labels[1] != labels[2]) jump_if(Op::LessEqual, 0, labels[1]);
    emit(context, jump_to(context, labels[2]));
}

int within_construct(Context& context, const Node& construct, const Action& lower) {
    // The name is the only one that the closing statement can hold.
    const Nodes names = outermost(construct.children.back(), "Name");
    context.constructs.push_back({names.empty() ? "" : names[0]->text, is(construct, "DoConstruct")});
    attempt(context, lower);
    const int label = context.constructs.back().label;
    context.constructs.pop_back();
    return label;
}

} // namespace ebbtide::frontend::fortran
