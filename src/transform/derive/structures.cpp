#include "transform/derive/structures.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>
#include <numeric>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// The record that a receiver takes a member of, and how many of the receiver's dimensions are the record's.
struct Carrier {
    Var record;
    std::size_t rank = 0;
};

Expr address_of(const Var& record, const Expr& member) {
    std::vector<Expr> subscripts = member->operands;
    subscripts.resize(std::min(subscripts.size(), record->shape.size()));
    return address(record, std::move(subscripts));
}

class StructurePasser {
public:
    StructurePasser(Program& program, VarSet structures)
        : program_(program), structures_(std::move(structures)) {}

    void run(const std::string& key, bool is_head) {
        while (adopt_pointer(program_.routines.at(key), is_head)) {
        }
        for_each_stmt(program_.routines.at(key).body, [&](Stmt& stmt) {
            if (analysis::calls_routine(stmt)) pass(stmt);
        });
    }

private:
    std::optional<Carrier> carrier_of(const Expr& given, std::size_t receiver_rank) const {
        if (!given || given->op != Op::Address || !given->var->owner || !is_real(given->type) ||
            !structures_.contains(root_of(given->var)))
            return std::nullopt;
        Var record = given->var->owner;
        const std::size_t field_rank = given->var->shape.size() - record->shape.size();
        if (!is_array(record) || receiver_rank <= field_rank || given->operands.size() > record->shape.size())
            return std::nullopt;
        std::size_t rank = receiver_rank - field_rank;
        while (record->owner && rank > record->shape.size() - record->owner->shape.size()) {
            rank -= record->shape.size() - record->owner->shape.size();
            record = record->owner;
        }
        return Carrier{record, rank};
    }

    Var new_record(const Carrier& carrier, const Var& receiver) {
        const Var& model = carrier.record;
        Var record = make_variable(
            {.name = model->field ? model->field->name + receiver->name.back() : model->name,
             .type = Type::Object,
             .scope = receiver->scope,
             .storage = receiver->storage,
             .shape = {receiver->shape.begin(), receiver->shape.begin() + static_cast<long>(carrier.rank)},
             .assumed_shape = receiver->assumed_shape,
             .generated = true,
             .object = model->object});
        for (const int unit : receiver->unit_dimensions)
            if (unit < static_cast<int>(carrier.rank)) record->unit_dimensions.insert(unit);
        structures_.insert(record);
        return record;
    }

    [[noreturn]] static void refuse(const Stmt& stmt, const Expr& given) {
        throw Refusal(stmt.position,
                      "the derivative '" + given->var->name +
                          "' lies in an array of structures of unknown extent, "
                          "and cannot follow this pointer",
                      "declare that array's extent in the head, as in `cell cells[n]`");
    }

    /// Returns whether there was a local pointer left to turn into a member.
    bool adopt_pointer(Routine& routine, bool is_head) {
        Stmt first;
        Carrier carrier;
        any_stmt(routine.body, [&](const Stmt& stmt) {
            if (stmt.kind != Kind::Bind || stmt.target->var->owner) return false;
            const auto found =
                carrier_of(stmt.value, stmt.target->var->shape.size() - stmt.target->operands.size());
            if (!found) return false;
            first = stmt;
            carrier = *found;
            return true;
        });
        if (!carrier.record) return false;
        const Var pointer = first.target->var;
        if (pointer->scope != Scope::Local || !first.target->operands.empty()) refuse(first, first.value);
        const Var record = new_record(carrier, pointer);
        const Var part = counterpart(first.value->var, carrier.record, record);
        part->alias_class = pointer->alias_class;
        rename(routine.body, {{pointer, part}});
        for_each_block(routine.body, [&](Block& block) {
            Block result;
            for (Stmt& stmt : block) {
                const Expr& handle = stmt.kind == Kind::Push ? stmt.value : stmt.target;
                if (handle && handle->op == Op::Address && handle->var == part && handle->operands.empty()) {
                    Stmt whole = stmt;
                    (stmt.kind == Kind::Push ? whole.value : whole.target) = address(record);
                    if (stmt.kind == Kind::Bind && stmt.value) {
                        // The other pointer of a swap has its turn later, so it cannot be told from other
                        // storage.
                        const auto source = carrier_of(stmt.value, part->shape.size());
                        if (!source || source->record->object != record->object) refuse(stmt, first.value);
                        whole.value = address_of(source->record, stmt.value);
                    } else if (stmt.kind != Kind::Bind && !(stmt.tape && is_head)) {
                        refuse(first, first.value);
                    }
                    if (stmt.kind == Kind::Pop) std::swap(whole, stmt);
                    result.push_back(std::move(whole));
                }
                result.push_back(std::move(stmt));
            }
            block = std::move(result);
        });
        return true;
    }

