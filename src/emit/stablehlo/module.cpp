#include "emit/stablehlo/module.h"

#include "emit/languages.h"
#include "emit/stablehlo/tracer.h"
#include "emit/writer.h"
#include "ir/build.h"
#include "ir/quotes.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::emit::stablehlo {
using namespace ir;
namespace {

using Sizes = std::map<std::string, std::int64_t>;

void add_globals(const Program& program, const Routine& routine, std::set<const Routine*>& seen,
                 VarSet& globals) {
    if (!seen.insert(&routine).second) return;
    for (const Var& var : variables_of(routine))
        if (var->scope == Scope::Global) globals.insert(var);
    for (const std::string& key : callees_of(routine))
        add_globals(program, program.routines.at(key), seen, globals);
}

std::vector<Var> interface_of(const Program& program, const Routine& routine) {
    std::set<const Routine*> seen;
    VarSet globals;
    add_globals(program, routine, seen, globals);
    std::vector<Var> variables = routine.parameters;
    const auto first_global = variables.insert(variables.end(), globals.begin(), globals.end());
    std::stable_sort(first_global, variables.end(),
                     [](const Var& a, const Var& b) { return a->name < b->name; });
    std::erase_if(variables, [](const Var& var) { return var->type == Type::Object; });
    return variables;
}

std::string described(const Var& var, const Tensor& tensor) {
    return type_of(tensor) + " {ebbtide.name = \"" + var->name + "\"}";
}

class ModulePrinter {
public:
    ModulePrinter(const Program& program, const Routine& routine, const Sizes& sizes)
        : program_(program), routine_(routine), sizes_(sizes), variables_(interface_of(program, routine)) {}

    Module print() {
        require_known_names();
        try {
            Module module = trace();
            return settle_lengths() ? trace() : module;
        } catch (const NotKnown& lack) {
            std::vector<std::string> unset;
            for (const Var& var : variables_)
                if (!is_array(var) && is_integer(var->type) && !sizes_.contains(var->name))
                    unset.push_back("--set " + var->name + "=N");
            throw Refusal(lack.position.file ? lack.position : routine_.position,
                          "StableHLO has fixed shapes and no tape, so it needs to know " + lack.what,
                          unset.empty() ? "it depends on data here; choose another --target"
                                        : "give the integers that decide it: " + join(unset, " "));
        }
    }

private:
    void require_known_names() const {
        std::vector<std::string> names;
        for (const Var& var : variables_)
            if (is_array(var) || !is_real(var->type)) names.push_back(var->name);
        for (const auto& [name, value] : sizes_)
            if (std::ranges::count(names, name) == 0)
                throw Refusal(routine_.position,
                              "--set names " + in_quotes(name) + ", which is no integer or array of " +
                                  in_quotes(routine_.name),
                              "those are " + join(names));
    }

    /// A derivative is as long as its variable, which stands before it.
    const Var& primal_of(const Var& var) const {
        const auto place = std::ranges::find(variables_, var);
        return var->generated && var->holds_derivative && place != variables_.begin() && is_array(place[-1])
                   ? place[-1]
                   : var;
    }

    /// Of a C pointer: as far as it is used, in whole rows. Grids of one width that differ by no more than a
    /// rim have one length. Returns whether there is any such pointer.
    bool settle_lengths() {
        constexpr std::int64_t widest_rim = 8;
        VarMap<Reach> used;
        for (const auto& [var, reach] : open_ended_) {
            Reach& all = used[primal_of(var)];
            if (!reach.is_bounded)
                throw Refusal(routine_.position,
                              "the length of " + in_quotes(var->name) + " cannot be told from its subscripts",
                              "give it with --set " + primal_of(var)->name + "=N");
            all = {std::max(all.end, reach.end), std::max(all.widest_stride, reach.widest_stride)};
        }
        for (auto& [var, reach] : used)
            reach.end = (reach.end + reach.widest_stride - 1) / reach.widest_stride * reach.widest_stride;
        for (const auto& [var, reach] : used) {
            std::int64_t& length = lengths_[var] = reach.end;
            for (const auto& [other, wider] : used)
                if (reach.widest_stride > 1 && wider.widest_stride == reach.widest_stride &&
                    wider.end - reach.end <= widest_rim * reach.widest_stride)
                    length = std::max(length, wider.end);
        }
        return !used.empty();
    }

