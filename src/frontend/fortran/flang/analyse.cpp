// Runs Flang's parser and semantics, and copies symbols, types and constants.
#include "frontend/fortran/flang/copy.h"

#include <algorithm>
#include <flang/Common/default-kinds.h>
#include <flang/Evaluate/fold.h>
#include <flang/Evaluate/tools.h>
#include <flang/Parser/parsing.h>
#include <flang/Semantics/semantics.h>
#include <flang/Semantics/tools.h>
#include <llvm/ADT/bit.h>
#include <llvm/Support/CrashRecoveryContext.h>

namespace ebbtide::frontend::fortran {
namespace {

namespace common = Fortran::common;
namespace evaluate = Fortran::evaluate;
namespace parser = Fortran::parser;
namespace semantics = Fortran::semantics;
using common::TypeCategory;

DataType copy_type(const std::optional<evaluate::DynamicType>& type) {
    if (!type || type->IsTypelessIntrinsicArgument()) return {};
    switch (type->category()) {
    case TypeCategory::Integer: return {Category::Integer, type->kind()};
    case TypeCategory::Real: return {Category::Real, type->kind()};
    case TypeCategory::Logical: return {Category::Logical, type->kind()};
    case TypeCategory::Character: return {Category::Character, type->kind()};
    case TypeCategory::Complex: return {Category::Complex, type->kind()};
    default: return {Category::Derived, 0};
    }
}

template <TypeCategory category, int kind>
void copy_values(const semantics::SomeExpr& expr, std::optional<Constant>& copy) {
    const auto* constant = evaluate::UnwrapConstantValue<evaluate::Type<category, kind>>(expr);
    if (!constant) return;
    copy = Constant{.extents = constant->shape()};
    for (const auto& value : constant->values()) {
        if constexpr (category == TypeCategory::Character)
            copy->text.push_back(value);
        else if constexpr (category == TypeCategory::Integer)
            copy->integers.push_back(value.ToInt64());
        else if constexpr (category == TypeCategory::Logical)
            copy->integers.push_back(value.IsTrue() ? 1 : 0);
        else if constexpr (kind == 4)
            copy->reals.push_back(
                llvm::bit_cast<float>(static_cast<std::uint32_t>(value.RawBits().ToUInt64())));
        else
            copy->reals.push_back(llvm::bit_cast<double>(value.RawBits().ToUInt64()));
    }
}

template <TypeCategory category, int... kinds>
std::optional<Constant> copy_constant_of(const semantics::SomeExpr& expr) {
    std::optional<Constant> copy;
    (copy_values<category, kinds>(expr, copy), ...);
    return copy;
}

std::optional<Constant> copy_constant(const semantics::SomeExpr& expr) {
    switch (copy_type(expr.GetType()).category) {
    case Category::Integer: return copy_constant_of<TypeCategory::Integer, 1, 2, 4, 8>(expr);
    case Category::Real: return copy_constant_of<TypeCategory::Real, 4, 8>(expr);
    case Category::Logical: return copy_constant_of<TypeCategory::Logical, 1, 2, 4, 8>(expr);
    case Category::Character: return copy_constant_of<TypeCategory::Character, 1>(expr);
    default: return std::nullopt;
    }
}

void copy_traits(const semantics::Symbol& symbol, Symbol& copy) {
    copy.traits.insert(semantics::DetailsToString(symbol.details()));
    symbol.attrs().IterateOverMembers([&](auto attr) { copy.traits.emplace(semantics::EnumToString(attr)); });
    symbol.flags().IterateOverMembers(
        [&](auto flag) { copy.traits.emplace(semantics::Symbol::EnumToString(flag)); });
    if (semantics::IsDummy(symbol)) copy.traits.insert("Dummy");
    if (semantics::IsFunctionResult(symbol)) copy.traits.insert("Result");
}

void copy_object(const semantics::Symbol& symbol, const semantics::ObjectEntityDetails& object,
                 Symbol& copy) {
    if (semantics::IsSaved(symbol)) copy.traits.insert("Saved");
    if (object.commonBlock()) copy.traits.insert("InCommon");
    if (semantics::FindEquivalenceSet(symbol)) copy.traits.insert("Equivalenced");
    if (semantics::IsAssumedShape(symbol)) copy.traits.insert("AssumedShape");
    if (object.IsAssumedRank()) copy.traits.insert("AssumedRank");
    if (object.IsCoarray()) copy.traits.insert("Coarray");
    for (const semantics::ShapeSpec& dimension : object.shape())
        copy.bounds.push_back({evaluate::ToInt64(dimension.lbound().GetExplicit()),
                               evaluate::ToInt64(dimension.ubound().GetExplicit())});
    if (object.init()) copy.initial = copy_constant(*object.init());
}

} // namespace

class Annotator {
public:
    explicit Annotator(Tree& tree) : tree_(tree) {}

