#include "transform/mpi/forms.h"

#include "analysis/calls.h"
#include "analysis/messages.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/mpi/operations.h"
#include "transform/mpi/record_buffers.h"
#include "transform/mpi/transfers.h"
#include "transform/rules/stop.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using Form = Communication::Form;
using Role = Communication::Role;
namespace {

constexpr const char* runtime_module = "ebbtide_mpi";

Var parameter_like(const Expr& argument, Language language, Intent intent) {
    const bool by_value = language == Language::C && argument->type != Type::Tape;
    return make_variable({.name = "argument",
                          .type = argument->type,
                          .scope = Scope::Parameter,
                          .storage = by_value ? Storage::Value : Storage::Reference,
                          .intent = intent,
                          .object = any_handle(argument->type)});
}

Routine runtime_routine(Language language, const std::string& name) {
    return {.name = std::string(runtime_module) + "_" + name,
            .container = language == Language::Fortran ? runtime_module : "",
            .language = language,
            .origin = Origin::External};
}

/// With a `call_text`, C's printer leaves its declaration to the header.
void add_routine(Program& program, const std::string& key, Routine routine) {
    if (routine.language == Language::C) {
        std::string list;
        for (std::size_t k = 0; k < routine.parameters.size() && !routine.parameters[k]->owner; ++k)
            list += (k == 0 ? "$" : ", $") + std::to_string(k);
        routine.call_text = routine.name + "(" + list + ")";
    }
    program.routines.try_emplace(key, std::move(routine));
}

Expr sentinel(const std::string& name) {
    const std::string whole = std::string(runtime_module) + "_" + name;
    return source_text({.text = whole, .imports = {{runtime_module, whole}}}, Type::Object);
}

bool is_in_runtime(const Communication& call) {
    return call.form != Form::Original && call.role != Role::Frame;
}

bool is_section(const Expr& storage) {
    const auto is_range = [](const Expr& operand) { return operand->op == Op::Range; };
    return storage->operands.size() < storage->var->shape.size() ||
           std::ranges::any_of(storage->operands, is_range);
}

/// The head's caller may hold the derivative of a record as a record.
void require_plain_shadows(const Program& program, const std::string& head) {
    for (const std::string& key : analysis::callees_first(program, head))
        for_each_stmt(program.routines.at(key).body, [&](const Stmt& stmt) {
            if (analysis::communication_of(program, stmt) == nullptr) return;
            const std::vector<Var>& parameters = program.routines.at(stmt.callee).parameters;
            for (std::size_t k = 0; k < parameters.size(); ++k)
                if (parameters[k]->owner && parameters[k]->holds_derivative &&
                    is_scattered(stmt.arguments[k]->var))
                    throw Refusal(
                        stmt.position,
                        "the derivative of this buffer lies in an array of structures of unknown extent",
                        "declare that array's extent in the head, as in `cell cells[n]`");
        });
}

class FormBuilder {
public:
    FormBuilder(const Routine& original, const Stmt& call, Form form)
        : original_(original), given_(*original.communication), call_(call), form_(form),
          operation_(*mpi::operation_named(given_.operation)), made_(given_),
          routine_(runtime_routine(original.language, given_.operation + suffix())) {
        made_.form = form;
        made_.buffers.clear();
    }

