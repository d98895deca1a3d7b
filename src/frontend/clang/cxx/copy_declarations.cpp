// Types, classes, variables and functions. Those of the library are copied only when code reaches them.
#include "frontend/clang/cxx/copier.h"
#include "frontend/clang/cxx/library.h"
#include "ir/cuda.h"

#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclTemplate.h>

namespace ebbtide::frontend::cxx {
namespace {
using llvm::dyn_cast;
using llvm::isa;

bool can_be_named(const clang::CXXRecordDecl* record) {
    if (record->isLocalClass() || record->isLambda() || !record->hasNameForLinkage()) return false;
    const auto* outer = dyn_cast<clang::CXXRecordDecl>(record->getDeclContext());
    return !outer || (record->getAccess() == clang::AS_public && can_be_named(outer));
}

bool is_assignable(const clang::CXXRecordDecl* record) {
    if (!record) return true;
    if (!record->hasDefinition() || !record->hasDefaultConstructor()) return false;
    return record->hasSimpleCopyAssignment() || record->hasSimpleMoveAssignment() ||
           llvm::any_of(record->methods(), [](const clang::CXXMethodDecl* method) {
               return method->getOverloadedOperator() == clang::OO_Equal && !method->isDeleted();
           });
}

/// What the model of CUDA makes of `__shared__`.
std::string memory_mark(const clang::VarDecl* var) {
    for (const clang::AnnotateAttr* note : var->specific_attrs<clang::AnnotateAttr>())
        for (const std::string_view mark : {ir::shared_mark, ir::dynamic_shared_mark})
            if (std::string_view(note->getAnnotation()) == mark) return std::string(mark);
    return "";
}

bool is_in_std(const clang::DeclContext* scope) {
    for (; scope; scope = scope->getParent())
        if (const auto* space = dyn_cast<clang::NamespaceDecl>(scope))
            if (space->getName() == "std" || space->getName() == "__gnu_cxx") return true;
    return false;
}

} // namespace

Copier::Copier(clang::ASTContext& context, std::string path, Tree& tree)
    : context_(context), path_(std::move(path)), tree_(tree), mangler_(context.createMangleContext()),
      policy_(context.getLangOpts()) {
    policy_.SuppressUnwrittenScope = true;
    policy_.SuppressTagKeyword = true;
    policy_.AnonymousTagLocations = false;
}

void Copier::copy_all() {
    for (const clang::Decl* decl : context_.getTranslationUnitDecl()->decls()) visit(decl);
    for (; !undefined_.empty(); undefined_.pop_front())
        define(undefined_.front().first, *undefined_.front().second);
}

void Copier::visit(const clang::Decl* decl) {
    const auto* named = dyn_cast<clang::NamedDecl>(decl);
    const bool is_own = !is_library(decl);
    if (named && named->getIdentifier() && decl->getDeclContext()->getRedeclContext()->isFileContext())
        tree_.names[path_].insert(named->getName().str());
    if (!is_own && !isa<clang::LinkageSpecDecl>(decl)) return;
    if (const auto* pattern = dyn_cast<clang::FunctionTemplateDecl>(decl)) {
        tree_.templates[path_].insert(qualified(pattern));
        for (const clang::FunctionDecl* instance : pattern->specializations()) visit(instance);
    } else if (const auto* pattern = dyn_cast<clang::ClassTemplateDecl>(decl)) {
        tree_.templates[path_].insert(qualified(pattern));
        if (pattern->isCanonicalDecl())
            for (const clang::CXXRecordDecl* instance : pattern->specializations()) visit(instance);
    } else if (decl->isTemplated()) {
        return;
    } else if (const auto* befriended = dyn_cast<clang::FriendDecl>(decl)) {
        if (befriended->getFriendDecl() && befriended->getFriendDecl()->getAsFunction())
            visit(befriended->getFriendDecl());
    } else if (const auto* routine = dyn_cast<clang::FunctionDecl>(decl)) {
        if (routine->doesThisDeclarationHaveABody() && !routine->isImplicit()) function(routine);
    } else if (const auto* var = dyn_cast<clang::VarDecl>(decl)) {
        variable(var);
    } else if (const auto* scope = dyn_cast<clang::DeclContext>(decl)) {
        const auto* cls = dyn_cast<clang::CXXRecordDecl>(decl);
        if (cls && cls->isThisDeclarationADefinition()) type(context_.getRecordType(cls));
        for (const clang::Decl* inner : scope->decls()) visit(inner);
    }
}

ir::Position Copier::position(clang::SourceLocation location) {
    const clang::SourceManager& sources = context_.getSourceManager();
    if (location.isInvalid() || sources.isInSystemHeader(sources.getExpansionLoc(location))) return {};
    return positions_.of(sources, location);
}

bool Copier::is_library(const clang::Decl* decl) const {
    const clang::SourceManager& sources = context_.getSourceManager();
    const auto* routine = dyn_cast<clang::FunctionDecl>(decl);
    if (routine && !routine->hasBody() &&
        (routine->getBuiltinID() != 0 || routine->isReplaceableGlobalAllocationFunction()))
        return true;
    return decl->getLocation().isInvalid() ||
           sources.isInSystemHeader(sources.getExpansionLoc(decl->getLocation()));
}

bool Copier::is_model(const clang::Decl* decl) const {
    const clang::SourceManager& sources = context_.getSourceManager();
    return sources.getFilename(sources.getExpansionLoc(decl->getLocation())).starts_with(model_folder);
}

bool Copier::is_foreign(clang::QualType type) {
    type = type.getCanonicalType();
    // One of Open MPI's handles is just a value, and so may be an element of a container.
    if (const auto* handle = type->isPointerType() ? type->getPointeeCXXRecordDecl() : nullptr;
        handle && handle->getName().starts_with("ompi_"))
        return false;
    if (type->isPointerType() || type->isReferenceType()) return is_foreign(type->getPointeeType());
    if (type->isArrayType()) return is_foreign(context_.getBaseElementType(type));
    if (const clang::CXXRecordDecl* cls = type->getAsCXXRecordDecl()) return is_foreign(cls);
    if (type->isVoidType() || type->isNullPtrType() || type->isFunctionProtoType()) return false;
    return type->isIncompleteType() || !c::scalar_of(context_, type);
}

bool Copier::is_foreign(const clang::TemplateArgument& argument) {
    if (argument.getKind() == clang::TemplateArgument::Pack)
        return llvm::any_of(argument.pack_elements(), [&](const auto& item) { return is_foreign(item); });
    return argument.getKind() == clang::TemplateArgument::Type && is_foreign(argument.getAsType());
}

bool Copier::is_foreign(const clang::CXXRecordDecl* record) {
    const auto [known, is_new] = foreign_classes_.emplace(record->getCanonicalDecl(), false);
    if (!is_new) return known->second;
    const bool is_complete = record->hasDefinition();
    if (is_complete) record = record->getDefinition();
    bool& verdict = known->second;
    // That of std::optional has only one field with data, so it can be a struct.
    if (record->isUnion() && !(is_library(record) && record->getName() == "_Storage")) return verdict = true;
    if (!is_library(record))
        return verdict =
                   is_complete && llvm::any_of(record->bases(), [&](const clang::CXXBaseSpecifier& base) {
                       return is_foreign(base.getType());
                   });
    const std::string name = record->getNameAsString();
    if (name == "allocator" || name == "ompi_status_public_t" || name == "MPI_Status") return false;
    if (is_model(record) && !is_in_std(record)) return verdict = !is_complete; // CUDA's
    // A tag or a function object, such as std::plus<>.
    const bool is_empty = is_complete && record->isEmpty() &&
                          (record->isTriviallyCopyable() || name.find("allocator") != std::string::npos) &&
                          !llvm::StringRef(qualified(record)).starts_with("std::chrono");
    if (!is_in_std(record) ||
        !(is_model(record) || record->isLambda() || is_empty || is_transparent_class(name)) ||
        name == "bad_function_call")
        return verdict = true;
    const auto* instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(record);
    return verdict = instance && llvm::any_of(instance->getTemplateArgs().asArray(),
                                              [&](const auto& item) { return is_foreign(item); });
}

bool Copier::is_foreign(const clang::FunctionDecl* function) {
    const auto* method = dyn_cast<clang::CXXMethodDecl>(function);
    if (method && is_foreign(method->getParent())) return true;
    if (!is_library(function)) return false;
    if (is_opaque_function(function->getNameAsString()) || is_foreign(function->getReturnType())) return true;
    if (is_model(function) || (method && !isa<clang::CXXConstructorDecl>(method))) return false;
    return (!function->isExternC() && !function->isReplaceableGlobalAllocationFunction() &&
            function->getBuiltinID() == 0 && !is_in_std(function)) ||
           llvm::any_of(function->parameters(),
                        [&](const clang::ParmVarDecl* p) { return is_foreign(p->getType()); });
}

std::string Copier::spelling(clang::QualType type) const {
    return type.getCanonicalType().getAsString(policy_);
}

std::string Copier::spelling(llvm::ArrayRef<clang::TemplateArgument> arguments) const {
    std::string text;
    llvm::raw_string_ostream stream(text);
    clang::printTemplateArgumentList(stream, arguments, policy_);
    return text;
}

std::string Copier::scope_of(const clang::DeclContext* scope) const {
    if (const auto* cls = dyn_cast<clang::CXXRecordDecl>(scope);
        cls && !cls->isDependentContext() && !cls->isLocalClass())
        return spelling(context_.getRecordType(cls));
    if (scope->isTranslationUnit()) return "";
    const auto* named = dyn_cast<clang::NamedDecl>(scope);
    if (!named || named->getNameAsString().empty() || scope->isInlineNamespace())
        return scope_of(scope->getParent());
    return qualified(named);
}

std::string Copier::qualified(const clang::NamedDecl* decl) const {
    const std::string scope = scope_of(decl->getDeclContext());
    return (scope.empty() ? "" : scope + "::") + decl->getNameAsString();
}

std::string Copier::symbol_of(const clang::NamedDecl* decl) {
    if (!mangler_->shouldMangleDeclName(decl)) return decl->getNameAsString();
    clang::GlobalDecl global;
    if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(decl))
        global = {constructor, clang::Ctor_Complete};
    else if (const auto* destructor = dyn_cast<clang::CXXDestructorDecl>(decl))
        global = {destructor, clang::Dtor_Complete};
    else if (const auto* routine = dyn_cast<clang::FunctionDecl>(decl))
        global = clang::GlobalDecl(routine);
    else
        global = llvm::cast<clang::VarDecl>(decl);
    std::string symbol;
    llvm::raw_string_ostream stream(symbol);
    mangler_->mangleName(global, stream);
    return symbol;
}