    Tensor add_array(const Var& var, const std::string& name, Tracer& tracer) {
        const int buffer = static_cast<int>(tracer.state.buffers.size());
        std::vector<Dimension> shape = var->shape;
        const Var& primal = primal_of(var);
        if (!shape.front().lower) shape.front().lower = integer(routine_.language == Language::C ? 0 : 1);
        if (!shape.front().upper && sizes_.contains(primal->name))
            shape.front().upper = add(shape.front().lower, sizes_.at(primal->name) - 1);
        tracer.lay_out(var, {.buffer = buffer}, shape);
        Pointer& pointer = tracer.state.pointers.at(var);
        if (pointer.extent.front() < 0 && var->assumed_shape)
            throw Refusal(routine_.position, "the length of " + in_quotes(var->name) + " is the caller's",
                          "give it with --set " + primal->name + "=N");
        Shape extents = pointer.extent;
        if (extents.front() < 0) {
            open_ended_[var];
            const std::int64_t row = std::max<std::int64_t>(pointer.stride.front(), 1);
            extents.front() = lengths_.contains(primal) ? (lengths_.at(primal) + row - 1) / row : 1;
        }
        return tracer.state.buffers.emplace_back(Tensor{name, var->type, extents});
    }

    Module trace() {
        Tracer tracer(program_);
        tracer.position = routine_.position;
        VarMap<Tensor> inputs;
        VarMap<int> buffers;
        for (const bool arrays : {false, true})
            for (std::size_t k = 0; k < variables_.size(); ++k) {
                const Var& var = variables_[k];
                const std::string name = "%arg" + std::to_string(k);
                if (is_array(var) != arrays) continue;
                if (arrays) {
                    buffers[var] = static_cast<int>(tracer.state.buffers.size());
                    inputs[var] = add_array(var, name, tracer);
                } else if (sizes_.contains(var->name)) {
                    tracer.state.scalars[var] = {Affine{sizes_.at(var->name)}};
                } else {
                    const Tensor& input = inputs[var] = {name, var->type, {}};
                    const bool is_count = is_signed(var->type) && bytes_of(var->type) >= 4;
                    tracer.state.scalars[var] = {
                        is_count ? Value(Affine{.shift = tracer.out.convert(input, Type::I64)})
                                 : Field{input, {}}};
                }
            }
        const State entry = tracer.state;
        tracer.run(routine_.body);
        for (auto& [var, reach] : open_ended_) reach = tracer.reaches[buffers.at(var)];

        std::vector<std::pair<Var, Tensor>> outputs;
        for (const Var& var : variables_) {
            const bool is_callers = var->scope == Scope::Global || var->storage != Storage::Value;
            if (is_array(var) && tracer.state.buffers[buffers.at(var)].name != inputs.at(var).name)
                outputs.emplace_back(
                    var, tracer.out.reshape(tracer.state.buffers[buffers.at(var)], inputs.at(var).shape));
            else if (!is_array(var) && is_callers && tracer.state.scalars.contains(var) &&
                     tracer.state.scalars.at(var) != entry.scalars.at(var))
                outputs.emplace_back(var, tracer.tensor_of(tracer.evaluate(load(var)), var->type, {}));
        }
        if (routine_.result)
            outputs.emplace_back(routine_.result, tracer.tensor_of(tracer.evaluate(load(routine_.result)),
                                                                   routine_.result->type, {}));
        return text_of(inputs, outputs, tracer.out);
    }

    Module text_of(const VarMap<Tensor>& inputs, const std::vector<std::pair<Var, Tensor>>& outputs,
                   const Builder& body) const {
        Module module;
        std::vector<std::string> parameters, results, names, types, settings;
        std::vector<Tensor> returned;
        for (const Var& var : variables_) {
            if (!inputs.contains(var)) continue;
            module.arguments.push_back(var->name);
            parameters.push_back("\n      " + inputs.at(var).name + ": " + described(var, inputs.at(var)));
        }
        for (const auto& [var, tensor] : outputs) {
            module.results.push_back(var->name);
            results.push_back("\n      " + described(var, tensor));
            names.push_back(tensor.name);
            types.push_back(type_of(tensor));
            returned.push_back(tensor);
        }
        for (const auto& [name, value] : sizes_) settings.push_back(name + " = " + std::to_string(value));
        Writer top(Form::C);
        top.comment("Generated by Ebbtide from " +
                    base_name(routine_.position.file ? *routine_.position.file : routine_.name) +
                    (settings.empty() ? "." : ", for " + join(settings) + "."));
        module.text = top.text() + "module @\"" + routine_.name + "\" {\n  func.func public @main(" +
                      join(parameters, ",") + ") -> (" + join(results, ",") + ") {\n" +
                      body.text(returned, "    ") + "    return " + join(names) +
                      (names.empty() ? "" : " : ") + join(types) + "\n  }\n}\n";
        return module;
    }

    const Program& program_;
    const Routine& routine_;
    const Sizes& sizes_;
    std::vector<Var> variables_;
    VarMap<Reach> open_ended_;
    VarMap<std::int64_t> lengths_;
};

} // namespace

Module print_module(const Program& program, const std::string& key, const Sizes& sizes) {
    return ModulePrinter(program, program.routines.at(key), sizes).print();
}

} // namespace ebbtide::emit::stablehlo
