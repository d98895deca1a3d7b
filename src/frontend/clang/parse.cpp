// Copies Clang's tree of a C file. It decides nothing, because it is slow to compile.
#include "frontend/clang/run_clang.h"
#include "frontend/clang/syntax.h"
#include "frontend/clang/usage.h"

#include <clang/AST/Stmt.h>

namespace ebbtide::frontend::c {
namespace {
using llvm::dyn_cast;
using llvm::isa;

class Copier {
public:
    Copier(clang::ASTContext& context, Unit& unit) : context_(context), unit_(unit) {}

    void copy_file() {
        for (const clang::Decl* decl : context_.getTranslationUnitDecl()->decls()) {
            if (const auto* named = dyn_cast<clang::NamedDecl>(decl); named && named->getIdentifier())
                unit_.names.insert(named->getName().str());
            if (const auto* list = dyn_cast<clang::EnumDecl>(decl))
                for (const auto* item : list->enumerators()) unit_.names.insert(item->getName().str());
            if (is_system(decl)) continue;
            if (const auto* var = dyn_cast<clang::VarDecl>(decl)) variable(var);
            const auto* defined = dyn_cast<clang::FunctionDecl>(decl);
            if (defined && defined->doesThisDeclarationHaveABody())
                function(defined)->body = block(defined->getBody());
        }
    }

private:
    ir::Position position(clang::SourceLocation location) {
        return positions_.of(context_.getSourceManager(), location);
    }

    bool is_system(const clang::Decl* decl) const {
        const clang::SourceManager& sources = context_.getSourceManager();
        return decl->isImplicit() || sources.isInSystemHeader(sources.getExpansionLoc(decl->getLocation()));
    }

    void describe_record(const clang::RecordDecl* record, Type& to) {
        to.kind = record->isUnion() ? Type::Union : Type::Struct;
        to.position = position(record->getLocation());
        to.is_system = is_system(record);
        const clang::TypedefNameDecl* alias = record->getTypedefNameForAnonDecl();
        if (alias) to.spelling = alias->getNameAsString();
        to.must_dissolve = (!alias && !record->getIdentifier()) || record->getParentFunctionOrMethod();
        for (const clang::FieldDecl* field : record->fields())
            to.fields.push_back(
                {field->getNameAsString(), type(field->getType()),
                 field->isAnonymousStructOrUnion() ? "$0" : "", field->isBitField(),
                 field->isBitField() ? static_cast<int>(field->getBitWidthValue(context_)) : 0});
    }

    const Type* type(clang::QualType from) {
        from = from.getCanonicalType();
        const Type*& known = types_[from.getAsOpaquePtr()];
        if (known) return known;
        Type& to = unit_.types.emplace_back();
        known = &to;
        to.is_const = context_.getBaseElementType(from).isConstQualified();
        to.spelling = from.getUnqualifiedType().getAsString();
        if (from->isVoidType()) {
            to.kind = Type::Void;
        } else if (from->isFunctionType()) {
            to.kind = Type::Function;
        } else if (from->isPointerType()) {
            to.kind = Type::Pointer;
            to.element = type(from->getPointeeType());
        } else if (const clang::ArrayType* array = context_.getAsArrayType(from)) {
            to.kind = Type::Array;
            to.element = type(array->getElementType());
            if (const auto* fixed = dyn_cast<clang::ConstantArrayType>(array))
                to.count = fixed->getSExtSize();
            if (const auto* varying = dyn_cast<clang::VariableArrayType>(array))
                to.extent = extent(varying->getSizeExpr());
        } else if (const clang::RecordDecl* record = from->getAsRecordDecl()) {
            describe_record(record, to);
        } else if (const auto* complex = from->getAs<clang::ComplexType>()) {
            to.kind = Type::Complex;
            to.element = type(complex->getElementType());
        } else if (const auto scalar = from->isIncompleteType() ? std::nullopt : scalar_of(context_, from)) {
            to.kind = Type::Scalar;
            to.scalar = *scalar;
        }
        if (!from->isIncompleteType() && !from->isFunctionType() && !from->isPlaceholderType() &&
            from->isConstantSizeType())
            to.bytes = context_.getTypeSizeInChars(from).getQuantity();
        return &to;
    }

