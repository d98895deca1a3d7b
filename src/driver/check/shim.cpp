#include "driver/check/shim.h"

#include "driver/sources.h"
#include "driver/words.h"
#include "emit/emit.h"
#include "ir/build.h"

#include <algorithm>

namespace ebbtide::driver {
using namespace ir;
namespace {

/// Builds one entry: copies in, calls, copies out.
class EntryBuilder {
public:
    EntryBuilder(const Problem& problem, Entry entry)
        : problem_(problem), language_(problem.head().language) {
        routine_ = {.name = entry_name(entry),
                    .language = language_,
                    .origin = Origin::Generated,
                    .binds_to_c = language_ == Language::Fortran,
                    .position = problem.head().position};
        bool needs_private_parts = problem.head().is_private;
        for (const Slot& slot : problem.slots) {
            add_parameters(slot);
            needs_private_parts |= slot.var->scope == Scope::Global && slot.var->is_private;
        }
        if (needs_private_parts) routine_.container = problem.head().container;
    }

    Routine reading_globals() {
        for (std::size_t k = 0; k < values_.size(); ++k)
            if (const Var& var = problem_.slots[k].var; var->scope == Scope::Global && !is_handle(var))
                routine_.body.push_back(copy(values_[k], var, values_[k]));
        return routine_;
    }

    /// `callee` is the head, or a derivative whose parameters follow the signature convention.
    Routine calling(const std::string& key, const Routine& callee, bool is_derivative) {
        std::vector<Var> buffers;
        Var result;
        for (std::size_t k = 0; k < values_.size(); ++k) {
            const Var& var = problem_.slots[k].var;
            if (var->scope == Scope::Parameter)
                buffers.push_back(values_[k]);
            else if (var->scope == Scope::Global)
                mirror(var, values_[k], var->intent != Intent::In);
            else
                result = values_[k];
            if (is_derivative && derivatives_[k]) buffers.push_back(derivatives_[k]);
        }
        if (buffers.size() != callee.parameters.size())
            throw std::logic_error(in_quotes(callee.name) + " does not have the documented signature");

        std::vector<Expr> arguments;
        arguments.reserve(buffers.size());
        for (std::size_t k = 0; k < buffers.size(); ++k)
            arguments.push_back(argument(callee.parameters[k], buffers[k]));
        Expr target;
        if (callee.result) {
            const Var returned = local_like(callee.result, callee.result->shape);
            target = is_handle(returned) ? address(returned) : load(returned);
            if (result) after_.push_back(copy(result, returned, result));
        }
        routine_.body.push_back(call(key, std::move(arguments), target));
        append(routine_.body, after_);
        return routine_;
    }

private:
    Var parameter(Variable properties) {
        properties.scope = Scope::Parameter;
        properties.storage = Storage::Reference;
        properties.generated = true;
        return routine_.parameters.emplace_back(make_variable(std::move(properties)));
    }

    void add_parameters(const Slot& slot) {
        Variable buffer{
            .name = slot.name + "_values", .type = passed_type(slot.var), .spelling = slot.var->spelling};
        if (buffer.type != slot.var->type) buffer.spelling.clear();
        for (std::size_t k = 0; k < slot.bounds.size(); ++k) {
            const Expr lower = load(parameter({.name = "lower", .type = Type::I32, .intent = Intent::In}));
            const Expr upper = load(parameter({.name = "upper", .type = Type::I32, .intent = Intent::In}));
            buffer.shape.push_back({language_ == Language::C ? integer(0) : lower, upper});
        }
        values_.push_back(parameter(buffer));
        buffer.name = slot.name + "_derivatives";
        derivatives_.push_back(slot.has_derivative() ? parameter(buffer) : nullptr);
    }

    static Var local_like(const Var& var, std::vector<Dimension> shape) {
        return make_variable({.name = var->name + "_copy",
                              .type = var->type,
                              .storage = is_handle(var) ? var->storage : Storage::Value,
                              .shape = std::move(shape),
                              .generated = true,
                              .spelling = var->spelling});
    }

    /// Element by element over the bounds of `buffer`, which is one of the two.
    static Stmt copy(const Var& to, const Var& from, const Var& buffer) {
        std::vector<Expr> subscripts;
        subscripts.reserve(buffer->shape.size());
        while (subscripts.size() < buffer->shape.size())
            subscripts.push_back(load(temporary("i", Type::I32)));
        Expr value = load(from, subscripts);
        if (to->type == Type::Bool) value = apply(Op::NotEqual, {value, integer(0)});
        if (from->type == Type::Bool) value = select(value, integer(1), integer(0));
        Stmt stmt = assign(load(to, subscripts), value);
        for (std::size_t k = subscripts.size(); k-- > 0;)
            stmt =
                for_loop(subscripts[k]->var, buffer->shape[k].lower, buffer->shape[k].upper, nullptr, {stmt});
        return stmt;
    }

    /// Makes `var` hold the elements of `buffer` for the call, and reads them back.
    void mirror(const Var& var, const Var& buffer, bool assignable) {
        if (is_handle(var))
            routine_.body.push_back(
                {.kind = Kind::Allocate, .target = address(var), .bounds = buffer->shape});
        if (assignable) routine_.body.push_back(copy(var, buffer, buffer));
        const Stmt back = copy(buffer, var, buffer);
        after_.push_back(is_handle(var) ? if_then(is_bound(var), {back}) : back);
    }

