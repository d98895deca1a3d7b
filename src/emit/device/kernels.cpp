#include "emit/device/kernels.h"

#include "emit/c/lower.h"
#include "emit/c/routines.h"
#include "emit/lower.h"
#include "emit/writer.h"
#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/launch.h"
#include "ir/walk.h"

#include <algorithm>
#include <sstream>

namespace ebbtide::emit {
using namespace ir;
namespace {

const std::set<std::string> no_names;

void forbid_device_words(Names& names) {
    names.forbid_cxx_keywords();
    std::istringstream words("block blockDim blockIdx grid gridDim threadIdx warpSize dim3 arguments threads "
                             "program half kernel global local "
                             "constant generic pipe read_only write_only read_write uniform uchar ushort "
                             "uint ulong quad complex imaginary "
                             "vec_step event_t sampler_t pown abs get_global_id");
    for (std::string word; words >> word;) names.forbid(word);
    for (const char* type : {"bool", "char", "short", "int", "uint", "long", "float", "double"})
        for (const char* width : {"2", "3", "4", "8", "16"}) names.forbid(std::string(type) + width);
}

Expr builtin(const std::string& text, Type type) { return convert(source_text({text}, Type::U64), type); }

/// The kernel with the statements that give a thread its point.
Routine with_coordinates(const Launch& launch) {
    Routine kernel = launch.kernel;
    const bool is_cuda = launch.target == Target::Cuda;
    Block indices;
    Expr is_inside = boolean(true);
    const auto start_of = [&](std::size_t k) {
        const Axis& axis = launch.axes[k];
        const std::string wide = bytes_of(axis.index->type) == 8 ? "(long)" : "";
        const std::string place = is_cuda ? replace_all(wide + "blockIdx.@ * blockDim.@ + threadIdx.@", "@",
                                                        std::string(1, "xyz"[k]))
                                          : "get_global_id(" + std::to_string(k) + ")";
        return add(builtin(place, axis.index->type), axis.first);
    };
    for (std::size_t k = 0; k < launch.axes.size(); ++k) {
        const auto& [index, first, last] = launch.axes[k];
        if (is_cuda && k > 0) {
            const Expr stride =
                builtin(replace_all("gridDim.@ * blockDim.@", "@", std::string(1, "xyz"[k])), index->type);
            kernel.body = as_block(for_loop(index, start_of(k), last, stride, std::move(kernel.body)));
            kernel.body.front().parallel.is_raised = true;
            continue;
        }
        indices.push_back(assign(load(index), start_of(k)));
        is_inside = both(is_inside, apply(Op::LessEqual, {load(index), last}));
    }
    if (indices.empty()) return kernel;
    indices.push_back(if_then(is_inside, std::move(kernel.body)));
    kernel.body = std::move(indices);
    return kernel;
}

class KernelFile {
public:
    KernelFile(Job& job, Target target)
        : target_(target), kernels_file_{job, job.needs, Names(Language::C, no_names), false},
          host_file_(kernels_file_) {
        kernels_file_.is_cxx = true;
        kernels_file_.dialect = is_cuda() ? c::Dialect::Cuda : c::Dialect::OpenCl;
        host_file_.is_cxx = is_cuda();
        forbid_device_words(kernels_file_.names);
        forbid_device_words(host_file_.names);
        for (const char* helper : {"imin", "imax", "lmin", "lmax"}) host_file_.variable_names.insert(helper);
    }

    void add(const Routine& launcher) {
        const Launch& launch = *launcher.launch;
        Routine kernel = with_coordinates(launch);
        c::lower_to_c(kernel, true);
        for (const Var& var : variables_of(kernel)) kernels_file_.variable_names.insert(var->name);
        Writer caption(Form::C);
        caption.comment(place_of(kernel.position) + (launch.axes.empty()     ? ", on one thread"
                                                     : launch.remark.empty() ? ""
                                                                             : ", " + launch.remark));
        kernels_.push_back(caption.text() + c::kernel_definition(kernel, launch.disjoint, kernels_file_));
        launchers_.push_back(launcher_text(launcher.name, launch));
    }

    std::string text(const std::string& source) const {
        Writer top(Form::C);
        top.comment(banner(source));
        std::string includes = "#include \"ebbtide_device_" + name_of(target_) + ".h\"\n";
        std::set<std::string> headers = host_file_.system_headers;
        if (is_cuda())
            headers.insert(kernels_file_.system_headers.begin(), kernels_file_.system_headers.end());
        for (const std::string& name : headers) includes += "#include <" + name + ">\n";
        const std::string helpers = join(kernels_file_.helpers, "");
        std::string device = helpers + (helpers.empty() ? "" : "\n") + join(kernels_, "\n");
        if (!is_cuda())
            device =
                "// In OpenCL C. An array `a` comes as a buffer, in which its element 0 lies at `a_start`.\n"
                "static ebbtide_opencl_program program = {.source = EBBTIDE_OPENCL_SOURCE(\n\n" +
                device + "\n)};\n";
        return top.text() + includes + "\n" + device + "\n" + join(host_file_.helpers, "") +
               join(launchers_, "\n");
    }

private:
    bool is_cuda() const { return target_ == Target::Cuda; }