    parser::AllSources sources;
    parser::AllCookedSources cooked{sources};

    /// Positions in this file will bear `name`.
    void name_file(const parser::SourceFile& file, const std::string& name) {
        names_[&file] = std::make_shared<const std::string>(name);
    }

    ir::Position position(const std::optional<parser::ProvenanceRange>& range) {
        if (!range || !sources.IsValid(range->start())) return {};
        const auto place = sources.GetSourcePosition(range->start());
        if (!place) return {};
        const parser::SourceFile& file = *place->sourceFile;
        if (names_.count(&file) == 0) name_file(file, file.path());
        return {names_[&file], place->trueLineNumber, place->column};
    }

    ir::Position position(const char* character) {
        return position(cooked.GetProvenanceRange(parser::CharBlock(character, 1)));
    }

    const Symbol* copy(const semantics::Symbol* local) {
        if (!local) return nullptr;
        const semantics::Symbol& symbol = local->GetUltimate();
        if (symbols_.count(&symbol) != 0) return symbols_[&symbol];
        Symbol& copied = tree_.symbols.emplace_back();
        symbols_[&symbol] = &copied;
        copied.name = symbol.name().ToString();
        if (!symbol.name().empty()) copied.position = position(symbol.name().begin());
        copied.scope = copy(symbol.owner());
        copied.type = copy_type(evaluate::DynamicType::From(symbol));
        if (const std::string* binding = symbol.GetBindName()) copied.binding = *binding;
        copy_traits(symbol, copied);
        if (const auto* object = symbol.detailsIf<semantics::ObjectEntityDetails>())
            copy_object(symbol, *object, copied);
        if (const auto* generic = symbol.detailsIf<semantics::GenericDetails>())
            for (const semantics::Symbol& specific : generic->specificProcs())
                copied.members.push_back(copy(&specific));
        const auto* entity = symbol.detailsIf<semantics::ProcEntityDetails>();
        const semantics::Symbol& interface =
            entity && entity->procInterface() ? *entity->procInterface() : symbol;
        if (const auto* subprogram = interface.detailsIf<semantics::SubprogramDetails>()) {
            for (const semantics::Symbol* dummy : subprogram->dummyArgs())
                copied.members.push_back(copy(dummy));
            if (subprogram->isFunction()) copied.result = copy(&subprogram->result());
        }
        return &copied;
    }

private:
    const Scope* copy(const semantics::Scope& scope) {
        if (scopes_.count(&scope) != 0) return scopes_[&scope];
        Scope& copied = tree_.scopes.emplace_back();
        scopes_[&scope] = &copied;
        copied.kind = semantics::Scope::EnumToString(scope.kind());
        if (!scope.IsTopLevel()) copied.parent = copy(scope.parent());
        copied.symbol = copy(scope.symbol());
        return &copied;
    }

    Tree& tree_;
    std::map<const parser::SourceFile*, std::shared_ptr<const std::string>> names_;
    std::map<const semantics::Symbol*, const Symbol*> symbols_;
    std::map<const semantics::Scope*, const Scope*> scopes_;
};

void annotate(Annotator& annotator, Node& node, std::string_view source) {
    if (source.data() != node.text.data()) node.position = annotator.position(&*source.begin());
    node.text = source;
}

void annotate(Annotator& annotator, Node& node, const semantics::Symbol& symbol) {
    node.symbol = annotator.copy(&symbol);
}

void annotate(Annotator& annotator, Node& node, const evaluate::ProcedureRef& call) {
    node.procedure = annotator.copy(call.proc().GetSymbol());
}

void annotate(Annotator& annotator, Node& node, const evaluate::GenericExprWrapper& expr) {
    if (!expr.v) return;
    node.type = copy_type(expr.v->GetType());
    node.rank = expr.v->Rank();
    if (auto constant = copy_constant(*expr.v))
        node.constant = std::make_shared<Constant>(std::move(*constant));
    if (const evaluate::ProcedureRef* call = evaluate::UnwrapProcedureRef(*expr.v))
        annotate(annotator, node, *call);
}

void annotate(Annotator& annotator, Node& node, const evaluate::GenericAssignmentWrapper& assignment) {
    if (const auto* call = assignment.v ? std::get_if<evaluate::ProcedureRef>(&assignment.v->u) : nullptr)
        annotate(annotator, node, *call);
}

namespace {

/// All files are analysed as one program, so that a symbol is one object wherever it is used.
class Analysis {
public:
    Analysis(const Settings& settings, Tree& tree) : settings_(settings), tree_(tree), annotator_(tree) {
        for (std::size_t k = 0; k < common::LanguageFeature_enumSize; ++k) {
            const auto feature = static_cast<common::LanguageFeature>(k);
            if (std::count(settings.features.begin(), settings.features.end(),
                           common::EnumToString(feature)) > 0)
                features_.Enable(feature);
        }
        kinds_.set_defaultIntegerKind(settings.integer_kind)
            .set_sizeIntegerKind(settings.integer_kind)
            .set_defaultLogicalKind(settings.integer_kind)
            .set_defaultRealKind(settings.real_kind)
            .set_doublePrecisionKind(settings.double_kind);
    }