    Expr argument(const Var& dummy, const Var& buffer) {
        Var actual = buffer;
        const bool needs_handle =
            is_handle(dummy) && (language_ == Language::Fortran || dummy->rebinds_argument);
        if (needs_handle || dummy->type != buffer->type) {
            std::vector<Dimension> shape = buffer->shape;
            if (is_handle(dummy) && language_ == Language::Fortran) shape.assign(shape.size(), {});
            actual = local_like(dummy, shape);
            mirror(actual, buffer, true);
        }
        return dummy->storage == Storage::Value && !is_array(dummy) ? load(actual) : address(actual);
    }

    const Problem& problem_;
    Language language_;
    Routine routine_;
    Block after_;
    std::vector<Var> values_;
    std::vector<Var> derivatives_;
};

/// A derivative that is printed already, as its callers see it.
Routine declaration_of(Routine derivative) {
    derivative.body.clear();
    derivative.origin = derivative.container.empty() ? Origin::External : Origin::User;
    return derivative;
}

std::vector<std::string> lines_of(const std::string& text) {
    std::vector<std::string> lines;
    for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
        end = std::min(text.find('\n', at), text.size());
        lines.push_back(trimmed(text.substr(at, end - at)));
    }
    return lines;
}

/// A replacement keeps the lines of its original, in order, so its modules can be found again.
void follow_additions(std::vector<ModuleLayout>& modules, const std::string& original,
                      const std::string& replacement) {
    const std::vector<std::string> before = lines_of(original);
    const std::vector<std::string> after = lines_of(replacement);
    std::vector<int> moved_to(before.size() + 1, 0);
    auto next = after.begin();
    for (std::size_t line = 0; line < before.size(); ++line)
        if (const auto found = std::find(next, after.end(), before[line]); found != after.end()) {
            moved_to[line + 1] = static_cast<int>(found - after.begin()) + 1;
            next = found + 1;
        }
    for (ModuleLayout& layout : modules) {
        layout.contains_line = moved_to.at(layout.contains_line);
        layout.end_line = moved_to.at(layout.end_line);
    }
}

Unit& unit_of(Bundle& bundle, const std::string& source) {
    for (Unit& unit : bundle.manifest.units)
        if (unit.role != Unit::Role::Derivative && unit.role != Unit::Role::Runtime &&
            is_same_file(unit.role == Unit::Role::Original ? unit.file : unit.replaces, source))
            return unit;
    throw Refusal(position_of(source), "the manifest does not list this file",
                  "generate the derivatives again");
}

} // namespace

std::string entry_name(Entry entry) {
    constexpr const char* names[] = {"start", "original", "tangent", "adjoint"};
    return std::string("ebbtide_check_") + names[static_cast<int>(entry)];
}

Type passed_type(const Var& var) { return var->type == Type::Bool ? Type::I32 : var->type; }

void add_shim(Bundle& bundle, const Problem& problem, const Routine& tangent, const Routine& adjoint) {
    Program program{.files = problem.program->files, .reserved_names = problem.program->reserved_names};
    for (const auto& [key, routine] : problem.program->routines)
        if (routine.origin != Origin::Generated) program.routines[key] = routine;
    program.routines[problem.key].body.clear();
    program.routines["<tangent>"] = declaration_of(tangent);
    program.routines["<adjoint>"] = declaration_of(adjoint);
    for (const Routine& entry :
         {EntryBuilder(problem, Entry::Start).reading_globals(),
          EntryBuilder(problem, Entry::Original).calling(problem.key, problem.head(), false),
          EntryBuilder(problem, Entry::Tangent).calling("<tangent>", tangent, true),
          EntryBuilder(problem, Entry::Adjoint).calling("<adjoint>", adjoint, true)})
        program.routines[entry.name] = entry;

    // Where private parts are needed, the entries go into the very text that is checked.
    const auto compiled_text = [&](const std::string& source) {
        const Unit& unit = unit_of(bundle, source);
        return unit.role == Unit::Role::Original ? read_file(source) : bundle.texts.at(unit.file);
    };
    for (SourceFile& file : program.files)
        if (unit_of(bundle, file.path).role == Unit::Role::Replacement)
            follow_additions(file.modules, read_file(file.path), compiled_text(file.path));

    const emit::Options options{compiled_text, changes_default_kinds(bundle.manifest.compile_flags)};
    for (const emit::OutputFile& file : emit::emit(program, options)) {
        if (file.is_header || file.is_runtime) {
            if (bundle.texts.emplace(file.name, file.text).second && !file.is_header)
                bundle.manifest.units.insert(bundle.manifest.units.begin(),
                                             {Unit::Role::Runtime, file.language, file.name});
            continue;
        }
        const std::string name = "ebbtide_check_" + file.name;
        bundle.texts[name] = file.text;
        if (file.replaces.empty())
            bundle.manifest.units.push_back({Unit::Role::Derivative, file.language, name});
        else
            unit_of(bundle, file.replaces) = {Unit::Role::Replacement, file.language, name, file.replaces};
    }
}

} // namespace ebbtide::driver