const Type* Copier::type(clang::QualType from) {
    from = from.getCanonicalType();
    const Type*& known = types_[from.getAsOpaquePtr()];
    if (known) return known;
    Type& to = tree_.types.emplace_back();
    known = &to;
    to.is_const = context_.getBaseElementType(from).isConstQualified();
    to.spelling = spelling(from.getUnqualifiedType());
    if (!from->isIncompleteType() && from->isObjectType() && !from->isPlaceholderType() &&
        !from->isUndeducedType() && from->isConstantSizeType())
        to.bytes = context_.getTypeSizeInChars(from).getQuantity();
    const clang::CXXRecordDecl* cls = from->getAsCXXRecordDecl();
    if (from->isVoidType()) {
        to.kind = Type::Void;
    } else if (const auto* callable = from->getAs<clang::FunctionProtoType>()) {
        to.kind = Type::Callable;
        to.element = type(callable->getReturnType());
        for (const clang::QualType parameter : callable->param_types())
            to.parameters.push_back(type(parameter));
    } else if (from->isPointerType() || from->isReferenceType() || from->isNullPtrType()) {
        to.kind = from->isReferenceType() ? Type::Reference : Type::Pointer;
        to.element = type(from->isNullPtrType() ? context_.VoidTy : from->getPointeeType());
    } else if (const clang::ArrayType* array = context_.getAsArrayType(from)) {
        to.kind = Type::Array;
        to.element = type(array->getElementType());
        if (const auto* fixed = dyn_cast<clang::ConstantArrayType>(array)) to.count = fixed->getSExtSize();
        if (const auto* varying = dyn_cast<clang::VariableArrayType>(array))
            to.extent = copy(varying->getSizeExpr());
    } else if (is_foreign(from)) {
        to.is_assignable = is_assignable(cls);
    } else if (cls) {
        to.kind = Type::Record;
        to.record = record(cls);
    } else {
        to.kind = Type::Scalar;
        to.scalar = c::scalar_of(context_, from).value_or(ir::Type::I32);
        const auto* enumeration = from->getAs<clang::EnumType>();
        to.is_enum = enumeration != nullptr;
        to.bare_spelling = enumeration ? spelling(enumeration->getDecl()->getIntegerType()) : to.spelling;
    }
    return &to;
}