    void pass(Stmt& call) {
        const Routine& callee = program_.routines.at(call.callee);
        struct Handover {
            std::size_t position;
            Carrier carrier;
            std::size_t record; ///< Among the new arguments.
        };
        std::vector<Handover> handovers;
        std::vector<Expr> records;
        std::string id = call.callee;
        for (std::size_t k = 0; k < std::min(call.arguments.size(), callee.parameters.size()); ++k) {
            const Expr& given = call.arguments[k];
            const auto carrier = carrier_of(given, callee.parameters[k]->shape.size());
            if (!carrier || callee.parameters[k]->owner) continue;
            if (callee.origin != Origin::Generated) refuse(call, given);
            const Expr record = address_of(carrier->record, given);
            // An array that is passed twice needs two parameters.
            const auto has_room = [&](const Expr& other) {
                return same(other, record) && std::ranges::none_of(handovers, [&](const Handover& earlier) {
                           return &records[earlier.record] == &other &&
                                  call.arguments[earlier.position]->var == given->var;
                       });
            };
            const auto known = std::ranges::find_if(records, has_room);
            handovers.push_back({k, *carrier, static_cast<std::size_t>(known - records.begin())});
            if (known == records.end()) records.push_back(record);
            id += '/' + std::to_string(k) + ':' + std::to_string(handovers.back().record);
            for (Var part = given->var; part != carrier->record; part = part->owner)
                id += '.' + std::to_string(part->field->id);
        }
        if (handovers.empty()) return;

        const auto [version, is_new] =
            versions_.try_emplace(id, call.callee + "_in_records" + std::to_string(versions_.size()));
        VarMap<Var> renamed;
        Routine copy = clone(callee, renamed);
        std::vector<Var> own_records;
        VarMap<Var> parts;
        const auto add = [&](const Var& parameter, const Expr& argument) {
            if (std::ranges::find(copy.parameters, parameter) != copy.parameters.end()) return;
            copy.parameters.push_back(parameter);
            call.arguments.push_back(argument);
        };
        for (const auto& [position, carrier, number] : handovers) {
            const Expr given = call.arguments[position];
            const Var receiver = copy.parameters[position];
            if (number == own_records.size()) own_records.push_back(new_record(carrier, receiver));
            const Var part = counterpart(given->var, carrier.record, own_records[number]);
            part->alias_class = receiver->alias_class;
            copy.parameters[position] = parts[receiver] = part;
            for (Var outer = given->var->owner, inner = part->owner; inner;
                 outer = outer->owner, inner = inner->owner)
                add(inner, address_of(outer, given));
        }
        call.callee = version->second;
        if (!is_new) return;
        rename(copy.body, parts);
        program_.routines.emplace(version->second, std::move(copy));
        run(version->second, false);
    }

    Program& program_;
    VarSet structures_;
    std::map<std::string, std::string> versions_;
};

} // namespace

void pass_structures(Program& program, const std::string& head, VarSet structures) {
    if (std::ranges::none_of(
            structures, [](const Var& root) { return std::ranges::any_of(members_of(root), is_scattered); }))
        return;
    StructurePasser(program, std::move(structures)).run(head, true);
}

void move_members_last(Program& program) {
    std::map<std::string, std::vector<std::size_t>> orders;
    const auto reorder = [](auto& list, const std::vector<std::size_t>& order) {
        const auto before = list;
        for (std::size_t k = 0; k < order.size(); ++k) list[k] = before.at(order[k]);
    };
    for (auto& [key, routine] : program.routines) {
        if (routine.origin != Origin::Generated) continue;
        std::vector<Var>& parameters = routine.parameters;
        std::vector<std::size_t> order(parameters.size());
        std::iota(order.begin(), order.end(), 0);
        const auto members =
            std::ranges::stable_partition(order, [&](std::size_t k) { return !parameters[k]->owner; });
        // An owner is older than its members.
        std::ranges::sort(members, {}, [&](std::size_t k) { return parameters[k]->id; });
        if (std::ranges::is_sorted(order)) continue;
        reorder(parameters, order);
        orders[key] = std::move(order);
    }
    for (auto& [key, routine] : program.routines)
        for_each_stmt(routine.body, [&](Stmt& stmt) {
            if (analysis::calls_routine(stmt) && orders.contains(stmt.callee))
                reorder(stmt.arguments, orders.at(stmt.callee));
        });
}

} // namespace ebbtide::transform