    /// One node for each place in the source, since that is where the extent is evaluated.
    const Node* extent(const clang::Expr* size) {
        const Node*& known = extents_[size];
        if (!known) known = copy(size);
        return known;
    }

    const Declaration* variable(const clang::VarDecl* from) {
        const Declaration*& known = variables_[from->getCanonicalDecl()];
        if (known) return known;
        Declaration& to = unit_.declarations.emplace_back();
        known = &to;
        const clang::VarDecl* definition = from->getDefinition();
        for (const clang::VarDecl* other : from->redecls())
            if (!definition && other->isThisDeclarationADefinition()) definition = other;
        if (definition) from = definition;
        const auto* parameter = dyn_cast<clang::ParmVarDecl>(from);
        to.kind = parameter                 ? Declaration::Parameter
                  : from->isStaticLocal()   ? Declaration::StaticLocal
                  : from->hasLocalStorage() ? Declaration::Local
                                            : Declaration::Global;
        to.name = from->getNameAsString();
        to.type = type(from->getType());
        if (parameter) to.written_type = type(parameter->getOriginalType());
        to.is_static = !from->isExternallyVisible();
        to.is_defined = definition != nullptr;
        to.is_thread_local = from->getTLSKind() != clang::VarDecl::TLS_None;
        to.is_system = is_system(from);
        to.position = position(from->getLocation());
        const bool is_table = to.type->is_const && to.type->kind == Type::Array;
        if (from->hasInit())
            to.initialiser =
                from->hasGlobalStorage() || is_table ? evaluated(from->getInit()) : copy(from->getInit());
        return &to;
    }

    Function* function(const clang::FunctionDecl* from) {
        Function*& known = functions_[from->getCanonicalDecl()];
        if (known) return known;
        Function& to = unit_.functions.emplace_back();
        known = &to;
        const clang::FunctionDecl* definition = from->getDefinition();
        if (definition) from = definition;
        to.name = from->getNameAsString();
        to.result = type(from->getReturnType());
        for (const clang::ParmVarDecl* parameter : from->parameters())
            to.parameters.push_back(variable(parameter));
        // An old program may declare `double sqrt();` itself.
        to.is_system = is_system(from) || (!definition && from->getBuiltinID() != 0);
        to.is_static = !from->isExternallyVisible() || (definition && !to.is_system && from->isInlined() &&
                                                        !from->isInlineDefinitionExternallyVisible());
        to.is_variadic = from->isVariadic();
        to.type = type(from->getType());
        to.never_returns = from->isNoReturn();
        to.is_passive = !to.is_system && is_marked_passive(context_.getSourceManager(), from);
        if (const auto* label = from->getAttr<clang::AsmLabelAttr>(); label && !to.is_system)
            to.binding = label->getLabel().str();
        if (definition && definition->hasBody()) {
            to.first_statement = position(definition->getBody()->getBeginLoc());
            ++to.first_statement.column;
            to.end = position(definition->getBody()->getEndLoc());
        }
        to.position = position(from->getLocation());
        return &to;
    }

    Node* make(Syntax kind, const clang::Stmt* from, std::vector<const Node*> children = {},
               llvm::StringRef text = "") {
        Node& node =
            unit_.nodes.emplace_back(Node{.kind = kind, .children = std::move(children), .text = text.str()});
        node.position = position(from->getBeginLoc());
        if (const auto* expr = dyn_cast<clang::Expr>(from)) node.type = type(expr->getType());
        return &node;
    }

    std::vector<const Node*> children(const clang::Stmt* from) {
        std::vector<const Node*> all;
        for (const clang::Stmt* child : from->children()) all.push_back(copy(child));
        return all;
    }