const Class* Copier::record(const clang::CXXRecordDecl* from) {
    const Class*& known = classes_[from->getCanonicalDecl()];
    if (known) return known;
    const clang::QualType own = context_.getRecordType(from);
    std::string key = from->isExternallyVisible() ? "" : path_ + ":";
    llvm::raw_string_ostream stream(key);
    mangler_->mangleCXXRTTIName(own, stream);
    Class& to = tree_.classes[key];
    known = &to;
    const clang::TypedefNameDecl* alias = from->getTypedefNameForAnonDecl();
    to.name = alias ? alias->getNameAsString() : from->isLambda() ? "lambda" : from->getNameAsString();
    to.spelling = spelling(own);
    if (to.is_complete || !from->hasDefinition()) return &to;
    from = from->getDefinition();
    to.is_complete = true;
    to.is_library = is_library(from);
    to.is_polymorphic = from->isPolymorphic();
    to.is_abstract = from->isAbstract();
    to.has_name = can_be_named(from) && (!is_model(from) || !to.name.starts_with("__"));
    to.is_plain = from->isTrivial() && to.has_name && !is_model(from);
    to.bytes = context_.getTypeSizeInChars(own).getQuantity();
    to.position = position(from->getLocation());
    // All exist before their types are copied, which may lead back here.
    for (const clang::FieldDecl* held : from->fields())
        to.fields.push_back({held->getNameAsString(), nullptr, &to, held->getAccess() == clang::AS_public,
                             held->isBitField(),
                             static_cast<std::int64_t>(context_.getFieldOffset(held) / 8)});
    for (const clang::FieldDecl* held : from->fields())
        to.fields[held->getFieldIndex()].type = type(held->getType());
    if (from->isLambda()) {
        auto held = to.fields.begin();
        for (const clang::LambdaCapture& capture : from->captures())
            (held++)->name =
                capture.capturesVariable() ? capture.getCapturedVar()->getNameAsString() : "self";
    }
    for (const clang::CXXBaseSpecifier& base : from->bases())
        to.bases.push_back(record(base.getType()->getAsCXXRecordDecl()));
    for (const clang::CXXMethodDecl* method : from->methods())
        if (method->isVirtual() && !isa<clang::CXXDestructorDecl>(method))
            to.virtuals.push_back(function(method));
    if (const clang::CXXDestructorDecl* destructor = from->getDestructor();
        destructor && destructor->isUserProvided())
        to.destructor = function(destructor);
    return &to;
}

