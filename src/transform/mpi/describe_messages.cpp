#include "transform/mpi/describe_messages.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/mpi/channels.h"
#include "transform/mpi/record_buffers.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using namespace mpi;
using Role = Communication::Role;
namespace {

constexpr std::size_t none = std::string_view::npos;

bool has_wildcard_tag(const Operation& operation, const Stmt& call) {
    constexpr int any_tag = -1; // In Open MPI and in MPICH.
    for (std::size_t k = operation.find('g'); k != none; k = operation.find('g', k + 1))
        if (is_constant(call.arguments[k], any_tag) || constant_name(call.arguments[k]) == "mpi_any_tag" ||
            any_node(call.arguments[k], [](const Expr& node) {
                return node->op == Op::Select && std::ranges::any_of(node->operands, [](const Expr& arm) {
                           return is_constant(arm, any_tag);
                       });
            }))
            return true;
    return false;
}

/// Whether the call may go on from one real to the next field of its record, or variable of its COMMON block.
bool reaches_neighbours(const Operation& operation, std::size_t buffer, const Stmt& call) {
    const Expr& storage = call.arguments[buffer];
    if (storage->op != Op::Address || !is_real(storage->type) || !operation.has('t')) return false;
    const Var& declared = storage->var->field ? storage->var->field : storage->var;
    const bool is_single = declared->shape.size() == declared->unit_dimensions.size() && !is_handle(declared);
    const std::size_t count = operation.arguments.find_first_of("cnvi", buffer);
    const Expr& type = call.arguments[operation.find('t', buffer)];
    const std::string name = constant_name(type);
    const int most = name == "mpi_byte" ? bytes_of(storage->type) : 1;
    if (!is_single || (!storage->var->owner && !declared->common)) return false;
    const bool is_predefined = !name.empty() || integer_value(type) || !operation.has('p');
    return !is_predefined || integer_value(call.arguments[count]).value_or(most + 1) > most;
}

/// `MPI_BOTTOM`, which is null in C, leaves it to the datatype to say where the numbers are.
bool starts_at_bottom(const Operation& operation, std::size_t buffer, const Stmt& call) {
    const Expr& storage = call.arguments[buffer];
    if (constant_name(storage) == "mpi_bottom") return true;
    // Other collectives take a null buffer where the root alone has one.
    if (storage->op != Op::Absent || (operation.role != Role::Message && operation.arguments[buffer] != 'B'))
        return false;
    return !is_constant(call.arguments[operation.find('c', buffer)], 0) &&
           call.arguments[operation.find('t', buffer)]->op != Op::Text;
}

/// Whether the routine takes the addresses of two variables that hold reals, other than a record's fields.
bool spans_variables(const Program& program, const Routine& routine) {
    VarSet addressed;
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        if (!analysis::calls_routine(stmt) ||
            operation_name(program.routines.at(stmt.callee)) != "get_address")
            return;
        if (const Var& var = stmt.arguments[0]->var;
            var && is_real(var->type) && !(var->owner && lies_in_record(var)))
            addressed.insert(var);
    });
    return addressed.size() > 1;
}

/// Only C has arrays whose extents matter and are not declared.
Expr reach_of(const Operation& operation, std::size_t buffer, const Stmt& call, const Routine& routine) {
    const std::size_t count = operation.arguments.find_first_of("cnvi", buffer);
    const std::size_t type = operation.find('t', buffer);
    const Expr& storage = call.arguments[buffer];
    if (routine.language != Language::C || type == none || operation.arguments[count] == 'i' ||
        storage->op != Op::Address || storage->type == Type::Object)
        return nullptr;
    const auto operand = [&](std::size_t k) {
        const Var& parameter = routine.parameters[k];
        return parameter->storage == Storage::Value && !parameter->object ? load(parameter)
                                                                          : address(parameter);
    };
    const char how = operation.arguments[count];
    const bool only_at_root = operation.has('r') && (how != 'c' || (operation.has('o') && buffer == 1));
    const std::string name = constant_name(call.arguments[type]);
    if (how == 'c' && !only_at_root && (name == "mpi_double" || name == "mpi_float" || name == "mpi_int"))
        return operand(count);
    const std::string function = how == 'v' ? "_varying(&$0, &$4" : how == 'n' ? "_of_each($0" : "($0";
    const std::size_t root = operation.find('r');
    std::vector<Expr> operands{operand(count), operand(type), only_at_root ? operand(root) : integer(-1),
                               operand(operation.find('m'))};
    if (how == 'v') operands.push_back(operand(count + 1));
    return source_text(
        {"ebbtide_mpi_reach" + function + ", $1, " + std::to_string(bytes_of(storage->type)) + ", $2, $3)"},
        Type::I64, std::move(operands));
}

