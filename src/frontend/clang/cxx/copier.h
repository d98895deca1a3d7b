// Copies Clang's tree of one C++ file. It decides as little as it can, because it is slow to compile.
#pragma once

#include "frontend/clang/cxx/tree.h"
#include "frontend/clang/run_clang.h"

#include <clang/AST/DeclCXX.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/Mangle.h>

namespace ebbtide::frontend::cxx {

class Copier {
public:
    Copier(clang::ASTContext& context, std::string path, Tree& tree);
    void copy_all();

private:
    // copy_declarations.cpp
    void visit(const clang::Decl* decl);
    ir::Position position(clang::SourceLocation location);
    bool is_library(const clang::Decl* decl) const;
    bool is_model(const clang::Decl* decl) const;
    bool is_foreign(clang::QualType type);
    bool is_foreign(const clang::TemplateArgument& argument);
    bool is_foreign(const clang::CXXRecordDecl* record);
    bool is_foreign(const clang::FunctionDecl* function);
    std::string spelling(clang::QualType type) const;
    std::string spelling(llvm::ArrayRef<clang::TemplateArgument> arguments) const;
    std::string scope_of(const clang::DeclContext* scope) const;
    std::string qualified(const clang::NamedDecl* decl) const;
    std::string symbol_of(const clang::NamedDecl* decl);
    const Type* type(clang::QualType from);
    const Class* record(const clang::CXXRecordDecl* from);
    const Field* field(const clang::FieldDecl* from);
    const Variable* variable(const clang::VarDecl* from);
    Function* function(const clang::FunctionDecl* from);
    void name_function(const clang::FunctionDecl* from, Function& to);
    void define(const clang::FunctionDecl* from, Function& to);

    // copy_code.cpp
    Node* make(Kind kind, const clang::Stmt* from, std::vector<const Node*> children = {},
               llvm::StringRef text = "");
    Node* make(Kind kind, clang::QualType type, std::vector<const Node*> children = {});
    std::vector<const Node*> children(const clang::Stmt* from);
    const Node* constant(const clang::APValue& value, clang::QualType type);
    const Node* number(const clang::Expr* from);
    const Node* copy(const clang::Stmt* from);
    const Node* expression(const clang::Expr* from);
    const Node* object_expression(const clang::Expr* from);
    const Node* pointee(const clang::Expr* pointer);
    const Node* captured(const clang::FieldDecl* capture);
    const Node* name(const clang::ValueDecl* decl, const clang::Expr* from);
    const Node* member(const clang::MemberExpr* from);
    const Node* conversion(const clang::CastExpr* from);
    const Node* call(const clang::CallExpr* from);
    std::string call_text(const clang::CallExpr* from, const clang::FunctionDecl* callee, bool has_object);
    const Node* construction(const clang::CXXConstructExpr* from);
    const Node* body_of(const clang::FunctionDecl* from);
    const Node* block(const clang::Stmt* from);
    void add_item(const clang::Stmt* from, std::vector<const Node*>& items);
    const Node* with_acc_directives(const clang::Stmt* from, const Node* statement);
    const Node* declare(const clang::DeclStmt* from);
    const Node* directive(const clang::OMPExecutableDirective* from);
    const Node* statement(const clang::Stmt* from);

    clang::ASTContext& context_;
    const std::string path_;
    Tree& tree_;
    c::Positions positions_;
    std::unique_ptr<clang::MangleContext> mangler_;
    clang::PrintingPolicy policy_;
    std::map<const void*, const Type*> types_;
    std::map<const clang::CXXRecordDecl*, bool> foreign_classes_;
    std::map<const clang::CXXRecordDecl*, const Class*> classes_;
    std::map<const clang::VarDecl*, const Variable*> variables_;
    std::map<const clang::FunctionDecl*, Function*> functions_;
    std::deque<std::pair<const clang::FunctionDecl*, Function*>> undefined_;

    // Of the function in hand.
    const clang::FunctionDecl* current_ = nullptr;
    llvm::DenseMap<const clang::ValueDecl*, clang::FieldDecl*> captures_;
    clang::FieldDecl* captured_this_ = nullptr;
};

} // namespace ebbtide::frontend::cxx