    /// Null unless it is a number that is known now.
    const Node* number(const clang::Expr* from) {
        clang::Expr::EvalResult result;
        if (type(from->getType())->kind != Type::Scalar || !from->EvaluateAsRValue(result, context_) ||
            result.HasSideEffects || !(result.Val.isInt() || result.Val.isFloat()))
            return nullptr;
        Node* node = make(result.Val.isInt() ? Syntax::Integer : Syntax::Real, from);
        if (result.Val.isInt()) node->integer = result.Val.getInt().extOrTrunc(64).getSExtValue();
        if (result.Val.isFloat()) node->real = result.Val.getFloat().convertToDouble();
        return node;
    }

    const Node* evaluated(const clang::Expr* from) {
        if (!from) return nullptr;
        if (const Node* known = number(from)) return known;
        const auto* list = dyn_cast<clang::InitListExpr>(from);
        if (!list) return copy(from);
        std::vector<const Node*> items;
        for (const clang::Expr* item : list->inits()) items.push_back(evaluated(item));
        return make(Syntax::List, from, std::move(items));
    }

    const Node* copy(const clang::Stmt* from) {
        if (!from) return nullptr;
        const auto* expr = dyn_cast<clang::Expr>(from);
        if (!expr) return statement(from);
        expr = expr->IgnoreParens();
        const Node* node = expression(expr);
        const bool may_fold = node->kind != Syntax::Variable && node->kind != Syntax::Integer &&
                              expr->getType()->isIntegerType() &&
                              llvm::all_of(node->children, [](const Node* child) {
                                  return child && child->kind == Syntax::Integer;
                              });
        const Node* folded = may_fold ? number(expr) : nullptr;
        return folded ? folded : node;
    }

    const Node* reference(const clang::DeclRefExpr* from) {
        Node* node = make(Syntax::Other, from, {}, "name");
        if (const auto* var = dyn_cast<clang::VarDecl>(from->getDecl())) {
            node->kind = Syntax::Variable;
            node->variable = variable(var);
        } else if (const auto* callee = dyn_cast<clang::FunctionDecl>(from->getDecl())) {
            node->kind = Syntax::Function;
            node->function = function(callee);
        }
        return node;
    }

    const Node* binary(const clang::BinaryOperator* from) {
        if (!from->isAssignmentOp()) return make(Syntax::Binary, from, children(from), from->getOpcodeStr());
        Node* node = make(Syntax::Assign, from, children(from), from->getOpcodeStr().drop_back());
        if (const auto* compound = dyn_cast<clang::CompoundAssignOperator>(from))
            node->operand_type = type(compound->getComputationResultType());
        return node;
    }

    const Node* member(const clang::MemberExpr* from) {
        const Node* object = copy(from->getBase());
        if (from->isArrow()) {
            Node* pointee = make(Syntax::Unary, from, {object}, "*");
            pointee->type = object->type->element;
            object = pointee;
        }
        Node* node = make(Syntax::Member, from, {object});
        if (const auto* field = dyn_cast<clang::FieldDecl>(from->getMemberDecl()))
            node->integer = field->getFieldIndex();
        return node;
    }