const Field* Copier::field(const clang::FieldDecl* from) {
    const auto* owner = llvm::cast<clang::CXXRecordDecl>(from->getParent());
    return is_foreign(owner) ? nullptr : &record(owner)->fields.at(from->getFieldIndex());
}

const Variable* Copier::variable(const clang::VarDecl* from) {
    const Variable*& known = variables_[from->getCanonicalDecl()];
    if (known) return known;
    const clang::VarDecl* definition = from->getDefinition();
    if (definition) from = definition;
    const bool is_global = from->hasGlobalStorage() && !from->isStaticLocal();
    Variable& to = is_global
                       ? tree_.globals[(from->isExternallyVisible() ? "" : path_ + ":") + symbol_of(from)]
                       : tree_.locals.emplace_back();
    known = &to;
    if (to.is_defined) return &to;
    to.kind = is_global                       ? Variable::Global
              : isa<clang::ParmVarDecl>(from) ? Variable::Parameter
              : from->isStaticLocal()         ? Variable::StaticLocal
                                              : Variable::Local;
    to.name = from->getNameAsString() + memory_mark(from);
    if (is_global) to.container = scope_of(from->getDeclContext());
    to.type = type(from->getType());
    to.is_static = !from->isExternallyVisible() || from->isInline();
    to.is_defined = definition != nullptr;
    to.is_thread_local = from->getTLSKind() != clang::VarDecl::TLS_None;
    to.is_library = is_library(from);
    to.is_returned = from->isNRVOVariable();
    to.file = path_;
    to.position = position(from->getLocation());
    const clang::VarDecl* initialised = nullptr;
    const clang::Expr* initialiser =
        to.kind == Variable::Parameter ? nullptr : from->getAnyInitializer(initialised);
    if (!initialiser || initialiser->isValueDependent()) return &to;
    const bool may_be_constant =
        from->getType().isConstant(context_) && !is_foreign(from->getType()) &&
        (from->hasGlobalStorage() || to.type->kind == Type::Array || from->isConstexpr());
    if (const clang::APValue* value = may_be_constant ? initialised->evaluateValue() : nullptr)
        to.initialiser = constant(*value, from->getType());
    to.is_constant = to.initialiser != nullptr;
    if (!to.initialiser && !is_global) to.initialiser = copy(initialiser);
    return &to;
}