    void run() {
        for (std::size_t k = 0; k < settings_.files.size(); ++k) parse(k);
        if (!tree_.errors.empty()) return;
        // Flang orders modules by their uses, but not submodules.
        program_.v.sort([](const parser::ProgramUnit& a, const parser::ProgramUnit& b) {
            using Submodule = common::Indirection<parser::Submodule>;
            return !std::holds_alternative<Submodule>(a.u) && std::holds_alternative<Submodule>(b.u);
        });
        semantics::SemanticsContext context(kinds_, features_, annotator_.cooked);
        context.set_moduleDirectory(settings_.module_folder)
            .set_searchDirectories(settings_.include_folders)
            .set_intrinsicModuleDirectories({intrinsic_folder});
        // gfortran has no 16-bit reals for selected_real_kind to choose.
        context.targetCharacteristics().DisableType(TypeCategory::Real, 2);
        context.targetCharacteristics().DisableType(TypeCategory::Real, 3);
        semantics::Semantics(context, program_).Perform();
        report(context.messages(), settings_.files.front());
        if (!tree_.errors.empty()) return;
        tree_.files.resize(settings_.files.size());
        for (const parser::ProgramUnit& unit : program_.v)
            tree_.files[file_of_unit_[&unit]].children.push_back(copy_unit(unit, annotator_));
    }

private:
    static constexpr const char* intrinsic_folder = EBBTIDE_LLVM_PREFIX "/include/flang";

    void parse(std::size_t number) {
        const InputFile& file = settings_.files[number];
        parser::Options options;
        options.isFixedForm = file.fixed_form;
        options.fixedFormColumns = settings_.fixed_columns;
        options.features = features_;
        options.searchDirectories = settings_.include_folders;
        options.searchDirectories.emplace_back(intrinsic_folder);
        if (file.preprocessed) options.predefinitions = settings_.macros;
        parser::Parsing& parsing = parsings_.emplace_back(annotator_.cooked);
        if (const parser::SourceFile* source = parsing.Prescan(file.path, options))
            annotator_.name_file(*source, file.path);
        if (!parsing.messages().AnyFatalError()) parsing.Parse(llvm::nulls());
        if (report(parsing.messages(), file)) return;
        if (!parsing.parseTree() || !parsing.consumedWholeFile()) {
            add_error(annotator_.position(parsing.finalRestingPlace()), file, "syntax error");
            return;
        }
        llvm::raw_string_ostream macros(tree_.macro_definitions);
        parsing.EmitPreprocessorMacros(macros);
        for (const parser::ProgramUnit& unit : parsing.parseTree()->v) file_of_unit_[&unit] = number;
        program_.v.splice(program_.v.end(), parsing.parseTree()->v);
    }

    bool report(parser::Messages& messages, const InputFile& file) {
        messages.messages().sort([](const auto& a, const auto& b) { return a.SortBefore(b); });
        for (const parser::Message& message : messages.messages())
            if (message.IsFatal())
                add_error(annotator_.position(message.GetProvenanceRange(annotator_.cooked)), file,
                          message.ToString());
        return messages.AnyFatalError();
    }

    void add_error(ir::Position position, const InputFile& file, std::string cause) {
        if (!position.file) position.file = std::make_shared<const std::string>(file.path);
        tree_.errors.push_back({std::move(position), std::move(cause), ""});
    }

    const Settings& settings_;
    Tree& tree_;
    Annotator annotator_;
    common::LanguageFeatureControl features_;
    common::IntrinsicTypeDefaultKinds kinds_;
    std::list<parser::Parsing> parsings_;
    parser::Program program_{std::list<parser::ProgramUnit>()};
    std::map<const parser::ProgramUnit*, std::size_t> file_of_unit_;
};

} // namespace

void analyse(const Settings& settings, Tree& tree) {
    // Flang aborts on some wrong programs, and recurses deeply on long expressions.
    constexpr unsigned stack_bytes = 256U << 20;
    llvm::CrashRecoveryContext::Enable();
    const bool survived = llvm::CrashRecoveryContext().RunSafelyOnThread(
        [&] {
            const auto analysis = std::make_shared<Analysis>(settings, tree);
            analysis->run();
            tree.texts = analysis;
        },
        stack_bytes);
    llvm::CrashRecoveryContext::Disable();
    if (!survived)
        tree.errors.push_back(
            {{std::make_shared<const std::string>(settings.files.front().path)},
             "Flang failed while it analysed this file or one given with it",
             "check that the files compile, and leave out those that the head does not need"});
}

} // namespace ebbtide::frontend::fortran