/// A call that stayed text would be taken for input or output, whatever its counterpart does.
void refuse_if_transfer(const Stmt& text) {
    const std::string& words = text.snippet->text;
    const std::size_t start = std::min(words.find("MPI_"), words.find("mpi_"));
    if (start == none) return;
    const std::string name = words.substr(start, words.find_first_of(" (", start) - start);
    const Operation* operation = operation_named(operation_name({.name = name, .origin = Origin::External}));
    if (operation != nullptr && operation->arguments.find_first_of("SRB") != none &&
        std::ranges::any_of(text.arguments, [](const Expr& given) { return is_real(given->type); }))
        throw Refusal(text.position,
                      "'" + name + "' may carry a derivative, but an argument of it cannot be followed",
                      "make the call a statement of its own, and give it plain variables");
}

class Describer {
public:
    Describer(Program& program, const Request& request) : program_(program), request_(request) {}

    void describe(Routine& routine) {
        spans_variables_ = spans_variables(program_, routine);
        for_each_block(routine.body, [&](Block& block) { describe(block); });
    }

    Sites sites;

private:
    void describe(Block& block) {
        for (const Stmt& stmt : block)
            if (stmt.kind == Kind::Opaque) refuse_if_transfer(stmt);
        if (std::ranges::none_of(block, [&](const Stmt& stmt) { return operation_of(stmt) != nullptr; }))
            return;
        Block result;
        for (Stmt& stmt : block) {
            if (const Operation* operation = operation_of(stmt)) add_site(*operation, stmt, result);
            result.push_back(std::move(stmt));
        }
        block = std::move(result);
    }

    const Operation* operation_of(const Stmt& stmt) const {
        if (!analysis::calls_routine(stmt)) return nullptr;
        const Routine& callee = program_.routines.at(stmt.callee);
        // A message may then reach the variable without naming it.
        static constexpr Operation exposure{"get_address", Role::Remote, "Sx"};
        const std::string name = operation_name(callee);
        const Operation* operation =
            spans_variables_ && name == exposure.name ? &exposure : operation_named(name);
        if (operation == nullptr || callee.rule || callee.is_passive ||
            stmt.arguments.size() != callee.parameters.size())
            return nullptr;
        const std::size_t count = operation->arguments.size();
        const std::size_t given = std::ranges::count(callee.parameters, nullptr, &Variable::owner);
        return given == count || (callee.language == Language::Fortran && given == count + 1) ? operation
                                                                                              : nullptr;
    }