    const Node* expression(const clang::Expr* from) {
        if (isa<clang::FloatingLiteral, clang::IntegerLiteral, clang::ConstantExpr, clang::OffsetOfExpr>(
                from))
            if (const Node* known = number(from)) return known;
        if (const auto* name = dyn_cast<clang::DeclRefExpr>(from)) return reference(name);
        if (const auto* op = dyn_cast<clang::BinaryOperator>(from)) return binary(op);
        if (const auto* access = dyn_cast<clang::MemberExpr>(from)) return member(access);
        if (const auto* wrapper = dyn_cast<clang::FullExpr>(from)) return copy(wrapper->getSubExpr());
        if (const auto* literal = dyn_cast<clang::CompoundLiteralExpr>(from))
            return make(Syntax::Literal, from, {copy(literal->getInitializer())});
        if (isa<clang::ImaginaryLiteral>(from)) return make(Syntax::Unary, from, children(from), "i");
        if (const auto* text = dyn_cast<clang::StringLiteral>(from); text && text->getCharByteWidth() == 1)
            return make(Syntax::String, from, {}, text->getString());
        if (const auto* op = dyn_cast<clang::UnaryOperator>(from))
            return make(Syntax::Unary, from, children(from),
                        (op->isPostfix() ? "x" : "") +
                            clang::UnaryOperator::getOpcodeStr(op->getOpcode()).str());
        if (const auto* cast = dyn_cast<clang::CastExpr>(from)) {
            const clang::CastKind kind = cast->getCastKind();
            if (kind == clang::CK_LValueToRValue || kind == clang::CK_NoOp ||
                kind == clang::CK_FunctionToPointerDecay || kind == clang::CK_BuiltinFnToFnPtr)
                return copy(cast->getSubExpr());
            return make(Syntax::Cast, from, children(from));
        }
        if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(from))
            return make(Syntax::Subscript, from, {copy(element->getBase()), copy(element->getIdx())});
        if (const auto* size = dyn_cast<clang::UnaryExprOrTypeTraitExpr>(from)) {
            Node* node = make(Syntax::SizeOf, from);
            node->operand_type = type(size->getTypeOfArgument());
            return node;
        }
        const Syntax kind = isa<clang::ConditionalOperator>(from) ? Syntax::Conditional
                            : isa<clang::CallExpr>(from)          ? Syntax::Call
                            : isa<clang::StmtExpr>(from)          ? Syntax::Statements
                            : isa<clang::InitListExpr, clang::ImplicitValueInitExpr>(from) ? Syntax::List
                                                                                           : Syntax::Other;
        return make(kind, from, children(from), from->getStmtClassName());
    }

    /// Labels become items of the list, in front of the statements that they mark.
    void add_item(const clang::Stmt* from, std::vector<const Node*>& items) {
        for (;;) {
            if (const auto* label = dyn_cast<clang::LabelStmt>(from)) {
                items.push_back(make(Syntax::Label, from, {}, label->getName()));
                from = label->getSubStmt();
            } else if (const auto* choice = dyn_cast<clang::SwitchCase>(from)) {
                const auto* value = dyn_cast<clang::CaseStmt>(from);
                items.push_back(make(Syntax::Case, from,
                                     {value ? evaluated(value->getLHS()) : nullptr,
                                      value ? evaluated(value->getRHS()) : nullptr}));
                from = choice->getSubStmt();
            } else {
                items.push_back(with_acc_directives(from, copy(from)));
                return;
            }
        }
    }

    const Node* block(const clang::Stmt* from) {
        if (!from) return nullptr;
        std::vector<const Node*> items;
        if (isa<clang::CompoundStmt, clang::NullStmt>(from))
            for (const clang::Stmt* item : from->children()) add_item(item, items);
        else
            add_item(from, items);
        return make(Syntax::Block, from, std::move(items));
    }

    const Node* with_acc_directives(const clang::Stmt* from, const Node* statement) {
        for (const AccDirective& directive : acc_directives_of(context_.getSourceManager(), from)) {
            std::vector<const Node*> parts{statement};
            for (const AccClause& clause : directive.clauses) {
                Node* part = make(Syntax::Clause, from, {}, clause.name);
                if (clause.count > 0)
                    part->children.push_back(&unit_.nodes.emplace_back(Node{
                        .kind = Syntax::Integer, .type = type(context_.IntTy), .integer = clause.count}));
                for (const std::string& name : clause.variables)
                    any_node(statement, [&](const Node& node) {
                        const bool is_named = node.variable && node.variable->name == name;
                        if (is_named) part->children.push_back(&node);
                        return is_named;
                    });
                part->type = nullptr;
                parts.push_back(part);
            }
            Node* governed = make(Syntax::Directive, from, std::move(parts), directive.name);
            governed->type = nullptr;
            statement = governed;
        }
        return statement;
    }