    Block build(Program& program, const BufferDerivative& derivative, const Var& tape) {
        for (std::size_t k = 0; k < operation_.arguments.size(); ++k) {
            if (form_ != Form::Reverse) add_original(k);
            if (operation_.is_buffer(k) && takes_derivative()) add_derivative(*buffer_at(k), derivative);
        }
        if (!given_.buffers.empty() && (form_ == Form::Tangent || form_ == Form::Forward))
            add_value(integer(real_bytes()), "real_bytes");
        if (form_ != Form::Reverse && given_.role != Role::Release)
            add_value(
                source_text({string_literal(place_of(call_.position), original_.language)}, Type::Object));
        if (tape) add(address(tape), parameter_like(address(tape), original_.language, Intent::InOut));
        for (std::size_t k = 0; form_ != Form::Reverse && k < call_.arguments.size(); ++k)
            if (original_.parameters[k]->owner) add_original(k);
        for (const auto& [buffer, shadow] : mapped_) add_shadow(buffer, shadow);

        const std::string key = call_.callee + " " + routine_.name;
        routine_.communication = std::make_shared<const Communication>(std::move(made_));
        add_routine(program, key, std::move(routine_));
        Block code = std::move(guards_);
        code.push_back(ir::call(key, std::move(arguments_), nullptr, call_.position));
        if (form_ == Form::Reverse) return code;
        code.back().written = call_.written;
        if (const Expr error = error_code()) code.push_back(assign(error, integer(0), call_.position));
        return code;
    }

private:
    std::string suffix() const {
        return form_ == Form::Tangent   ? "_d"
               : form_ == Form::Forward ? "_fwd"
               : form_ == Form::Reverse ? "_bwd"
                                        : "";
    }

    /// The reverse of a completion needs the adjoint before the reverse of this call is reached.
    bool remembers_adjoint() const { return given_.operation == "irecv" || operation_.is_persistent(); }

    bool takes_derivative() const {
        return form_ == Form::Tangent || form_ == (remembers_adjoint() ? Form::Forward : Form::Reverse);
    }

    int real_bytes() const {
        for (const Communication::Buffer& buffer : given_.buffers)
            if (const Expr& storage = call_.arguments[buffer.position];
                storage->op == Op::Address && is_real(storage->type))
                return bytes_of(storage->type);
        return bytes_of(Type::F64);
    }

    Expr error_code() const {
        const std::size_t last = operation_.arguments.size();
        if (last >= call_.arguments.size() || original_.parameters[last]->owner) return call_.target;
        const Expr& code = call_.arguments[last];
        return code->op == Op::Address && is_integer(code->type) ? load(code->var, code->operands) : nullptr;
    }

    void add(Expr argument, Var parameter) {
        arguments_.push_back(std::move(argument));
        routine_.parameters.push_back(std::move(parameter));
    }

    void add_value(const Expr& value, const std::string& name = "argument") {
        add(value, parameter_like(value, original_.language, Intent::In));
        routine_.parameters.back()->name = name;
    }

    /// Fortran's sentinels are addresses that only its own MPI knows.
    void add_original(std::size_t k) {
        const Expr& argument = call_.arguments[k];
        const std::string name = original_.language == Language::Fortran ? mpi::constant_name(argument) : "";
        if (name == "mpi_in_place") return add_value(sentinel("in_place"));
        if (name == "mpi_status_ignore" || name == "mpi_statuses_ignore")
            return add_value(sentinel("ignore"));
        if (const Communication::Buffer* buffer = buffer_at(k)) note_buffer(*buffer, buffer->is_received);
        add(argument, original_.parameters[k]);
    }

    const Communication::Buffer* buffer_at(std::size_t k) const {
        const auto found = std::ranges::find(given_.buffers, k, &Communication::Buffer::position);
        return found == given_.buffers.end() ? nullptr : &*found;
    }

    void add_derivative(const Communication::Buffer& buffer, const BufferDerivative& derivative) {
        const Expr& argument = call_.arguments[buffer.position];
        if (const Expr shadow = argument->op == Op::Address ? derivative(argument, buffer) : nullptr)
            return add_shadow(buffer, shadow);
        std::vector<mpi::MappedField> fields;
        for (const Communication::Buffer& part : given_.buffers) {
            const Var& pattern = original_.parameters[part.position];
            const Expr& member = call_.arguments[part.position];
            if (!pattern->owner || root_of(pattern) != original_.parameters[buffer.position]) continue;
            if (const Expr shadow = derivative(member, part)) {
                fields.push_back({pattern, member, shadow});
                mapped_.emplace_back(part, shadow);
            }
        }
        if (fields.empty())
            return add_value(original_.language == Language::C ? absent(Type::Object) : sentinel("none"));
        if (const Expr& shadow = fields.front().shadow;
            original_.language == Language::Fortran && is_section(shadow))
            guards_.push_back(require_contiguous(shadow, call_.position));
        add_value(mpi::field_map(argument, fields, original_.language));
    }

