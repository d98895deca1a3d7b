#include "frontend/fortran/flang/annotator.h"

#include <flang/Evaluate/fold.h>
#include <flang/Evaluate/tools.h>
#include <flang/Semantics/tools.h>
#include <llvm/ADT/bit.h>

namespace ebbtide::frontend::fortran {
namespace {

namespace common = Fortran::common;
namespace evaluate = Fortran::evaluate;
namespace parser = Fortran::parser;
namespace semantics = Fortran::semantics;
using common::TypeCategory;

DataType copy_type(Annotator& annotator, const std::optional<evaluate::DynamicType>& type) {
    if (!type || type->IsTypelessIntrinsicArgument()) return {};
    switch (type->category()) {
    case TypeCategory::Integer: return {Category::Integer, type->kind()};
    case TypeCategory::Real: return {Category::Real, type->kind()};
    case TypeCategory::Logical: return {Category::Logical, type->kind()};
    case TypeCategory::Character:
        return {Category::Character, type->kind(), nullptr, false, type->knownLength()};
    case TypeCategory::Complex: return {Category::Complex, type->kind()};
    default:
        if (type->IsUnlimitedPolymorphic()) return {Category::Derived, 0, nullptr, true};
        return {Category::Derived, 0, annotator.copy(&type->GetDerivedTypeSpec().typeSymbol()),
                type->IsPolymorphic()};
    }
}

template <int kind, class Real> double to_double(const Real& value) {
    if constexpr (kind == 4)
        return llvm::bit_cast<float>(static_cast<std::uint32_t>(value.RawBits().ToUInt64()));
    else
        return llvm::bit_cast<double>(value.RawBits().ToUInt64());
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
        else if constexpr (category == TypeCategory::Real)
            copy->reals.push_back(to_double<kind>(value));
        else
            copy->reals.insert(copy->reals.end(),
                               {to_double<kind>(value.REAL()), to_double<kind>(value.AIMAG())});
    }
}

template <TypeCategory category, int... kinds>
std::optional<Constant> copy_constant_of(const semantics::SomeExpr& expr) {
    std::optional<Constant> copy;
    (copy_values<category, kinds>(expr, copy), ...);
    return copy;
}

std::optional<Constant> copy_constant(Annotator& annotator, const semantics::SomeExpr& expr);

std::optional<Constant> copy_records(Annotator& annotator, const semantics::SomeExpr& expr) {
    const auto* derived = std::get_if<evaluate::Expr<evaluate::SomeDerived>>(&expr.u);
    const auto* constant =
        derived ? std::get_if<evaluate::Constant<evaluate::SomeDerived>>(&derived->u) : nullptr;
    if (!constant) return std::nullopt;
    Constant copy{.extents = constant->shape()};
    for (const evaluate::StructureConstructorValues& values : constant->values()) {
        auto& record = copy.records.emplace_back();
        for (const auto& [component, value] : values) {
            if (evaluate::IsNullPointer(value.value())) continue;
            std::optional<Constant> part = copy_constant(annotator, value.value());
            record[annotator.copy(&*component)] =
                part ? std::make_shared<Constant>(std::move(*part)) : nullptr;
        }
    }
    return copy;
}

std::optional<Constant> copy_constant(Annotator& annotator, const semantics::SomeExpr& expr) {
    switch (copy_type(annotator, expr.GetType()).category) {
    case Category::Integer: return copy_constant_of<TypeCategory::Integer, 1, 2, 4, 8>(expr);
    case Category::Real: return copy_constant_of<TypeCategory::Real, 4, 8>(expr);
    case Category::Complex: return copy_constant_of<TypeCategory::Complex, 4, 8>(expr);
    case Category::Logical: return copy_constant_of<TypeCategory::Logical, 1, 2, 4, 8>(expr);
    case Category::Character: return copy_constant_of<TypeCategory::Character, 1>(expr);
    case Category::Derived: return copy_records(annotator, expr);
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
    if (const semantics::DeclTypeSpec* type = symbol.GetType()) {
        if (type->category() == semantics::DeclTypeSpec::TypeStar) copy.traits.insert("AssumedType");
        if (type->category() != semantics::DeclTypeSpec::Character) return;
        if (type->characterTypeSpec().length().isAssumed()) copy.traits.insert("AssumedLength");
        if (type->characterTypeSpec().length().isDeferred()) copy.traits.insert("DeferredLength");
    }
}

void copy_object(Annotator& annotator, const semantics::Symbol& symbol,
                 const semantics::ObjectEntityDetails& object, Symbol& copy) {
    if (semantics::IsSaved(symbol)) copy.traits.insert("Saved");
    if (object.commonBlock()) copy.traits.insert("InCommon");
    if (semantics::FindEquivalenceSet(symbol)) copy.traits.insert("Equivalenced");
    if (semantics::IsAssumedShape(symbol)) copy.traits.insert("AssumedShape");
    if (object.IsAssumedRank()) copy.traits.insert("AssumedRank");
    if (object.IsCoarray()) copy.traits.insert("Coarray");
    for (const semantics::ShapeSpec& dimension : object.shape())
        copy.bounds.push_back({evaluate::ToInt64(dimension.lbound().GetExplicit()),
                               evaluate::ToInt64(dimension.ubound().GetExplicit())});
    if (semantics::IsAssumedSizeArray(symbol)) copy.traits.insert("AssumedSize");
    if (!object.ignoreTKR().empty()) copy.traits.insert("IgnoresType");
    copy.common = annotator.copy(object.commonBlock());
    const semantics::MaybeExpr& initial = object.init();
    if (!initial) return;
    copy.traits.insert("Initialised");
    if (semantics::IsPointer(symbol))
        copy.target =
            evaluate::IsNullPointer(*initial) ? nullptr : annotator.copy(evaluate::GetFirstSymbol(*initial));
    else
        copy.initial = copy_constant(annotator, *initial);
}

void copy_derived_type(Annotator& annotator, const semantics::Scope& scope,
                       const semantics::DerivedTypeDetails& type, Symbol& copy) {
    if (type.sequence()) copy.traits.insert("Sequence");
    if (!type.paramNames().empty()) copy.traits.insert("Parameterised");
    for (const parser::CharBlock& name : type.componentNames())
        if (const auto found = scope.find(name); found != scope.end())
            copy.members.push_back(annotator.copy(&*found->second));
    for (const auto& [name, symbol] : scope)
        if (symbol->has<semantics::ProcBindingDetails>()) copy.bindings.push_back(annotator.copy(&*symbol));
    for (const auto& [name, symbol] : type.finals()) copy.finals.push_back(annotator.copy(&*symbol));
}

void copy_procedure(Annotator& annotator, const semantics::Symbol& symbol, Symbol& copy) {
    const semantics::Symbol* interface = &symbol;
    if (const auto* entity = symbol.detailsIf<semantics::ProcEntityDetails>()) {
        if (entity->procInterface()) interface = &entity->procInterface()->GetUltimate();
        copy.interface = annotator.copy(entity->procInterface());
        copy.passed = entity->passName().value_or(parser::CharBlock()).ToString();
        copy.target = annotator.copy(entity->init().value_or(nullptr));
        if (entity->init()) copy.traits.insert("Initialised");
        if (semantics::IsPointer(symbol) && semantics::IsSaved(symbol)) copy.traits.insert("Saved");
    }
    if (const auto* binding = symbol.detailsIf<semantics::ProcBindingDetails>()) {
        interface = &binding->symbol().GetUltimate();
        copy.target = annotator.copy(interface);
        copy.passed = binding->passName().value_or(parser::CharBlock()).ToString();
    }
    const auto* subprogram = interface->detailsIf<semantics::SubprogramDetails>();
    if (!subprogram) return;
    for (const semantics::Symbol* dummy : subprogram->dummyArgs())
        copy.members.push_back(annotator.copy(dummy));
    if (subprogram->isFunction()) copy.result = annotator.copy(&subprogram->result());
    if (interface != &symbol) return;
    copy.interface = annotator.copy(subprogram->moduleInterface());
    if (subprogram->isInterface()) copy.traits.insert("Interface");
    if (subprogram->entryScope()) copy.traits.insert("Entry");
}

void copy_details(Annotator& annotator, const semantics::Symbol& symbol, Symbol& copy) {
    if (const auto* object = symbol.detailsIf<semantics::ObjectEntityDetails>())
        copy_object(annotator, symbol, *object, copy);
    if (const auto* generic = symbol.detailsIf<semantics::GenericDetails>()) {
        for (const semantics::Symbol& specific : generic->specificProcs())
            copy.members.push_back(annotator.copy(&specific));
        copy.target = annotator.copy(generic->derivedType());
    }
    if (const auto* namelist = symbol.detailsIf<semantics::NamelistDetails>())
        for (const semantics::Symbol& object : namelist->objects())
            copy.members.push_back(annotator.copy(&object));
    if (const auto* block = symbol.detailsIf<semantics::CommonBlockDetails>())
        for (const auto& object : block->objects()) copy.members.push_back(annotator.copy(&*object));
    if (const auto* module = symbol.detailsIf<semantics::ModuleDetails>(); module && module->isSubmodule())
        copy.traits.insert("Submodule");
    if (const auto* type = symbol.detailsIf<semantics::DerivedTypeDetails>(); type && symbol.scope())
        copy_derived_type(annotator, *symbol.scope(), *type, copy);
    copy_procedure(annotator, symbol, copy);
}

/// Flang's intrinsic modules take names from modules of its own, which start with `__`.
void note_import(const semantics::Symbol& local, Symbol& copy) {
    for (const semantics::Symbol* link = &local; link;) {
        const semantics::Scope& owner = link->owner();
        if (owner.IsModule() && *owner.symbol()->name().begin() != '_') {
            copy.import_module = owner.symbol()->name().ToString();
            copy.import_name = link->name().ToString();
        }
        const auto* use = link->detailsIf<semantics::UseDetails>();
        const auto* host = link->detailsIf<semantics::HostAssocDetails>();
        link = use ? &use->symbol() : host ? &host->symbol() : nullptr;
    }
}

} // namespace

void Annotator::name_file(const parser::SourceFile& file, const std::string& name) {
    names_[&file] = std::make_shared<const std::string>(name);
}

ir::Position Annotator::position(const std::optional<parser::ProvenanceRange>& range) {
    if (!range || !sources.IsValid(range->start())) return {};
    const auto place = sources.GetSourcePosition(range->start());
    if (!place) return {};
    const parser::SourceFile& file = *place->sourceFile;
    if (names_.count(&file) == 0) name_file(file, file.path());
    return {names_[&file], place->trueLineNumber, place->column};
}

ir::Position Annotator::position(const char* character) {
    return position(cooked.GetProvenanceRange(parser::CharBlock(character, 1)));
}

const Symbol* Annotator::copy(const semantics::Symbol* local) {
    if (!local) return nullptr;
    const semantics::Symbol& symbol = local->GetUltimate();
    if (const auto found = symbols_.find(&symbol); found != symbols_.end()) {
        if (local != &symbol && found->second->import_module.empty()) note_import(*local, *found->second);
        return found->second;
    }
    Symbol& copied = tree_.symbols.emplace_back();
    symbols_[&symbol] = &copied;
    copied.name = symbol.name().ToString();
    if (!symbol.name().empty()) copied.position = position(symbol.name().begin());
    copied.scope = copy(symbol.owner());
    if (symbol.scope()) copied.inner = copy(*symbol.scope());
    copied.type = copy_type(*this, evaluate::DynamicType::From(symbol));
    copied.offset = static_cast<std::int64_t>(symbol.offset());
    copied.size = static_cast<std::int64_t>(symbol.size());
    if (const std::string* binding = symbol.GetBindName()) copied.binding = *binding;
    note_import(*local, copied);
    copy_traits(symbol, copied);
    copy_details(*this, symbol, copied);
    return &copied;
}

const Scope* Annotator::copy(const semantics::Scope& scope) {
    if (const auto found = scopes_.find(&scope); found != scopes_.end()) return found->second;
    Scope& copied = tree_.scopes.emplace_back();
    scopes_[&scope] = &copied;
    copied.kind = semantics::Scope::EnumToString(scope.kind());
    if (!scope.IsTopLevel()) copied.parent = copy(scope.parent());
    copied.symbol = copy(scope.symbol());
    for (const auto& [name, block] : scope.commonBlocks()) copied.common_blocks.push_back(copy(&*block));
    for (const semantics::EquivalenceSet& set : scope.equivalenceSets()) {
        std::vector<Equivalent>& objects = copied.equivalences.emplace_back();
        objects.reserve(set.size());
        for (const semantics::EquivalenceObject& object : set)
            objects.push_back({copy(&object.symbol), object.subscripts});
    }
    return &copied;
}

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
    node.type = copy_type(annotator, expr.v->GetType());
    node.rank = expr.v->Rank();
    if (auto constant = copy_constant(annotator, *expr.v))
        node.constant = std::make_shared<Constant>(std::move(*constant));
    if (const evaluate::ProcedureRef* call = evaluate::UnwrapProcedureRef(*expr.v))
        annotate(annotator, node, *call);
}

void annotate(Annotator& annotator, Node& node, const evaluate::GenericAssignmentWrapper& assignment) {
    if (const auto* call = assignment.v ? std::get_if<evaluate::ProcedureRef>(&assignment.v->u) : nullptr)
        annotate(annotator, node, *call);
}

} // namespace ebbtide::frontend::fortran