    const Node* declare(const clang::DeclStmt* from) {
        std::vector<const Node*> declared;
        for (const clang::Decl* decl : from->decls()) {
            Node* node = make(Syntax::Variable, from);
            if (const auto* var = dyn_cast<clang::VarDecl>(decl)) node->variable = variable(var);
            if (const auto* alias = dyn_cast<clang::TypedefNameDecl>(decl))
                node->variable = &unit_.declarations.emplace_back(
                    Declaration{.kind = Declaration::Typedef, .type = type(alias->getUnderlyingType())});
            if (!node->variable) continue;
            node->type = node->variable->type;
            declared.push_back(node);
        }
        return make(Syntax::Declare, from, std::move(declared));
    }

    const Node* directive(const clang::OMPExecutableDirective* from) {
        std::vector<const Node*> parts{from->hasAssociatedStmt() ? copy(from->getRawStmt()) : nullptr};
        for (const clang::OMPClause* clause : from->clauses()) {
            std::vector<const Node*> items;
            for (const clang::Stmt* item : clause->children()) items.push_back(copy(item));
            parts.push_back(make(Syntax::Clause, from, std::move(items),
                                 llvm::omp::getOpenMPClauseName(clause->getClauseKind())));
        }
        return make(Syntax::Directive, from, std::move(parts),
                    llvm::omp::getOpenMPDirectiveName(from->getDirectiveKind()));
    }

    const Node* statement(const clang::Stmt* from) {
        if (isa<clang::CompoundStmt, clang::NullStmt, clang::LabelStmt, clang::SwitchCase>(from))
            return block(from);
        if (const auto* s = dyn_cast<clang::DeclStmt>(from)) return declare(s);
        if (const auto* s = dyn_cast<clang::OMPExecutableDirective>(from)) return directive(s);
        if (const auto* s = dyn_cast<clang::AttributedStmt>(from)) return copy(s->getSubStmt());
        if (const auto* s = dyn_cast<clang::IfStmt>(from))
            return make(Syntax::If, from, {copy(s->getCond()), block(s->getThen()), block(s->getElse())});
        if (const auto* s = dyn_cast<clang::ForStmt>(from))
            return make(Syntax::For, from,
                        {copy(s->getInit()), copy(s->getCond()), copy(s->getInc()), block(s->getBody())});
        if (const auto* s = dyn_cast<clang::WhileStmt>(from))
            return make(Syntax::For, from, {nullptr, copy(s->getCond()), nullptr, block(s->getBody())});
        if (const auto* s = dyn_cast<clang::DoStmt>(from))
            return make(Syntax::Do, from, {block(s->getBody()), copy(s->getCond())});
        if (const auto* s = dyn_cast<clang::SwitchStmt>(from))
            return make(Syntax::Switch, from, {copy(s->getCond()), block(s->getBody())});
        if (const auto* s = dyn_cast<clang::GotoStmt>(from))
            return make(Syntax::Goto, from, {}, s->getLabel()->getName());
        if (const auto* s = dyn_cast<clang::ReturnStmt>(from))
            return make(Syntax::Return, from, {copy(s->getRetValue())});
        if (isa<clang::BreakStmt>(from)) return make(Syntax::Break, from);
        if (isa<clang::ContinueStmt>(from)) return make(Syntax::Continue, from);
        return make(Syntax::Other, from, children(from), from->getStmtClassName());
    }

    clang::ASTContext& context_;
    Unit& unit_;
    Positions positions_;
    std::map<const void*, const Type*> types_;
    std::map<const clang::Expr*, const Node*> extents_;
    std::map<const clang::VarDecl*, const Declaration*> variables_;
    std::map<const clang::FunctionDecl*, Function*> functions_;
};

} // namespace

std::unique_ptr<Unit> parse(const std::string& path, const std::vector<std::string>& flags) {
    auto unit = std::make_unique<Unit>();
    unit->path = path;
    const auto tree = run_clang(path, flags, unit->errors);
    if (!unit->errors.empty()) return unit;

    Copier(tree->getASTContext(), *unit).copy_file();
    for (const auto& macro : tree->getPreprocessor().macros())
        unit->names.insert(macro.first->getName().str());
    return unit;
}

} // namespace ebbtide::frontend::c