    /// That of a member is not printed, as the member is not.
    void add_shadow(const Communication::Buffer& buffer, const Expr& shadow) {
        const Var& model = original_.parameters[buffer.position];
        const bool is_written = form_ == Form::Reverse || (form_ == Form::Tangent && buffer.is_received);
        const Var parameter = make_variable(*model);
        if (model->owner)
            parameter->owner = make_variable({.type = Type::Object, .object = model->owner->object});
        parameter->field = model->field;
        parameter->intent = is_written ? Intent::Unknown : Intent::In;
        parameter->holds_derivative = true;
        note_buffer(buffer, form_ != Form::Tangent || buffer.is_received);
        add(shadow, parameter);
    }

    void note_buffer(Communication::Buffer buffer, bool is_received) {
        buffer.position = arguments_.size();
        buffer.is_received = is_received;
        if (form_ == Form::Reverse) buffer.reach = nullptr;
        made_.buffers.push_back(std::move(buffer));
    }

    const Routine& original_;
    const Communication& given_;
    const Stmt& call_;
    Form form_;
    const mpi::Operation& operation_;
    Communication made_;
    Routine routine_;
    std::vector<Expr> arguments_;
    std::vector<std::pair<Communication::Buffer, Expr>> mapped_; ///< The members in maps, with their shadows.
    Block guards_;
};

/// So that the runtime sees a message which crosses into or out of a loop that may be replayed.
void count_passive_messages(Program& program, const std::string& head) {
    for (const std::string& key : analysis::callees_first(program, head)) {
        if (program.routines.at(key).origin != Origin::Generated) continue;
        for_each_block(program.routines.at(key).body, [&](Block& block) {
            Block result;
            for (Stmt& stmt : block) {
                const Communication* call = analysis::communication_of(program, stmt);
                const bool is_passive =
                    call != nullptr && call->form == Form::Original && has_plain_form(*call);
                append(result, is_passive ? in_form(program, stmt, Form::Plain) : Block{std::move(stmt)});
            }
            block = std::move(result);
        });
    }
}

} // namespace

Block in_form(Program& program, const Stmt& call, Form form, const BufferDerivative& derivative,
              const Var& tape) {
    return FormBuilder(program.routines.at(call.callee), call, form).build(program, derivative, tape);
}

bool has_plain_form(const Communication& call) {
    return (call.role == Role::Message || call.role == Role::Progress || call.role == Role::Probe) &&
           mpi::operation_named(call.operation)->has_rule;
}

Stmt frame_call(Program& program, Language language, const std::string& name, std::vector<Expr> arguments) {
    Routine routine = runtime_routine(language, name);
    for (const Expr& argument : arguments)
        routine.parameters.push_back(parameter_like(argument, language, Intent::In));
    routine.communication = std::make_shared<const Communication>(
        Communication{.operation = name, .role = Role::Frame, .form = Form::Plain});
    const std::string key = routine.container + "::" + routine.name;
    add_routine(program, key, std::move(routine));
    return call(key, std::move(arguments));
}

Block turn_after(Program& program, Language language, const Block& forward) {
    if (!analysis::reaches_communication(program, forward, is_in_runtime)) return {};
    const bool takes_any_tag =
        analysis::reaches_communication(program, forward, &Communication::takes_any_tag);
    return {frame_call(program, language, "turn", {integer(takes_any_tag ? 1 : 0)})};
}

void enclose_messages(Program& program, const std::string& head) {
    Routine& routine = program.routines.at(head);
    const auto needs_runtime = [](const Communication& call) { return call.form != Form::Original; };
    if (!analysis::reaches_communication(program, routine.body, needs_runtime)) return;
    require_plain_shadows(program, head);
    const auto is_shared = [](const Communication& call) { return call.operation == "share_loop"; };
    if (analysis::reaches_communication(program, routine.body, is_shared))
        count_passive_messages(program, head);
    routine.body.insert(routine.body.begin(), frame_call(program, routine.language, "begin"));
    routine.body.push_back(frame_call(program, routine.language, "end"));
}

} // namespace ebbtide::transform