void Copier::name_function(const clang::FunctionDecl* from, Function& to) {
    const clang::TemplateArgumentList* arguments = from->getTemplateSpecializationArgs();
    const std::string suffix = arguments ? spelling(arguments->asArray()) : "";
    to.name = as_identifier(from->getNameAsString());
    to.title = qualified(from) + suffix;
    to.container = scope_of(from->getEnclosingNamespaceContext());
    const auto found = from->getDeclContext()->getRedeclContext()->lookup(from->getDeclName());
    const bool is_overloaded = std::distance(found.begin(), found.end()) > 1;
    std::string list;
    for (const clang::ParmVarDecl* parameter : from->parameters()) {
        const clang::QualType given = parameter->getType().getUnqualifiedType();
        const unsigned number = parameter->getFunctionScopeIndex();
        const bool needs_cast = given->isEnumeralType() || given->isRValueReferenceType() ||
                                (is_overloaded && given->isArithmeticType());
        const std::string operand = "$" + std::to_string(number + (to.self ? 1 : 0));
        to.signature += (number > 0 ? ", " : "") + spelling(given);
        list += (number > 0 ? ", " : "") +
                (needs_cast ? "static_cast<" + spelling(given) + ">(" + operand + ")" : operand);
    }
    to.signature = "(" + to.signature + (to.self && to.self->is_const ? ") const" : ")");
    to.call_text = (to.self ? "($0)->" + from->getNameAsString() + suffix : to.title) + "(" + list + ")";
}

Function* Copier::function(const clang::FunctionDecl* from) {
    Function*& known = functions_[from->getCanonicalDecl()];
    if (known) return known;
    const clang::FunctionDecl* definition = from->getDefinition();
    if (definition) from = definition;
    const std::string symbol = symbol_of(from);
    Function& to =
        tree_.functions[(from->isExternallyVisible() && !from->isMain() ? "" : path_ + ":") + symbol];
    known = &to;
    const bool is_marked = !is_library(from) && c::is_marked_passive(context_.getSourceManager(), from);
    to.is_passive = to.is_passive || is_marked;
    if (to.body) return &to;
    const auto* method = dyn_cast<clang::CXXMethodDecl>(from);
    to.symbol = symbol;
    to.type = type(from->getType());
    if (method && method->isInstance()) to.self = type(method->getFunctionObjectParameterType());
    to.is_library = is_library(from);
    to.is_foreign = is_foreign(from);
    to.has_c_linkage = from->isExternC() || from->isMain();
    to.is_inline = from->isInlined() || from->isTemplateInstantiation();
    to.is_internal = !from->isExternallyVisible();
    to.is_hidden = method && (method->getAccess() != clang::AS_public || !can_be_named(method->getParent()) ||
                              isa<clang::CXXConstructorDecl, clang::CXXDestructorDecl>(method));
    to.is_constructor = isa<clang::CXXConstructorDecl>(from);
    to.is_variadic = from->isVariadic();
    to.never_returns = from->isNoReturn();
    to.file = path_;
    to.position = position(from->getLocation());
    name_function(from, to);
    to.parameters.clear();
    for (const clang::ParmVarDecl* parameter : from->parameters())
        to.parameters.push_back(variable(parameter));
    if (method && !to.is_foreign && to.overridden.empty())
        for (const clang::CXXMethodDecl* earlier : method->overridden_methods())
            to.overridden.push_back(function(earlier));
    if (definition && definition->getBody() && !(to.is_library && (to.is_foreign || to.has_c_linkage)))
        undefined_.emplace_back(definition, &to);
    return &to;
}

void Copier::define(const clang::FunctionDecl* from, Function& to) {
    current_ = from;
    captures_.clear();
    captured_this_ = nullptr;
    if (const auto* method = dyn_cast<clang::CXXMethodDecl>(from);
        method && method->getParent()->isLambda() && method->getOverloadedOperator() == clang::OO_Call)
        method->getParent()->getCaptureFields(captures_, captured_this_);
    to.first_statement = position(from->getBody()->getBeginLoc());
    ++to.first_statement.column;
    to.end = position(from->getBody()->getEndLoc());
    to.body = body_of(from);
}

std::vector<ir::Diagnostic> copy_file(const std::string& path, const std::vector<std::string>& flags,
                                      const std::map<std::string, std::string>& given_files, Tree& tree) {
    std::vector<ir::Diagnostic> errors;
    const auto unit = c::run_clang(path, flags, errors, given_files);
    if (!errors.empty()) return errors;
    Copier(unit->getASTContext(), path, tree).copy_all();
    for (const auto& macro : unit->getPreprocessor().macros())
        tree.names[path].insert(macro.first->getName().str());
    return {};
}

} // namespace ebbtide::frontend::cxx
