// The state of one run. Its methods are in expressions.cpp, statements.cpp and calls.cpp.
#pragma once

#include "ir/interpreter/memory.h"

#include <deque>
#include <random>

namespace ebbtide::ir::interpreter {

class Machine {
public:
    Machine(const Program& whole, Values& given, const RunOptions& chosen)
        : program(whole), values(given), options(chosen), shuffler(chosen.seed) {}
    Outcome run(const std::string& key);

private:
    /// How a statement ended. Every kind but Assign is a jump that is still looking for its label.
    struct Flow {
        Kind kind = Kind::Assign;
        int label = 0;
        bool jumps() const { return kind != Kind::Assign; }
    };

    /// Gives variables new views, and their former ones back when it ends.
    class Frame {
    public:
        explicit Frame(Machine& owner) : machine(owner) {}
        Frame(const Frame&) = delete;
        Frame& operator=(const Frame&) = delete;
        ~Frame();
        View& own(const Var& var, View view);
        void share(const Var& var, View* view);

    private:
        Machine& machine;
        std::deque<View> owned;
        std::vector<std::pair<int, View*>> hidden;
    };

    /// What a caller hands to one parameter.
    struct Argument {
        View view;
        View* handle = nullptr;          ///< The caller's own, if the callee may rebind it.
        std::optional<View> copied_from; ///< The strided elements for which `view` is a packed copy.
    };

    // expressions.cpp
    Cell evaluate(const Node& node);
    std::int64_t whole(const Expr& expr) { return evaluate(*expr).integer; }
    View& slot(const Var& var);
    /// The slot, laid out as the variable's declared bounds now say.
    View& view_of(const Var& var);
    Cell& element(const Node& access, bool writes);
    Cell& element(const View& view, std::int64_t offset, bool writes, const std::string& name);
    void note(std::int64_t identity, std::int64_t offset, bool writes, const std::string& name);
    /// The inner handle that these subscripts select, or the variable's own if `depth` is 0.
    View& handle_of(const Node& access, std::size_t depth);
    Cell bound(const Node& query);
    /// `rank` is the receiver's, if it matters.
    View designated(const Node& address, std::size_t rank = 0);
    std::vector<Axis> axes_of(const std::vector<Dimension>& bounds);
    /// Gives `view` these bounds, and keeps its own extents and strides where they leave them open.
    void reshape(View& view, const std::vector<Dimension>& bounds, const Var& var);
    View new_elements(Type type, std::vector<Axis> axes, Cell initial);
    /// The declared bounds of the level that starts at `first`.
    static std::vector<Dimension> level_shape(const Var& var, std::size_t first);

    // statements.cpp
    Flow execute(const Block& block);
    Flow execute(const Stmt& stmt);
    Flow counted_loop(const Stmt& loop);
    Flow private_iteration(const Stmt& loop, std::int64_t index);
    void step();
    void store(const Node& target, Cell value);
    void set_handle(const Node& handle, View view);
    void allocate(const Stmt& stmt);
    void release(const Stmt& stmt);
    void bind(const Stmt& stmt);
    std::vector<Saved>& tape_of(const Var& tape);
    void expect_empty(const Var& tape);
    void push(const Stmt& stmt);
    void pop(const Stmt& stmt);
    void service(const Stmt& stmt);

    // calls.cpp
    const Routine& runnable(const std::string& key) const;
    void call(const Stmt& stmt);
    Argument argument(const Expr& given, const Var& parameter);
    void copy(const View& from, const View& to, const std::string& name);
    /// Returns the view of the result.
    View invoke(const Routine& routine, const std::vector<Argument>& arguments);
    View& first_use(const Var& outer);
    View attach(const Var& var, Data& data);
    void report();

    const Program& program;
    Values& values;
    const RunOptions& options;
    Outcome outcome;

    std::vector<View*> slots; ///< By Variable::id.
    std::map<const Routine*, std::vector<Var>> locals;
    std::deque<View> outer_views;
    std::map<Data*, std::shared_ptr<Buffer>> attached;

    const Stmt* current = nullptr;
    Language language = Language::C;
    int depth = 0;
    std::int64_t identities = 0;
    std::vector<RaceDetector> detectors; ///< One for each enclosing `threads` or `simd` loop.
    std::map<std::int64_t, Journal> journals;
    std::minstd_rand shuffler;
};

} // namespace ebbtide::ir::interpreter