    void add_site(const Operation& operation, Stmt& call, Block& before) {
        VarMap<Var> renamed;
        Routine routine = clone(program_.routines.at(call.callee), renamed);
        const auto communication = std::make_shared<Communication>(
            Communication{.operation = std::string(operation.name),
                          .role = operation.role,
                          .outlives_call = operation.has('q') && operation.role != Role::Progress,
                          .takes_any_tag = has_wildcard_tag(operation, call),
                          .obstacle = operation.has_rule ? "" : "Ebbtide has no rule for it"});
        for (std::size_t k = 0; k < operation.arguments.size(); ++k) {
            const char letter = operation.arguments[k];
            Expr& given = call.arguments[k];
            const bool is_written =
                std::string_view("RBqsx").find(letter) != none && constant_name(given).empty();
            routine.parameters[k]->intent = is_written ? Intent::Unknown : Intent::In;
            if (!operation.is_buffer(k)) continue;
            if (given->op != Op::Address && given->op != Op::Absent && is_real(given->type)) {
                before.push_back(assign(load(temporary("sent", given->type)), given, call.position));
                given = address(before.back().target->var);
            }
            communication->buffers.push_back(
                {k, letter != 'R', letter != 'S', reach_of(operation, k, call, routine)});
        }
        if (std::ranges::any_of(communication->buffers, [&](const Communication::Buffer& buffer) {
                return reaches_neighbours(operation, buffer.position, call);
            })) {
            communication->obstacle = "its buffer may run on from one number into those declared after it";
            communication->is_always_derived = true;
        }
        add_members(operation, routine, *communication);
        settle_buffers(call, *communication);
        if (operation.name == "get_address")
            communication->obstacle =
                "a datatype that spans several variables does not fit their derivatives";
        if (operation.has('t') &&
            std::ranges::any_of(communication->buffers, [&](const Communication::Buffer& buffer) {
                return buffer.position < operation.arguments.size() &&
                       starts_at_bottom(operation, buffer.position, call);
            })) {
            communication->obstacle =
                "its buffer is MPI_BOTTOM, so the variables that it reaches are not known";
            communication->is_always_derived = true;
        }
        if (operation.name == "get_count" && request_.directions > 1)
            communication->obstacle = "a probed message cannot have several directions";

        routine.communication = communication;
        call.callee += " #" + std::to_string(sites.size());
        program_.routines.emplace(call.callee, std::move(routine));
        sites.emplace(call.callee, Site{operation, call, communication});
    }

    static void settle_buffers(const Stmt& call, Communication& communication) {
        std::set<Type> types;
        for (Communication::Buffer& buffer : communication.buffers) {
            const Expr& given = call.arguments[buffer.position];
            const std::string name = constant_name(given);
            if (name == "mpi_in_place")
                for (Communication::Buffer& other : communication.buffers) other.is_sent = true;
            else if (given->op == Op::Address && name.empty())
                types.insert(given->type);
            else if (given->op != Op::Absent)
                communication.obstacle = "what its buffer points at cannot be told";
        }
        if (types.contains(Type::F32) && types.contains(Type::F64))
            communication.obstacle = "its buffers hold reals of two sizes";
    }

    /// The parts of a record are further arguments, which are used as the record is.
    void add_members(const Operation& operation, const Routine& routine, Communication& communication) const {
        for (std::size_t k = 0; k < routine.parameters.size(); ++k) {
            const Var& member = routine.parameters[k];
            if (!member->owner) continue;
            const Var& record = root_of(member);
            member->intent = record->intent;
            member->rebinds_argument = false;
            const auto whole =
                std::ranges::find_if(communication.buffers, [&](const Communication::Buffer& buffer) {
                    return routine.parameters[buffer.position] == record;
                });
            if (whole == communication.buffers.end()) continue;
            communication.buffers.push_back({k, whole->is_sent, whole->is_received});
            if (!is_real(member->type)) continue;
            if (!lies_in_record(member))
                communication.obstacle = "its records hold pointers to reals";
            else if (!is_one_run(member))
                communication.obstacle = "its records hold arrays of records or of complex numbers";
            else if (operation.has('o') && record->object->form != ObjectType::Form::Complex)
                communication.obstacle = "it reduces records";
            else if (request_.directions > 1)
                communication.obstacle = "records and complex numbers cannot travel with several directions";
        }
    }

    Program& program_;
    const Request& request_;
    bool spans_variables_ = false; ///< Of the routine that is being described.
};

} // namespace

void describe_messages(Program& program, const Request& request) {
    Describer describer(program, request);
    for (const std::string& key : analysis::callees_first(program, request.head))
        describer.describe(program.routines.at(key));
    if (!describer.sites.empty()) assign_channels(program, request.head, request.mode, describer.sites);
}

} // namespace ebbtide::transform