    std::string launcher_text(const std::string& name, const Launch& launch) {
        Names names = host_file_.names.inner();
        c::Expressions text(host_file_, names);
        std::vector<std::string> parameters, arguments, counts;
        for (const Var& var : launch.kernel.parameters) {
            const std::string own = names.declare(var);
            parameters.push_back(text.declarator(var, own));
            const std::string wrapper = !is_cuda()      ? (is_array(var) ? "EBBTIDE_ARRAY" : "EBBTIDE_NUMBER")
                                        : is_array(var) ? "ebbtide_on_device"
                                                        : "";
            arguments.push_back(wrapper.empty() ? own : wrapper + "(" + own + ")");
        }
        for (const Axis& axis : launch.axes)
            counts.push_back(text.converted(difference(axis.last, axis.first, 1)));
        Writer out(Form::C);
        out.line((is_cuda() ? "extern \"C\" void " : "void ") + name + "(" +
                 (parameters.empty() ? "void" : join(parameters)) + ")");
        out.line("{");
        out.indent();
        (is_cuda() ? write_cuda_launch : write_opencl_launch)(launch.kernel.name, counts, arguments, out);
        out.outdent();
        out.line("}");
        return out.text();
    }

    static void write_cuda_launch(const std::string& kernel, const std::vector<std::string>& counts,
                                  const std::vector<std::string>& arguments, Writer& out) {
        const std::vector<std::string> block =
            counts.size() == 1 ? std::vector<std::string>{"256"} : std::vector<std::string>{"64", "4", "1"};
        std::vector<std::string> grid;
        grid.reserve(counts.size());
        for (std::size_t k = 0; k < counts.size(); ++k)
            grid.push_back((k == 0 ? "ebbtide_blocks(" : "ebbtide_rows(") + counts[k] + ", block." +
                           "xyz"[k] + ")");
        if (!counts.empty()) {
            out.line("const dim3 block(" + join(block) + ");");
            out.line("const dim3 grid(" + join(grid) + ");");
        }
        out.line("ebbtide_cuda_prepare(\"" + kernel + "\");");
        out.source(kernel + "<<<" + (counts.empty() ? "1, 1" : "grid, block") +
                   ", 0, (cudaStream_t)ebbtide_cuda_stream()>>>(");
        out.indent();
        out.line(join(arguments) + ");");
        out.outdent();
        out.line("ebbtide_cuda_check();");
    }

    static void write_opencl_launch(const std::string& kernel, const std::vector<std::string>& counts,
                                    const std::vector<std::string>& arguments, Writer& out) {
        out.line("static ebbtide_opencl_kernel kernel = {.program = &program, .name = \"" + kernel + "\"};");
        out.line("const int64_t threads[] = {" + (counts.empty() ? "1" : join(counts)) + "};");
        out.line("const ebbtide_opencl_argument arguments[] = {" +
                 (arguments.empty() ? "{0}" : join(arguments)) + "};");
        out.line("ebbtide_opencl_launch(&kernel, " + std::to_string(counts.size()) + ", threads, " +
                 std::to_string(arguments.size()) + ", arguments);");
    }

    Target target_;
    c::File kernels_file_, host_file_;
    std::vector<std::string> kernels_, launchers_;
};

/// In the order in which the host's code first calls them.
std::vector<const Routine*> launchers_for(const Program& program, Target target) {
    std::vector<const Routine*> found;
    for (const Language language : {Language::C, Language::Fortran})
        for (const std::string& key : generated_routines(program, language))
            for (const std::string& called : callees_of(program.routines.at(key)))
                if (const Routine& callee = program.routines.at(called);
                    callee.launch && callee.launch->target == target &&
                    std::ranges::count(found, &callee) == 0)
                    found.push_back(&callee);
    return found;
}

} // namespace

std::vector<OutputFile> emit_kernels(Job& job) {
    std::vector<OutputFile> files;
    for (const Target target : {Target::Cuda, Target::OpenCl}) {
        const std::vector<const Routine*> launchers = launchers_for(job.program, target);
        if (launchers.empty()) continue;
        KernelFile file(job, target);
        for (const Routine* launcher : launchers) file.add(*launcher);
        const Position& position = launchers.back()->launch->kernel.position;
        const std::string source = position.file ? *position.file : "device";
        const std::string name = base_name(source);
        const std::string stem = name.substr(0, name.size() - extension_of(name).size()) +
                                 (target == Target::Cuda ? "_cuda_kernels" : "_opencl_kernels");
        files.push_back({.name = claim_name(job, stem) + (target == Target::Cuda ? ".cu" : ".c"),
                         .text = file.text(source)});
    }
    return files;
}

} // namespace ebbtide::emit
